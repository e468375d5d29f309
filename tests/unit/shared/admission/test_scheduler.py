"""`schedule` as a function. Its rules are tested through the controller, in workers/controllers."""

import copy
from collections import Counter

import pytest

from batchyard.cli.queues.snapshot import take_snapshot
from shared.admission.capacity import Capacities
from shared.admission.scheduler import schedule
from tests.support.queues import cluster_queue, workload
from tests.support.quota_scenario import Scenario
from tests.support.quota_world import world_of


def names(snapshot, uids):
    return [snapshot.entries[uid].name.removeprefix("default/") for uid in uids]


def state(snapshot):
    parts = ("objects", "entries", "classes", "queue_usage", "local_usage", "backlog")
    marks = ("all_dirty", "dirty_queues", "dirty_local_queues")
    return copy.deepcopy({name: getattr(snapshot, name) for name in (*parts, *marks)})


def foretell_one_turn(scenario):
    world = scenario.world
    scenario.calm()
    holding = set(world.having("QuotaReserved"))
    for _ in range(3):
        scenario.arrive()
    snapshot = take_snapshot(world.api.kube)
    before = state(snapshot)

    decisions = schedule(snapshot, world.api.now)

    assert state(snapshot) == before
    assert schedule(snapshot, world.api.now) == decisions
    world.deliver("Workload")
    world.turn()
    admitted = set(world.having("QuotaReserved")) - holding
    assert set(names(snapshot, decisions.admissions)) == admitted
    return decisions


def test_it_changes_nothing_and_foretells_what_the_controller_does():
    turns = [foretell_one_turn(each) for each in map(Scenario, range(6)) for _ in range(5)]

    assert any(each.admissions for each in turns)
    assert any(each.nominations for each in turns)


class Slots:
    """A second capacity, which has room for so many cpus whatever the quota."""

    def __init__(self, cpus, snapshot):
        self.free = Counter(cpu=1000 * cpus)
        self.free["cpu"] -= snapshot.queue_usage["q"].reserved["default/cpu"]

    def fits(self, allocation):
        return allocation.usage["default/cpu"] <= self.free["cpu"]

    def charge(self, allocation):
        self.free["cpu"] -= allocation.usage["default/cpu"]

    def release(self, allocation):
        self.free["cpu"] += allocation.usage["default/cpu"]


def snapshot_with_slots(world, cpus):
    snapshot = take_snapshot(world.api.kube)
    snapshot.capacities = lambda queues: Capacities(
        snapshot.quota_usage(queues), Slots(cpus, snapshot)
    )
    return snapshot


def test_a_workload_must_fit_every_capacity():
    world = world_of(cluster_queue("q", cpu=9)).submit("running", "q")
    for name in "abc":
        world.add(workload(name, "q"))
    snapshot = snapshot_with_slots(world, 3)

    assert names(snapshot, schedule(snapshot, 0).admissions) == ["a", "b"]


@pytest.mark.parametrize(("cpus", "victims"), [(9, ["c"]), (2, ["c", "b", "a"])])
def test_preemption_makes_room_in_every_capacity(cpus, victims):
    world = world_of(cluster_queue("q", cpu=4, preemption={"withinClusterQueue": "LowerPriority"}))
    for name in "abc":
        world.submit(name, "q")
    world.add(workload("urgent", "q", cpu=2, priority=1))
    snapshot = snapshot_with_slots(world, cpus)

    [nomination] = schedule(snapshot, 0).nominations.values()

    assert names(snapshot, nomination.victims) == victims
