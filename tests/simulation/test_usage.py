"""Usage under faults: exact for jobs that finish, and never counted twice for any."""

import copy
from itertools import count, islice
from random import Random

import pytest
import structlog

from shared.api.usage_records import DAY, DayRecord
from tests.simulation.quick_redis import QuickRedis
from tests.simulation.seeds import redis_server
from tests.simulation.stories import story_of
from tests.simulation.usage_judge import UsageJudge
from tests.simulation.world import World
from tests.support.queues import cluster_queue, is_true, workload
from tests.support.quota_world import world_of
from tests.support.usage import Meter, finish, lose_redis, recorded, turn_on_all_mail, usage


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


class _JudgedWorld(World):
    def __init__(self, seed, redis):
        super().__init__(seed, redis, keep_history=False)
        self._usage = UsageJudge(self.judge.require)

    def _notice(self, write):
        self._usage.see(write.kind.rpartition("/")[2], write.old, write.new)
        super()._notice(write)


@pytest.fixture
def worlds():
    """The quota story, on the real watch loop and Redis, under all the simulation's faults."""
    logging = structlog.get_config()
    with redis_server() as socket:
        redis = QuickRedis(socket, 0)
        yield (_JudgedWorld(seed, redis) for seed in count() if story_of(seed) == "quota")
    structlog.configure(**logging)


def test_no_fault_makes_anything_count_twice(worlds):
    jobs = 0
    for world in islice(worlds, 10):
        assert world.run() is None
        jobs += recorded(world.kube)[0]

    assert jobs >= 20


def test_a_recorder_that_ignores_how_far_the_record_goes_is_caught(worlds, monkeypatch):
    read = DayRecord.read
    monkeypatch.setattr(DayRecord, "read", lambda stored: read(stored)._replace(until=0))

    violation = next(filter(None, (world.run() for world in islice(worlds, 60))))

    assert "counted twice" in violation
