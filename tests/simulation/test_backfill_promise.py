"""A Workload starts no later than its reservation promised, while nothing higher arrives.

Admission's real turn runs under random arrivals, early ends and overruns. BACKFILL_SEEDS
lengthens the run.
"""

import os
import random
from collections import Counter

import pytest

from shared.admission import spare
from shared.api.kueue.backfill import BACKFILL_ANNOTATION, BACKFILLED
from tests.support.backfill import annotated, backfilling, limit
from tests.support.placement import RACK, gang, gpu_queue, pods, racks
from tests.support.placement_world import cluster_of
from tests.support.queues import cluster_queue, flavor, group, pod_set, workload
from tests.support.quota_world import world_of
from workers.controllers.admission import batches

SEEDS = range(int(os.environ.get("BACKFILL_SEEDS", "12")))


def on_quota(pick):
    """Two flavors and two resources, and another queue that can only borrow them."""

    def quota(amount):
        return group(**{name: {"cpu": amount, "disk": amount} for name in ("default", "other")})

    preemption = {"withinClusterQueue": pick(("Never", "LowerPriority"))}
    world = world_of(
        flavor("other"),
        backfilling("q", quota(8), cohortName="all", preemption=preemption),
        cluster_queue("borrower", quota(0), cohortName="all"),
    )

    def make(name, **fields):
        requests = {"cpu": pick((1, 2, 3, 5, 7, 8)), "disk": pick((1, 1, 4))}
        return workload(name, pick(("q", "q", "q", "borrower")), pod_set(requests), **fields)

    return world, make


def on_nodes(pick):
    """Quota is ample, and a queue of another cohort tree shares the racks."""
    queue = annotated(gpu_queue("q"), {BACKFILL_ANNOTATION: "true"})
    world = cluster_of(queue, gpu_queue("neighbour"), *racks(a=4, b=4))

    def make(name, **fields):
        asked = pods(pick((1, 1, 2, 3, 4)), gpus=pick((4, 8, 8)), required=RACK)
        return gang(name, asked, queue=pick(("q", "q", "q", "neighbour")), **fields)

    return world, make


class Promises:
    """Notes each reservation that is made while nothing higher waits, and keeps the earliest."""

    def __init__(self, world, monkeypatch):
        self.world, self.counts = world, Counter()
        self.dated, self.undated = {}, {}
        schedule = batches.schedule

        def noting(snapshot, now):
            decisions = schedule(snapshot, now)
            highest = max((each.priority for each in snapshot.members.all()), default=0)
            for uid, at in decisions.reserved_for.items():
                if snapshot.entries[uid].priority == highest:
                    self.note(snapshot.entries[uid].name.removeprefix("default/"), at)
            return decisions

        monkeypatch.setattr(batches, "schedule", noting)

    def note(self, name, at):
        if at is None:
            self.undated.setdefault(name, set(self.world.having("QuotaReserved")))
        else:  # It takes a date on one rack rather than an unknown wait for another.
            self.undated.pop(name, None)
            self.dated[name] = min(at, self.dated.get(name, at))

    def yield_to(self, priority):
        for promises in (self.dated, self.undated):
            for name in list(promises):
                if self.world.get(name)["spec"]["priority"] < priority:
                    del promises[name]

    def check(self):
        running = set(self.world.having("Admitted"))
        self.counts["passers"] += len(self.world.having(BACKFILLED))
        for name in running:
            self.counts["dated"] += self.dated.pop(name, None) is not None
            self.counts["undated"] += self.undated.pop(name, None) is not None
        for name, at in self.dated.items():
            assert self.world.api.now < at, f"{name} starts later than promised"
        for name, earlier in self.undated.items():
            assert earlier & running, f"{name} starts later than promised, as it waits for passers"


def run(seed, setting, monkeypatch):
    chance = random.Random(seed)
    world, make = setting(chance.choice)
    promises = Promises(world, monkeypatch)
    limits = (3, 5, 8, 13, 21, 34) + (None,) * 6 * (seed % 2)
    for second in range(70):
        if chance.random() < 0.55:
            priority = chance.choice((0, 0, 0, 0, 0, -1, -1, 1))
            promises.yield_to(priority)
            world.add(make(f"w{second:02}", priority=priority, **limit(chance.choice(limits))))
        # The others overrun, and admission must end them.
        for name in world.having("Admitted"):
            if chance.random() < 0.08:
                world.finish(name)
        world.settle()
        promises.check()
        world.settle(1)
        promises.check()
    return promises.counts


@pytest.mark.parametrize("setting", [on_quota, on_nodes])
def test_a_reserved_workload_starts_no_later_than_promised(setting, monkeypatch):
    counts = Counter()
    for seed in SEEDS:
        with monkeypatch.context() as patch:
            counts += run(seed, setting, patch)

    assert counts.keys() == {"dated", "undated", "passers"}


@pytest.mark.parametrize("setting", [on_quota, on_nodes])
def test_that_catches_a_scheduler_that_ignores_limits(setting, monkeypatch):
    def runs():
        for seed in SEEDS:
            run(seed, setting, monkeypatch)

    monkeypatch.setattr(spare.BackfillReservation, "is_after", lambda self, end: bool(end))
    with pytest.raises(AssertionError, match="later than promised"):
        runs()
