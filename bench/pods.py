"""How fast a job's pods appear: batchyard, Kubernetes' own Job controller, and a bare client."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from statistics import median
from typing import Any

from kubernetes import config

from bench.changes import changes
from bench.report import compare
from shared.api.batch import BATCH_JOB
from shared.api.kueue.local_queue import LOCAL_QUEUE
from shared.api.resources import POD
from shared.api.volcano.job import JOB
from tests.support.jobs import job, task
from tests.support.namespace import Namespace
from tests.support.waiting import eventually

TEMPLATE = task()["template"]
REFERENCE = "Kubernetes' Job controller"
_RIVALS = ("batchyard", REFERENCE)
_MORE_ROUNDS = 3
"""A round is so short that one garbage collection in the API server changes it by a third."""


@dataclass
class Contender:
    submissions: Any
    """Given a namespace, a job's name and its size: the calls that submit it."""
    cpu_seconds: Any


def contenders(rig):
    def volcano(ns, name, size):
        return [partial(ns.create, JOB, job(task(replicas=size), name=name))]

    def batch(ns, name, size):
        spec = {"parallelism": size, "completions": size, "template": TEMPLATE}
        return [partial(ns.create, BATCH_JOB, {"metadata": {"name": name}, "spec": spec})]

    def bare(create):
        return lambda ns, name, size: [
            partial(create, ns, POD, {"metadata": {"name": f"{name}-{index}"}} | TEMPLATE)
            for index in range(size)
        ]

    official = config.new_client_from_config(str(rig.plane.kubeconfig))

    def create_officially(ns, resource, body):
        request = official.param_serialize(
            "POST",
            resource.path(ns.name),
            header_params={"Content-Type": "application/json"},
            body=body,
            auth_settings=["BearerToken"],
        )
        response = official.call_api(*request)
        assert response.status == 201, response.read()
        response.read()

    return {
        "batchyard": Contender(volcano, rig.batchyard_cpu),
        REFERENCE: Contender(batch, partial(rig.component_cpu, "kube-controller-manager")),
        "Bare client": Contender(bare(Namespace.create), time.process_time),
        "Bare client, kubernetes package": Contender(bare(create_officially), time.process_time),
    }


def creation_rate(rig):
    runs = {name: partial(create_pods, rig, each) for name, each in contenders(rig).items()}
    title = "Pods created per second, 100 jobs of 10"
    compare(title, _MORE_ROUNDS * rig.rounds, runs, REFERENCE, at_least=0.9)


def one_large_job(rig):
    runs = {name: partial(create_pods, rig, contenders(rig)[name], 1, 1000) for name in _RIVALS}
    title = "Pods created per second, one job of 1,000"
    compare(title, _MORE_ROUNDS * rig.rounds, runs, REFERENCE, at_least=1)


def remote_rate(rig):
    runs = {name: partial(create_pods, rig, contenders(rig)[name]) for name in _RIVALS}
    with rig.far_away(20) as kubeconfig:
        rig.deploy(KUBECONFIG=kubeconfig)
        title = "Pods created per second, 20 ms from the API server"
        compare(title, rig.rounds, runs, REFERENCE, at_least=1.2)


def growth_with_workers(rig):
    """Each has one process, or the first would already fill a small machine."""

    def run(workers):
        rig.deploy(workers, ["--concurrency=1"], KUBECONFIG=kubeconfig)
        return create_pods(rig, contenders(rig)["batchyard"])

    runs = {f"{count} of one process": partial(run, count) for count in (1, 2, 4)}
    with rig.far_away(20) as kubeconfig:
        title = "Pods created per second by number of workers, 20 ms from the API server"
        compare(title, rig.rounds, runs, next(iter(runs)))


def create_pods(rig, contender, jobs=100, size=10):
    """A job's cost counts until all is quiet. Each process's CPU seconds count to the last pod."""
    with scratch_namespace(rig) as ns, ThreadPoolExecutor(1) as background:
        calls = [c for n in range(jobs) for c in contender.submissions(ns, f"j{n}", size)]
        births = pod_births(ns)
        cost, before = rig.meter(contender.cpu_seconds), rig.cpu_by_process()
        started = time.perf_counter()
        submitted = background.submit(rig.in_parallel, lambda call: call(), calls)
        for _ in range(jobs * size):
            last = next(births)
        profile = rig.cpu_since(before)
        submitted.result()
        rig.settle()
        return {"pods/s": jobs * size / (last - started)} | cost(jobs) | profile


def idle_latency(rig, jobs=25):
    def run(contender):
        with scratch_namespace(rig) as ns:
            births, delays, cost = pod_births(ns), [], rig.meter(contender.cpu_seconds)
            for n in range(jobs):
                (submit,) = contender.submissions(ns, f"j{n}", 1)
                started = time.perf_counter()
                submit()
                delays.append(next(births) - started)
                time.sleep(0.13)
            rig.settle()
            return {"ms": median(delays) * 1000} | cost(jobs)

    def in_batchyards_place():
        with rig.paused():
            return run(Contender(lambda *given: [partial(_start_job, *given)], time.process_time))

    runs = {name: partial(run, contenders(rig)[name]) for name in (*_RIVALS, "Bare client")}
    runs["Bare client, batchyard's requests"] = in_batchyards_place
    compare("Submit to pod on an idle cluster, median", rig.rounds, runs, REFERENCE, at_most=2.5)


def _start_job(ns, name, _size):
    """One GET stands for the two that batchyard sends together."""
    created = ns.create(JOB, job(name=name))
    ns.get(LOCAL_QUEUE, "default")
    ns.kube.replace_status(JOB, created, {"state": {"phase": "Pending"}, "minAvailable": 1})
    ns.create(POD, {"metadata": {"name": name}} | TEMPLATE)


@contextmanager
def scratch_namespace(rig):
    ns = Namespace(rig.kube)
    rig.settle()
    yield ns
    for resource in (JOB, BATCH_JOB):
        options = {"propagationPolicy": "Background"}
        rig.kube.transport.request("DELETE", resource.path(ns.name), options)
    # The garbage collector removes the rest. One request for all of them would time out.
    ownerless = [pod for pod in ns.pods().values() if "ownerReferences" not in pod["metadata"]]
    rig.in_parallel(partial(rig.kube.delete, POD), ownerless)
    path, one = POD.path(ns.name), {"limit": 1}
    eventually(lambda: not rig.kube.transport.request("GET", path, query=one)["items"], 600, 0.5)


def pod_births(ns):
    """Yields the time at which each new pod of the namespace is heard of."""
    return (time.perf_counter() for e in changes(ns.kube, POD, ns.name) if e["type"] == "ADDED")
