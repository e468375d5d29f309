"""What size costs: a large job's events, its neighbours' latency, requests and memory."""

import time
from functools import partial
from itertools import count, cycle
from statistics import median

from bench.admission import new_team
from bench.pods import pod_births, scratch_namespace
from bench.report import compare, show
from shared.api.kueue.common import QUEUE_LABEL
from shared.api.pods.metadata import is_gated
from shared.api.ray.cluster import RAY_CLUSTER
from shared.api.ray.job import RAY_JOB
from shared.api.resources import POD
from shared.api.volcano.job import JOB
from shared.counters import API_REQUESTS, take_counts
from shared.store.metrics import read_totals
from shared.store.scripts import Scripts
from tests.support.authors import ONE_CPU
from tests.support.jobs import cpus, job, task
from tests.support.kubelet import exited, ready, running
from tests.support.namespace import Namespace
from tests.support.queued_pods import member
from tests.support.ray import group, ray_cluster, ray_job
from tests.support.ray_stand_in import RayStandIn
from tests.support.waiting import eventually

_MB = 1e6
_LONE_EVENT_SECONDS = 1.5


def event_cost(rig, sizes=(500, 5000), events=500):
    """In each burst, the same number of pods start or stop running."""

    def burst(ns, pods, statuses):
        status, before, cost = next(statuses), rig.cpu_by_process(), rig.meter()
        rig.in_parallel(lambda pod: ns.set_pod_status(pod, status), pods)
        rig.settle()
        return cost(events, "event") | rig.cpu_since(before, 1000 / events)

    runs = {}
    for size in sizes:
        ns = Namespace(rig.kube)
        _start(rig, ns, [job(task(replicas=size))])
        pods, statuses = list(ns.pods().values())[:events], [running(), {"phase": "Unknown"}]
        runs[f"in a job of {size:,}"] = partial(burst, ns, pods, cycle(statuses))
    title = "Cost of a pod event, 5,000 pods to 500"
    compare(title, rig.rounds, runs, next(iter(runs)), at_most=2)


def _start_job(rig, ns, size):
    _start(rig, ns, [job(task(replicas=size, pod=cpus(1)), queue="main")])


def _start_ray_cluster(rig, ns, size):
    workers = group(replicas=size - 1, container=ONE_CPU)
    ns.create(RAY_CLUSTER, ray_cluster(workers, labels={QUEUE_LABEL: "main"}))
    eventually(lambda: len(ns.pods()) == size, 600, every=5)


def _start_pod_group(rig, ns, size):
    rig.in_parallel(lambda number: ns.create(POD, member(f"pod-{number}", size)), range(size))
    eventually(lambda: not any(map(is_gated, ns.pods().values())), 600, every=5)


_STARTS = {
    "Volcano Job": _start_job,
    "RayCluster": _start_ray_cluster,
    "pod group": _start_pod_group,
}


def lone_event_cost(kind, rig, sizes=(500, 5000), events=10):
    """Each event has the job to itself, so none shares its turns or its status write."""

    def one_by_one(ns, pods):
        cost = rig.meter()
        for _ in range(events):
            ns.set_pod_status(pod := next(pods), ready(pod, "10.0.0.1"))
            time.sleep(_LONE_EVENT_SECONDS)
        return cost(events, "event")

    runs = {}
    for size in sizes:
        team, _ = new_team(rig, cpu=size + 1, memory="9Ti")  # Its first Workload holds one.
        _STARTS[kind](rig, team.ns, size)
        rig.settle()
        pods = iter(team.ns.pods().values())
        runs[f"among {size:,} pods"] = partial(one_by_one, team.ns, pods)
    title = f"Cost of a lone pod event in a queued {kind}, 5,000 pods to 500"
    compare(title, rig.rounds, runs, next(iter(runs)))


