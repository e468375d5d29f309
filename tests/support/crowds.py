"""Worlds in which one event happens beside many things that it does not touch.

Each function returns a world, and a function that prepares the next event and sets it off.
The caller then settles the world, and counts or times that.
"""

from itertools import count

from tests.support.queues import cluster_queue, workload
from tests.support.quota_world import world_of

_PREEMPTS = {"withinClusterQueue": "LowerPriority", "reclaimWithinCohort": "Any"}


def among_empty_queues(size):
    """An admission. Half of the queues share its cohort, and the others have none."""
    names = (f"w{number}" for number in count())
    queues = [
        cluster_queue(f"q{n}", cpu=4, cohortName=None if n % 2 else "all", preemption=_PREEMPTS)
        for n in range(size)
    ]
    world = world_of(*queues).settle(60)

    def event():
        for name in world.having("Admitted"):
            world.delete(name).settle(3)
        world.add(workload(next(names), "q0"))

    return world, event


def before_blocked_workloads(size):
    """A finish and an admission. Each that waits asks for another amount, and fits only alone."""
    numbers = count()
    world = world_of(cluster_queue("q", cpu=20, preemption=_PREEMPTS))

    def arrive():
        number = next(numbers)
        world.add(workload(f"w{number:05}", "q", cpu=f"{10_001 + number * 7919 % 9973}m"))

    for _ in range(size):
        arrive()
    world.settle(60)

    def event():
        arrive()
        [running] = world.settle(3).having("Admitted")
        world.finish(running)

    return world, event


def among_running_workloads(size):
    """A preemption, until the preemptor is admitted. Its victim has no job, so it stops at once."""
    names = (f"urgent{number}" for number in count())
    world = world_of(cluster_queue("q", cpu=size, preemption=_PREEMPTS))
    for number in range(size):
        world.add(workload(f"w{number}", "q"))
    world.settle(60)

    def event():
        for name in world.having("Admitted"):
            if name.startswith("urgent"):
                world.delete(name).settle(3)
        world.add(workload(next(names), "q", priority=1))

    return world, event
