"""Random trees and arrivals, in which every ClusterQueue has a min-runtime."""

from batchyard.cli.queues.snapshot import take_snapshot
from shared.admission.scheduler import schedule
from shared.api.times import parse_time
from tests.support.queues import condition, is_true
from tests.support.quota_scenario import Scenario

SECONDS = 40


def runtimes_of_victims(seed):
    scenario, runtimes = Scenario(seed), []
    world = scenario.world
    for name in scenario.queues:
        annotations = {"batchyard.io/min-runtime": f"{SECONDS}s"}
        world.edit(name, "ClusterQueue", metadata={"annotations": annotations})

    def see(kind, old, new):
        scenario.check_change(kind, old, new)
        if old and new and is_true(new, "Evicted") and not is_true(old, "Evicted"):
            admitted = condition(old, "Admitted")["lastTransitionTime"]
            runtimes.append(world.api.now - parse_time(admitted))

    world.api.on_change = see
    for _ in range(12):
        scenario.arrive()
        scenario.arrive()
        world.settle(scenario.random.choice([0, 5, 45]))
        for name in scenario.evicted():
            world.release(name)
        missed = schedule(take_snapshot(world.settle(2).api.kube), world.api.now)
        assert scenario.evicted() or not missed.nominations, f"a timer is missing in seed {seed}"
    return runtimes


def test_nobody_is_preempted_early_and_no_preemptor_is_forgotten():
    runtimes = [seconds for seed in range(15) for seconds in runtimes_of_victims(seed)]

    assert min(runtimes) == SECONDS
