"""What one event costs admission, beside few and beside many things that it does not touch."""

import gc
from functools import partial

from bench.report import compare
from bench.turns import TurnTimer, mean
from tests.support import crowds

_AFTERMATH_SECONDS = 3
"""By then the queues' counters have been written, and read back."""


def cost_by_queues(rig, sizes=(10, 1000)):
    title = "CPU for an admission, among empty ClusterQueues"
    _compare(rig, title, crowds.among_empty_queues, sizes)


def cost_by_blocked(rig, sizes=(100, 1000)):
    title = "CPU for a finish and an admission, by blocked Workloads"
    _compare(rig, title, crowds.before_blocked_workloads, sizes)


def cost_by_running(rig, sizes=(50, 500)):
    title = "CPU for a preemption, among running Workloads"
    _compare(rig, title, crowds.among_running_workloads, sizes)


def _compare(rig, title, build, sizes, times=20):
    def once(world, event, timer):
        event()
        before = set(world.having("Admitted"))
        spent = timer.settle(_AFTERMATH_SECONDS)
        assert len(set(world.having("Admitted")) - before) == 1
        return spent

    def run(*parts):
        return mean([once(*parts) for _ in range(times)])

    runs = {}
    for size in sizes:
        world, event = build(size)
        parts = world, event, TurnTimer(world)
        once(*parts)  # Each process reads the configuration once.
        runs[f"{size:,}"] = partial(run, *parts)
    # The worlds share a heap, so a full collection would charge one of them for both.
    gc.freeze()
    compare(title, rig.rounds, runs, next(iter(runs)), at_most=2)
    gc.unfreeze()
