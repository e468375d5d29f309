"""How late runs start when many schedules share one tick."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import median

from bench.changes import changes
from bench.report import compare
from shared.api.ray.cron_job import RAY_CRON_JOB
from shared.api.ray.job import RAY_JOB
from shared.api.times import format_time
from shared.kube.errors import Conflict
from tests.support.namespace import Namespace
from tests.support.ray import ray_cron_job, ray_job, run_spec
from tests.support.waiting import eventually

SCHEDULES = 1000
BARE = "A bare client, same writes"
_INTERVAL_SECONDS = 86400
_SETUP_SECONDS = 30


def shared_tick(rig):
    """A run has started when its RayJob exists. Those are suspended, so no pod follows."""
    ns, schedule = Namespace(rig.kube), f"@every {_INTERVAL_SECONDS}s"
    template = run_spec(suspend=True)
    manifests = [ray_cron_job(schedule, f"cron-{n}", job=template) for n in range(SCHEDULES)]
    rig.in_parallel(partial(ns.create, RAY_CRON_JOB), manifests)
    ways = {"batchyard": _by_batchyard, BARE: _by_hand}
    contenders = {name: partial(_one_round, rig, ns, way) for name, way in ways.items()}
    compare(f"{SCHEDULES:,} RayCronJobs on one tick", rig.rounds, contenders, BARE, at_most=2)


def _one_round(rig, ns, start_runs):
    rig.settle()
    figures = start_runs(rig, ns, rig.kube.list(RAY_CRON_JOB, ns.name))
    rig.in_parallel(partial(rig.kube.delete, RAY_JOB), rig.kube.list(RAY_JOB, ns.name))
    eventually(lambda: not rig.kube.list(RAY_JOB, ns.name), seconds=600, every=2)
    return figures


def _by_batchyard(rig, ns, crons):
    """An interval counts from the last tick, so writing that sets the next."""
    tick = int(time.time()) + _SETUP_SECONDS
    status = {"lastScheduleTime": format_time(tick - _INTERVAL_SECONDS)}
    rig.in_parallel(lambda cron: _overwrite_status(rig, cron, status), crons)
    rig.settle()
    cost, before = rig.meter(), rig.cpu_by_process()
    if time.time() >= tick:
        raise SystemExit("the tick came before the schedules were set up: the machine is busy")
    lateness = _lateness(_creation_times(ns), tick)
    profile = rig.cpu_since(before)
    rig.settle()
    return lateness | cost(SCHEDULES) | profile


def _by_hand(rig, ns, crons):
    def run(cron):
        status = {"lastScheduleTime": format_time(time.time())}
        cron = _overwrite_status(rig, cron, status)
        job = ns.create(RAY_JOB, ray_job(name=cron["metadata"]["name"], suspend=True))
        active = [{"name": job["metadata"]["name"], "uid": job["metadata"]["uid"]}]
        rig.kube.replace_status(RAY_CRON_JOB, cron, status | {"active": active})

    with ThreadPoolExecutor(1) as pool, rig.paused():
        cost, before = rig.meter(time.process_time), rig.cpu_by_process()
        times, start = pool.submit(_creation_times, ns), time.time()
        rig.in_parallel(run, crons)
        return _lateness(times.result(), start) | cost(SCHEDULES) | rig.cpu_since(before)


def _overwrite_status(rig, cron, status):
    """batchyard may have noticed only now that the last round's run is gone."""
    try:
        return rig.kube.replace_status(RAY_CRON_JOB, cron, status)
    except Conflict:
        latest = rig.kube.get(RAY_CRON_JOB, cron["metadata"]["namespace"], cron["metadata"]["name"])
        return _overwrite_status(rig, latest, status)


def _creation_times(ns):
    births = (time.time() for e in changes(ns.kube, RAY_JOB, ns.name) if e["type"] == "ADDED")
    return [next(births) for _ in range(SCHEDULES)]


def _lateness(times, tick):
    late = [time - tick for time in times]
    return {"last start, s": max(late), "median, s": median(late), "first, s": min(late)}
