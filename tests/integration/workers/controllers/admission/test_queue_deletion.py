"""A ClusterQueue is deleted while an admission is half-written, in races forced step by step."""

import pytest

from shared.api.kueue.cluster_queue import CLUSTER_QUEUE
from shared.api.kueue.workload import WORKLOAD
from shared.errors import Unreachable
from shared.kube.client import Kube
from shared.kube.errors import ApiError, Conflict
from shared.store import metrics, sweep
from shared.store.ledgers import LedgerReader
from tests.support.queues import finished
from tests.support.redis_scan import mentions
from tests.support.stepping import Stepper
from workers.controllers.admission.controller import QUOTA
from workers.controllers.admission.watches import CONFIG_WATCHES, KEY


@pytest.fixture
def stepper(kube, empty_redis, team):
    team.open(cpu=1)
    stepper = Stepper(QUOTA, Kube(kube.transport), empty_redis)
    team.submit("earlier")
    settle(stepper)
    team.change_status("earlier", finished)
    settle(stepper)
    return stepper


def settle(stepper):
    """No alarm rings. It ends when a list brings no news."""
    for _ in range(20):
        if not metrics.read_backlog(stepper.scripts, QUOTA.name, QUOTA.streams).synced:
            stepper.start_over()
        if not stepper.catch_up():
            return
    raise AssertionError("admission never comes to rest")


def ring_all(stepper, clock):
    stepper.skip(60)
    stepper.wake_ups += sweep.wake_due_keys(stepper.scripts, clock)
    stepper.run_turns()


def assumed(stepper, team):
    [metric] = [
        each
        for each in QUOTA.metrics(LedgerReader(stepper.scripts, KEY))
        if each.name == "batchyard_assumed_workloads"
    ]
    return sum(each.value for each in metric.samples if each.labels["cluster_queue"] == team.name)


def admit_during_deletion(stepper, team, outcome):
    """`outcome` is given each write of the admission, to send or not."""
    send = stepper.kube.apply_status

    def delete_then_write(*arguments):
        team.kube.delete(CLUSTER_QUEUE, team.queue())
        return outcome(lambda: send(*arguments))

    stepper.kube.apply_status = delete_then_write
    team.submit("w")
    stepper.catch_up()
    stepper.relist(next(each for each in CONFIG_WATCHES if each.resource == CLUSTER_QUEUE))
    stepper.run_turns()


def is_held_until_it_finishes(stepper, team, redis_client):
    settle(stepper)
    ring_all(stepper, "timer")
    assert (team.reserving(), assumed(stepper, team)) == (["earlier", "w"], 0)
    status = team.wait_for_queue("Terminating", admittedWorkloads=1)
    assert status["conditions"][0]["message"].endswith(f"{team.name}/w")
    team.change_status("w", finished)
    settle(stepper)
    assert team.queue() is None
    team.ns.clear(WORKLOAD)
    settle(stepper)
    assert mentions(redis_client, f"{team.name}/w") == []


def time_out(late):
    def outcome(send):
        late.append(send)
        raise Unreachable("timed out")

    return outcome


def test_a_write_that_succeeds_holds_the_queue_before_it_is_heard_of(stepper, team, empty_redis):
    admit_during_deletion(stepper, team, lambda send: send())

    assert team.queue()
    assert assumed(stepper, team) == 1
    is_held_until_it_finishes(stepper, team, empty_redis)


def test_a_write_that_is_refused_is_forgotten_and_the_queue_goes(stepper, team):
    def refuse(send):
        raise ApiError(403, "a webhook said no")

    admit_during_deletion(stepper, team, refuse)

    assert team.queue() is None
    assert (team.reserving(), assumed(stepper, team)) == (["earlier"], 0)
    assert "a webhook said no" in team.ns.events("WriteRefused")[0]


@pytest.mark.parametrize("redis_is_lost", [False, True])
def test_a_write_that_times_out_holds_the_queue_and_may_land_late(
    stepper, team, empty_redis, redis_is_lost
):
    late = []
    admit_during_deletion(stepper, team, time_out(late))
    if redis_is_lost:
        empty_redis.flushall()
    settle(stepper)
    ring_all(stepper, "tick")

    assert team.queue()
    assert (team.reserving(), assumed(stepper, team)) == (["earlier"], 1)
    late[0]()
    is_held_until_it_finishes(stepper, team, empty_redis)


def test_a_write_that_can_no_longer_land_is_forgotten(stepper, team):
    late = []
    admit_during_deletion(stepper, team, time_out(late))
    team.kube.patch(WORKLOAD, team.ns.get(WORKLOAD, "w"), {"metadata": {"labels": {"a": "b"}}})
    settle(stepper)

    assert team.queue() is None
    with pytest.raises(Conflict):
        late[0]()


def test_beats_tick_alone_releases_a_queue(stepper, team):
    patch = stepper.kube.patch

    def lose_the_release(resource, *arguments):
        if resource == CLUSTER_QUEUE:
            raise Unreachable("timed out")
        return patch(resource, *arguments)

    stepper.kube.patch = lose_the_release
    team.kube.delete(CLUSTER_QUEUE, team.queue())
    settle(stepper)
    stepper.kube.patch = patch
    assert stepper.catch_up() == []
    assert team.queue()

    ring_all(stepper, "tick")

    assert team.queue() is None
