"""A mixed load, with the people who meddle in it and the kubelet that runs it."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import count

from shared.api.batch import BATCH_JOB
from shared.api.kueue.cluster_queue import CLUSTER_QUEUE
from shared.api.kueue.local_queue import LOCAL_QUEUE
from shared.api.kueue.resource_flavor import RESOURCE_FLAVOR
from shared.api.objects import is_being_deleted
from shared.api.ray.cluster import RAY_CLUSTER
from shared.api.ray.job import RAY_JOB
from shared.api.resources import POD
from shared.api.volcano.cron_job import CRON_JOB
from shared.api.volcano.job import JOB
from shared.errors import Problem
from shared.kube.errors import AlreadyExists
from tests.support import queues
from tests.support.fates import (
    HANG,
    attempt_of,
    exit_code_of,
    fated_cron_job,
    fated_job,
    fated_ray_job,
    phase_of,
    queued_batch_job,
    record_of,
)
from tests.support.kubelet import exited, running
from tests.support.ray import on_cluster, ray_cluster

TICK_SECONDS = 5

_SHARED_CLUSTER = {"name": "ray", "namespace": "default"}
_job = partial(fated_job, replicas=2)
_PLOTS = {
    "healthy": _job,
    "failing": partial(_job, fates=[1, 1], action="RestartPod"),
    "evicted": partial(_job, fates=[HANG]),
    "queued": partial(_job, queue="kept"),
    "ray": partial(fated_ray_job, seconds=1, shutdownAfterJobFinishes=True),
    "tidied": _job,
    "doomed": partial(_job, fates=[HANG]),
    "restarted": partial(_job, fates=[1]),
    "batch": partial(queued_batch_job, pods=2, queue="kept"),
    "last": partial(_job, queue="closed"),
    "dropped": partial(fated_ray_job, seconds=3600, **on_cluster()),
}
_KINDS = {resource.api_version: resource for resource in (JOB, BATCH_JOB, RAY_JOB)}


class Load:
    """It acts on states, so a step that an outage cuts short is simply taken again."""

    def __init__(self, kube):
        self._kube = kube
        self._numbers = count()
        self._unsent = []
        self._stopping = threading.Event()
        steps = (self._send, self._be_the_kubelet, self._meddle)
        self._threads = [threading.Thread(target=self._repeat, args=(step,)) for step in steps]

    def __enter__(self):
        self._kube.create(RESOURCE_FLAVOR, queues.flavor())
        for name in ("kept", "closed"):
            self._kube.create(CLUSTER_QUEUE, queues.cluster_queue(name, cpu=16))
            self._kube.create(LOCAL_QUEUE, queues.local_queue(name))
        self._kube.create(CRON_JOB, fated_cron_job(TICK_SECONDS))
        self._kube.create(RAY_CLUSTER, ray_cluster() | {"metadata": _SHARED_CLUSTER})
        self._kube.create(RAY_JOB, fated_ray_job("often", 0, schedule=f"@every {TICK_SECONDS}s"))
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        for thread in self._threads:
            thread.join()

    def submit(self, jobs):
        for _ in range(jobs):
            number = next(self._numbers)
            plot = list(_PLOTS)[number % len(_PLOTS)]
            manifest = _PLOTS[plot](f"{plot}{number}")
            manifest["metadata"]["labels"]["plot"] = plot
            self._unsent.append(manifest)

    def close_a_queue(self):
        self._kube.delete(CLUSTER_QUEUE, self._kube.get(CLUSTER_QUEUE, None, "closed"))

    def all_sent(self):
        return not self._unsent

    def unfinished(self):
        if self._kube.get(CLUSTER_QUEUE, None, "closed"):
            yield "the deleted ClusterQueue is still there"
        for job in self._kube.list(JOB, labels="plot,plot!=last"):
            if phase_of(job) != "Completed":
                yield f"job {job['metadata']['name']} is {job.get('status', {}).get('state')}"
        for job in self._kube.list(BATCH_JOB):
            if not queues.is_true(job, "Complete"):
                yield f"batch Job {job['metadata']['name']} is {job.get('status')}"
        for job in self._kube.list(RAY_JOB, labels="plot"):
            if job.get("status", {}).get("jobDeploymentStatus") != "Complete":
                yield f"RayJob {job['metadata']['name']} is {job.get('status')}"

    def _repeat(self, step):
        while not self._stopping.wait(0.5):
            with suppress(Problem):
                step()

    def _send(self):
        for manifest in self._unsent[:15]:
            with suppress(AlreadyExists):
                self._kube.create(_KINDS[manifest["apiVersion"]], manifest)
            self._unsent.pop(0)

    def _be_the_kubelet(self):
        def advance(pod):
            with suppress(Problem):
                if pod["status"]["phase"] == "Pending":
                    self._kube.patch(POD, pod, {"status": running()}, "status")
                elif (code := exit_code_of(pod)) != HANG:
                    self._kube.patch(POD, pod, {"status": exited(code)}, "status")

        fields = "status.phase!=Succeeded,status.phase!=Failed"
        live = self._kube.list(POD, labels="!ray.io/is-ray-node", fields=fields)
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(advance, live))

    def _meddle(self):
        for job in self._kube.list(RAY_JOB, labels="plot=dropped"):
            is_running = job.get("status", {}).get("jobDeploymentStatus") == "Running"
            if is_running and not is_being_deleted(job):  # Ray may or may not have it by now.
                self._kube.delete(RAY_JOB, job)
        for job in self._kube.list(JOB, labels="plot in (doomed,evicted,tidied),!meddled"):
            name, plot = job["metadata"]["name"], job["metadata"]["labels"]["plot"]
            if plot == "doomed":
                self._kube.delete(JOB, job) if "status" in job else None
            elif 0 in record_of(job, "seen" if plot == "evicted" else "succeeded"):
                pod = self._kube.get(POD, "default", f"{name}-main-0")
                if pod and attempt_of(pod) == 0:
                    self._kube.delete(POD, pod)
                self._kube.patch(JOB, job, {"metadata": {"labels": {"meddled": "yes"}}})
