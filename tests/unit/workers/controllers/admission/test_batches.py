"""In a burst, a turn decides its next batch while the last is in flight."""

from functools import partial

import pytest

from shared.admission.scheduler import schedule
from shared.api.resources import CONFIG_MAP
from shared.kube.errors import ApiError
from tests.support.queues import cluster_queue, workload
from tests.support.quota_world import world_of
from workers.controllers.admission import batches

NAMES = [f"w{number}" for number in range(8)]


@pytest.fixture
def world(monkeypatch):
    """A batch has two admissions, and the queue has room for seven."""
    monkeypatch.setattr(batches, "schedule", partial(schedule, limit=2))
    world = world_of(cluster_queue("q", cpu=7)).settle(5)
    for name in NAMES:
        world.add(workload(name, "q"))
    world.deliver("Workload")
    return world


def intercept(world, on_write):
    """Returns the kinds of the ConfigMap's and the Workloads' writes, as they are made."""
    kinds = []

    def noting(kind, write):
        if kind in ("ConfigMap", "Workload"):
            kinds.append(kind)
            on_write(len(kinds))
        return write()

    world.api.intercept = noting
    return kinds


def test_the_next_batch_is_recorded_before_the_last_is_written_and_a_turn_has_three(world):
    kinds = intercept(world, lambda _: None)

    world.turn()

    assert kinds == ["ConfigMap"] * 2 + ["Workload"] * 2 + ["ConfigMap"] + ["Workload"] * 4
    assert (world.having("Admitted"), world.again) == (NAMES[:6], True)
    assert world.settle().having("Admitted") == NAMES[:7]


def test_the_quota_of_a_refused_admission_goes_to_another_workload(world):
    def refuse_the_first_workload(number):
        if number == 3:
            raise ApiError(403, "no")

    intercept(world, refuse_the_first_workload)

    assert world.settle().having("Admitted") == NAMES[1:]


def test_a_turn_that_is_overtaken_between_batches_writes_no_further_one(world):
    def overtake(number):
        if number == 4:
            (record,) = world.api.objects["ConfigMap"].values()
            world.api.kube.patch(CONFIG_MAP, record, {"data": {"sequence": "99"}})

    intercept(world, overtake)
    world.turn()

    assert world.having("Admitted") == NAMES[:2]
    assert world.settle(5).having("Admitted") == NAMES[:7]
