"""`batchyard plan` says what admission then does, in random trees of queues.

Two worlds are made from one seed, and only one gets the planned objects. Admission's real turn then
runs in both until every time limit has passed. PLAN_SEEDS lengthens the run.
"""

import copy
import itertools
import os
import random
from collections import Counter

import pytest

from batchyard.cli.plan.comparison import Outcome, make_plan
from batchyard.cli.queues.snapshot import list_cluster
from shared.admission.config import AdmissionSettings
from shared.admission.entries import Entry
from shared.api.kueue.backfill import BACKFILL_ANNOTATION
from tests.support import placement
from tests.support.backfill import limit
from tests.support.placement_world import cluster_of
from tests.support.queues import is_true, pod_set, workload
from tests.support.quota_scenario import RESOURCES, Scenario
from tests.support.quota_world import World

SEEDS = range(int(os.environ.get("PLAN_SEEDS", "20")))
LONG_ENOUGH = 3000


class Racks:
    """A scenario in which two cohort trees share nodes, which are scarcer than quota."""

    def __init__(self, seed):
        self.random, self.queues = random.Random(seed), ("q", "other")
        self.names = (f"w{number}" for number in itertools.count())
        preemption = {"withinClusterQueue": "LowerPriority"}
        queues = (placement.gpu_queue(name, preemption=preemption) for name in self.queues)
        self.world = cluster_of(*queues, *placement.racks(a=3, b=3))
        self.world.settings = AdmissionSettings(pods_ready_timeout_seconds=0)


def random_workload(scenario):
    pick = scenario.random.choice
    if isinstance(scenario, Racks):
        pods = placement.pods(pick((1, 2, 3)), pick((4, 8)), required=placement.RACK)
    else:
        requests = {name: pick((1, 2, 3)) for name in pick((RESOURCES[:1], RESOURCES))}
        pods = pod_set(requests, pick((1, 2, 3)), **pick(({}, {}, {}, {"minCount": 1})))
    fields = {"priority": pick((0, 1, 2)), **limit(pick((None, *range(20, 120, 11))))}
    name = next(scenario.names)
    return workload(name, pick(list(scenario.queues)), pods, owner=name, **fields)


def run(world, seconds):
    """Plays the jobs' controllers. A job stops at its limit, and a victim once admission rests."""

    def holding_after_eviction():
        return sorted(set(world.having("Evicted")) & set(world.having("QuotaReserved")))

    def turn():
        World.turn(world)
        for name in holding_after_eviction():
            if not world.get(name)["spec"].get("active", True):
                world.release(name)

    world.turn, until = turn, world.api.now + seconds
    while True:
        world.settle()
        if victims := holding_after_eviction():
            for name in victims:
                world.release(name)
        elif world.api.now < until:
            world.api.now = min(until, world.timer or until)
        else:
            return


def busy(seed):
    scenario = Racks(seed) if seed % 5 == 4 else Scenario(seed)
    world, pick = scenario.world, scenario.random.choice
    for name in scenario.queues:
        annotations = {BACKFILL_ANNOTATION: pick(("true", "false"))}
        # If it ended in the same second as a time limit, admission could see either first.
        annotations["batchyard.io/min-runtime"] = pick(("0", "0", "15.5s"))
        world.edit(name, "ClusterQueue", metadata={"annotations": annotations})
    world.api.on_change = lambda kind, old, new: None  # A lowered quota evicts nothing.
    for _ in range(12):
        world.add(random_workload(scenario))
        run(world, 1)
    return scenario


def changed_queue(scenario, drained):
    pick = scenario.random.choice
    queue = copy.deepcopy(scenario.world.get(pick(list(scenario.queues)), "ClusterQueue"))
    if not drained:
        quota = pick(queue["spec"]["resourceGroups"][0]["flavors"])["resources"][0]
        quota["nominalQuota"] = max(pick(range(12)), quota.get("lendingLimit", 0))
    else:
        queue["spec"]["stopPolicy"] = "HoldAndDrain"
    return queue


def what_happens(world, changes=lambda: None):
    """By Workload, the times of its next start and of its next preemption or eviction."""
    starts, stops = {}, {}

    def note(kind, old, new):
        if kind != "Workload" or not (old and new):
            return
        name = f"default/{new['metadata']['name']}"
        if is_true(new, "Admitted") and not is_true(old, "Admitted"):
            starts.setdefault(name, world.api.now)
        elif (
            is_true(old, "Admitted")
            and not is_true(new, "Admitted")
            and new["spec"].get("active", True)
        ):
            stops.setdefault(name, world.api.now)

    world.api.on_change = note
    changes()
    run(world, LONG_ENOUGH)
    return {name: (starts.get(name), stops.get(name)) for name in starts | stops}


def check(seed):
    scenario, untouched = busy(seed), busy(seed).world
    world = scenario.world
    workloads = [random_workload(scenario) for _ in range(scenario.random.randint(0, 3))]
    queues = [changed_queue(scenario, drained=seed % 6 == 1)] if seed % 2 or not workloads else []
    stored = copy.deepcopy(world.api.objects)

    plan = make_plan(
        world.api.kube, list_cluster(world.api.kube), workloads + queues, world.api.now
    )

    def apply():
        for each in workloads:
            world.add(each)
        for each in queues:
            world.edit(each["metadata"]["name"], "ClusterQueue", spec=each["spec"])

    assert world.api.objects == stored
    happened, otherwise = what_happens(world, apply), what_happens(untouched)
    for effect in plan.effects:
        predicted = effect.start and effect.start.at, effect.stops_at
        assert predicted == happened.get(effect.workload, (None, None)), (
            f"seed {seed} mispredicted {effect}"
        )
    for name in (happened | otherwise).keys() - {effect.workload for effect in plan.effects}:
        assert happened.get(name) == otherwise.get(name), f"seed {seed} mispredicted {name}"
    return Counter(effect.outcome for effect in plan.effects)


def test_it_predicts_every_start_and_every_preemption():
    outcomes = Counter()
    for seed in SEEDS:
        outcomes += check(seed)

    assert outcomes.keys() >= set(Outcome) - {Outcome.RUNS}


def test_that_catches_a_forecast_that_is_a_second_out(monkeypatch):
    def end_if_started(self, now):
        return None if self.time_limit is None else int(now) + self.time_limit + 1

    def checks():
        for seed in SEEDS:
            check(seed)

    monkeypatch.setattr(Entry, "end_if_started", end_if_started)
    with pytest.raises(AssertionError, match="mispredicted"):
        checks()