def neighbours(rig, heads=50, size=5000):
    """Small jobs are submitted one after another, for as long as the large one is starting."""

    def sample(rig, goes_on):
        ns = Namespace(rig.kube)
        births, delays = pod_births(ns), []
        cost, before, began = rig.meter(), rig.cpu_by_process(), time.perf_counter()
        while goes_on(len(delays)):
            started = time.perf_counter()
            ns.create(JOB, job(name=f"small-{len(delays)}"))
            delays.append((next(births) - started) * 1000)
            time.sleep(0.3)
        figures = {"slowest, ms": max(delays), "median, ms": median(delays), "jobs": len(delays)}
        figures["seconds"] = time.perf_counter() - began
        return figures | cost(len(delays)) | rig.cpu_since(before)

    def beside_a_large_job():
        crowd = Namespace(rig.kube)
        crowd.create(JOB, job(task(replicas=size), name="large"))
        with twin.paused():
            return sample(rig, lambda _: crowd.get(POD, f"large-main-{size - 1}") is None)

    def idle():
        with rig.paused():
            twin.settle()
            return sample(twin, lambda taken: taken < 15)

    with rig.twin() as twin, RayStandIn(rig.plane, rig.kube) as ray:
        stuck = Namespace(rig.kube)
        ray.new_heads[stuck.name] = {"hangs": True}
        for number in range(heads):
            stuck.create(RAY_JOB, ray_job(name=f"stuck-{number}"))
        eventually(lambda: sum(bool(h.waiting) for h in ray.heads.values()) == heads, 300)
        ray.stop_playing_the_kubelet()
        title = f"Submit to pod beside a job of {size:,} starting and {heads} hung Ray heads"
        runs = {"beside them": beside_a_large_job, "idle": idle}
        compare(title, rig.rounds, runs, "idle", spreads=2)


def requests_per_job(rig, jobs=20, size=10):
    """Each job's pods wait, run and end, with time in between for every count to be reported.

    batchyard's requests are counted at the API server, less the benchmark's. At rest, the API
    server's own would be all that shows there, so batchyard's metrics are asked.
    """

    def own_requests():
        counted = read_totals(Scripts(rig.redis))[API_REQUESTS.name]
        return sum(count for (verb, _), count in counted.items() if verb != "WATCH")

    def run():
        with scratch_namespace(rig) as ns:
            cost, manifest = rig.meter(), partial(job, task(replicas=size))
            take_counts()
            _start(rig, ns, [manifest(name=f"j{n}") for n in range(jobs)])
            pods = list(ns.pods().values())
            for status in (running(), exited(0)):
                time.sleep(2)
                rig.in_parallel(partial(ns.set_pod_status, status=status), pods)
            time.sleep(2)
            rig.settle()
            the_benchmarks = sum(take_counts().values())
            spent, at_rest = cost(jobs), own_requests()
            time.sleep(10)
            phases = {each["status"]["state"]["phase"] for each in rig.kube.list(JOB, ns.name)}
            assert phases == {"Completed"}
            return {
                "requests/job": spent["requests/job"] - the_benchmarks / jobs - size,
                "CPU ms/job": spent["CPU ms/job"],
                "requests in 10 s at rest": own_requests() - at_rest,
            }

    title = f"API requests for a job of {size} pods, birth to Completed, pod creates aside"
    compare(title, rig.rounds, {"batchyard": run}, "batchyard")


def memory(rig, jobs=200, size=100, minutes=10):
    """One job after another is replaced, every five seconds. Each half minute is a sample."""
    manifests = (job(task(replicas=size), name=f"j{n}") for n in count())
    ns, empty = Namespace(rig.kube), rig.redis.info("memory")["used_memory"]
    live = _start(rig, ns, [next(manifests) for _ in range(jobs)])

    def half_a_minute():
        cost = rig.meter()
        for _ in range(6):
            rig.kube.delete(JOB, live.pop(0))
            live.append(ns.create(JOB, next(manifests)))
            time.sleep(5)
        used = rig.redis.info("memory")["used_memory"] - empty
        largest = {"largest process, MB": rig.largest_process_bytes() / _MB}
        return {"Redis bytes a pod": used / (jobs * size)} | largest | cost(6)

    samples = [half_a_minute() for _ in range(2 * minutes)]
    halves = {"first half": samples[:minutes], "second half": samples[minutes:]}
    title = f"Memory with {jobs * size:,} live pods, over a churn of {minutes} minutes"
    show(title, halves, "first half", spreads=2)


def _start(rig, ns, manifests):
    """It polls, since the API server ends a watch that falls behind so many pods."""
    created = rig.in_parallel(partial(ns.create, JOB), manifests)
    for each in created:
        last = f"{each['metadata']['name']}-main-{each['spec']['tasks'][0]['replicas'] - 1}"
        eventually(partial(ns.get, POD, last), seconds=900, every=0.2)
    rig.settle()
    return created
