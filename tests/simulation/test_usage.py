"""Usage is exact whatever is killed or lost. The stories' judge adds real Redis and its faults."""

import copy
from random import Random

import pytest

from shared.api.usage_records import DAY
from tests.support.queues import cluster_queue, is_true, workload
from tests.support.quota_world import world_of
from tests.support.usage import Meter, finish, lose_redis, turn_on_all_mail, usage


@pytest.mark.parametrize("seed", range(25))
def test_finished_jobs_count_exactly_once_whatever_is_killed_or_lost(seed):
    random, world, meter = Random(seed), world_of(cluster_queue("q", cpu=6)), Meter()
    world.api.now += DAY - world.api.now % DAY - 200
    world.api.on_change = lambda kind, *both: kind == "Workload" and meter.see(*both, world.api.now)
    saved = copy.deepcopy(world.store)
    for step in range(25):
        world.add(workload(f"w{step}", "q", cpu=random.randint(1, 3)))
        running = [name for name, each in world.workloads().items() if is_true(each, "Admitted")]
        for name in random.sample(running, random.randint(0, len(running))):
            finish(world, name)
        world.api.now += random.choice([0, 1, 11, 40])
        match random.choice(["killed", "killed", "lost", "saved", "restored", "nothing"]):
            case "killed":
                turn_on_all_mail(world, commit=False)
            case "lost":
                lose_redis(world)
            case "saved":
                saved = copy.deepcopy(world.store)
            case "restored":
                world.store = copy.deepcopy(saved)
                world.relist()
        world.settle(random.choice([0, 0, 12]))
    while world.settle().workloads():
        finish(world, world.having("Admitted")[0])

    assert usage(world) == (25, meter.cpu_seconds(world.api.now))
