"""Workloads of three sizes compete for the quota of cohorts, in the shape of Kueue's benchmark.

A runner stands in for their jobs. It finishes each after its run time, and stops each victim.
"""

import sched
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from functools import partial
from itertools import count
from statistics import mean
from typing import NamedTuple

from bench.admission import REFERENCE, new_team, write_admission
from bench.changes import changes
from bench.report import compare
from shared.api.kueue.cluster_queue import CLUSTER_QUEUE
from shared.api.kueue.local_queue import LOCAL_QUEUE
from shared.api.kueue.workload import WORKLOAD
from shared.kube.errors import Conflict
from tests.support import queues
from tests.support.queues import is_true
from tests.support.waiting import eventually

_NOMINAL, _BORROWING_LIMIT = 20, 100
_PREEMPTION = {"reclaimWithinCohort": "Any", "withinClusterQueue": "LowerPriority"}
_LONGEST_SECONDS = 600
_NUMBERS = count()


class Size(NamedTuple):
    name: str
    cpus: int
    priority: int
    per_queue: int
    every_ms: int
    run_ms: int


class Scenario(NamedTuple):
    name: str
    cohorts: int
    queues: int
    """In each cohort."""
    sizes: list[Size]


A = Scenario(
    "A",
    cohorts=5,
    queues=6,
    sizes=[
        Size("small", 1, 50, per_queue=35, every_ms=100, run_ms=200),
        Size("medium", 5, 100, per_queue=10, every_ms=500, run_ms=500),
        Size("large", 20, 200, per_queue=5, every_ms=1200, run_ms=1000),
    ],
)
B = Scenario(
    "B",
    cohorts=3,
    queues=100,
    sizes=[
        Size("small", 1, 50, per_queue=3, every_ms=60, run_ms=150),
        Size("medium", 5, 100, per_queue=1, every_ms=300, run_ms=350),
        Size("large", 20, 200, per_queue=1, every_ms=700, run_ms=700),
    ],
)


def contended(scenario, rig):
    """It leaves its queues and its finished Workloads behind."""
    team, status = new_team(rig, cpu=1)
    queue_names = _create_queues(rig, team, scenario)

    def run(by_hand):
        with rig.paused() if by_hand else nullcontext():
            cost, before = rig.meter(time.process_time if by_hand else None), rig.cpu_by_process()
            runner = _Runner(team, partial(write_admission, team, status) if by_hand else None)
            figures, profile = runner.run(queue_names, scenario.sizes), rig.cpu_since(before)
            rig.settle()  # What batchyard puts off until after a burst counts towards its cost.
            figures |= cost(len(runner.sizes)) | profile
        rig.settle()
        return figures

    runs = {"batchyard": partial(run, False), REFERENCE: partial(run, True)}
    title = f"Contended {scenario.name}: {scenario.cohorts} cohorts of {scenario.queues} queues"
    compare(title, rig.rounds, runs, REFERENCE, at_most=1.5)


def _create_queues(rig, team, scenario):
    """Returns the names of the ClusterQueues, each with a LocalQueue of the same name."""
    cohorts = {
        f"{team.name}-{cohort}-{queue}": f"{team.name}-{cohort}"
        for queue in range(scenario.queues)
        for cohort in range(scenario.cohorts)
    }
    quota = queues.group(**{team.name: {"cpu": (_NOMINAL, _BORROWING_LIMIT)}})

    def create(name):
        team.ns.create(LOCAL_QUEUE, queues.local_queue(name))
        queue = queues.cluster_queue(name, quota, cohortName=cohorts[name], preemption=_PREEMPTION)
        rig.kube.create(CLUSTER_QUEUE, queue)

    def are_active():
        found = (*rig.kube.list(CLUSTER_QUEUE), *rig.kube.list(LOCAL_QUEUE, team.name))
        return all(is_true(each, "Active") for each in found if each["metadata"]["name"] in cohorts)

    rig.in_parallel(create, cohorts)
    eventually(are_active, seconds=_LONGEST_SECONDS, every=1)
    rig.settle()
    return list(cohorts)


class _Runner:
    """Submissions and the jobs' writes have 16 threads each, so neither waits behind the other."""

    def __init__(self, team, admit):
        """`admit` is the bare client's, which admits each Workload as soon as it is created."""
        self._team, self._admit = team, admit
        self._submitting, self._writing = ThreadPoolExecutor(16), ThreadPoolExecutor(16)
        self._calls, self._timers = [], []
        self.sizes, self._submitted_at = {}, {}
        self._waits, self._runs = {}, {}
        self._finished, self._evictions = set(), Counter()

    def run(self, queue_names, sizes):
        arrivals = sched.scheduler(time.perf_counter)
        events = changes(self._team.kube, WORKLOAD, self._team.name)
        started = time.perf_counter()
        for size in sizes:
            for number in range(size.per_queue):
                for queue in queue_names:
                    self.sizes[name := f"{size.name}-{next(_NUMBERS):06}"] = size
                    at = started + number * size.every_ms / 1000
                    submission = self._submitting, self._submit, name, queue
                    arrivals.enterabs(at, 0, self._start, submission)
        with self._submitting, self._writing:
            threading.Thread(target=arrivals.run, daemon=True).start()
            self._follow(events)
            seconds = time.perf_counter() - started
            for timer in self._timers:
                timer.cancel()
        for call in self._calls:
            call.result()
        waits = {
            f"{size.name}, wait s": mean(s for n, s in self._waits.items() if self.sizes[n] is size)
            for size in sizes
        }
        return {"s to finish all": seconds} | waits | {"evictions": sum(self._evictions.values())}

    def _start(self, pool, call, *arguments):
        self._calls.append(pool.submit(call, *arguments))

    def _submit(self, name, queue):
        size, self._submitted_at[name] = self.sizes[name], time.perf_counter()
        workload = queues.workload(name, queue, cpu=size.cpus, priority=size.priority, owner=name)
        created = self._team.ns.create(WORKLOAD, workload)
        if self._admit:
            self._admit(created)

    def _follow(self, events):
        for workload in (event["object"] for event in events):
            if workload["metadata"]["name"] in self.sizes:
                self._see(workload["metadata"]["name"], workload)
            if len(self._finished) == len(self.sizes):
                return
        errors = {repr(call.exception()) for call in self._calls if call.done()} - {"None"}
        raise TimeoutError(f"{len(self._finished)} of {len(self.sizes)} finished; errors: {errors}")

    def _see(self, name, workload):
        if is_true(workload, "Finished"):
            self._finished.add(name)
        elif is_true(workload, "Evicted") and is_true(workload, "QuotaReserved"):
            self._evictions[name] += bool(self._runs.pop(name, None))
            self._start(self._writing, self._write, workload, queues.released(workload))
        elif is_true(workload, "Admitted") and name not in self._runs:
            self._waits.setdefault(name, time.perf_counter() - self._submitted_at[name])
            self._runs[name] = workload
            ending = (self._writing, self._finish, name, workload)
            seconds = self.sizes[name].run_ms / 1000
            self._timers.append(threading.Timer(seconds, self._start, ending))
            self._timers[-1].start()

    def _finish(self, name, admitted):
        if self._runs.get(name) is admitted:
            self._write(admitted, queues.finished(admitted))

    def _write(self, workload, status):
        """Only an eviction changes an admitted Workload, so a conflict ends its run."""
        patch = {"metadata": {"resourceVersion": workload["metadata"]["resourceVersion"]}}
        with suppress(Conflict):
            self._team.kube.patch(WORKLOAD, workload, patch | {"status": status}, "status")
