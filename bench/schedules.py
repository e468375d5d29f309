"""How late runs start when many schedules share one tick, and what idle ones cost."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from statistics import median

from bench.report import compare
from shared.api.ray.cron_job import RAY_CRON_JOB
from shared.api.ray.job import RAY_JOB
from shared.api.times import format_time
from tests.support.namespace import Namespace
from tests.support.ray import ray_cron_job, ray_job, run_spec
from tests.support.waiting import eventually

SCHEDULES = 1000
BARE = "A bare client, same writes"
_INTERVAL_SECONDS = 86400
_SETUP_SECONDS = 30
_IDLE_SECONDS = 5


def shared_tick(rig):
    """A run has started when its RayJob exists. Those are suspended, so no pod follows."""
    contenders = {"batchyard": partial(_by_batchyard, rig), BARE: partial(_by_hand, rig)}
    compare(f"{SCHEDULES} RayCronJobs on one tick", rig.rounds, contenders, BARE, at_most=2)


def _by_batchyard(rig):
    """An interval counts from the last tick, so writing that sets the next."""
    with _schedules(rig) as (ns, crons, idle):
        tick = int(time.time()) + _SETUP_SECONDS
        last = {"status": {"lastScheduleTime": format_time(tick - _INTERVAL_SECONDS)}}
        rig.in_parallel(lambda cron: rig.kube.patch(RAY_CRON_JOB, cron, last, "status"), crons)
        rig.settle()
        if time.time() >= tick:
            raise SystemExit("the tick came before the schedules were set up: the machine is busy")
        return _lateness(_creation_times(ns), tick) | idle


def _by_hand(rig):
    def run(cron):
        status = {"lastScheduleTime": format_time(time.time())}
        cron = rig.kube.replace_status(RAY_CRON_JOB, cron, status)
        job = ns.create(RAY_JOB, ray_job(name=cron["metadata"]["name"], suspend=True))
        active = [{"name": job["metadata"]["name"], "uid": job["metadata"]["uid"]}]
        rig.kube.replace_status(RAY_CRON_JOB, cron, status | {"active": active})

    with _schedules(rig) as (ns, crons, idle), ThreadPoolExecutor(1) as pool:
        times = pool.submit(_creation_times, ns)
        with rig.paused():
            start = time.time()
            rig.in_parallel(run, crons)
            return _lateness(times.result(), start) | idle


@contextmanager
def _schedules(rig):
    schedule = f"@every {_INTERVAL_SECONDS}s"
    ns, template = Namespace(rig.kube), run_spec(suspend=True)
    manifests = [ray_cron_job(schedule, f"cron-{n}", job=template) for n in range(SCHEDULES)]
    rig.in_parallel(partial(ns.create, RAY_CRON_JOB), manifests)
    rig.settle()
    before = _ray_requests(rig)
    time.sleep(_IDLE_SECONDS)
    idle = {f"requests in {_IDLE_SECONDS} s idle": _ray_requests(rig) - before}
    yield ns, rig.kube.list(RAY_CRON_JOB, ns.name), idle
    rig.settle()
    ns.clear(RAY_CRON_JOB, RAY_JOB)
    eventually(lambda: not rig.kube.list(RAY_JOB, ns.name), seconds=600, every=2)
    rig.settle()


def _ray_requests(rig):
    lines = b"".join(rig.kube.transport.stream("/metrics", {})).decode().splitlines()
    counted = (line for line in lines if line.startswith("apiserver_request_total"))
    ours = (line for line in counted if 'group="ray.io"' in line and 'verb="WATCH"' not in line)
    return sum(float(line.rpartition(" ")[2]) for line in ours)


def _creation_times(ns):
    _, version = next(ns.kube.pages(RAY_JOB, ns.name))
    times = []
    for events in ns.kube.watch(RAY_JOB, version, ns.name, seconds=900):
        times += [time.time() for event in events if event["type"] == "ADDED"]
        if len(times) >= SCHEDULES:
            return times
    raise SystemExit(f"only {len(times)} of {SCHEDULES} runs started")


def _lateness(times, tick):
    late = [time - tick for time in times]
    return {"last start, s": max(late), "median, s": median(late), "first, s": min(late)}
