"""Every World starts each decision from the status alone, as after a restart of every process."""

import pytest

from tests.support.job_world import World
from tests.support.jobs import job, on, task
from tests.support.kubelet import exited, running
from workers.controllers.volcano_job.allowed_pods import GangTimeout

DISRUPTED = {"conditions": [{"type": "DisruptionTarget", "status": "True"}]}
UNSCHEDULABLE = {
    "conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}]
}


def test_b4_a_timeout_runs_from_the_failure_and_holds_back_the_verdict():
    world = World(job(policies=[on("PodFailed", "RestartJob", timeout="1m")])).run().exit(1)
    assert world.plan().wake_at == world.now + 60

    assert world.wait(59).state[0] == "Running"
    assert world.wait(1).recreated() == ["main-0"]
    assert "delayedActions" not in world.status["batchyard"]


def test_a_restart_after_a_timeout_keeps_the_failed_pods_log():
    world = World(job(policies=[on("PodFailed", "RestartJob", timeout="1m")])).run().exit(1)

    world.now += 60

    assert world.plan().log_to_keep == ("train-main-0", "app", False)


@pytest.mark.parametrize(("recovers", "phase"), [(True, "Running"), (False, "Aborted")])
def test_an_evictions_timeout_is_cancelled_when_the_replacement_runs(recovers, phase):
    world = World(job(policies=[on("PodEvicted", "AbortJob", timeout="30s")])).run()

    world.delete("main-0").wait(20).delete("main-0")  # A repeat does not reset it.
    if recovers:
        world.run()

    assert world.wait(10).state[0] == phase


def test_an_action_cancels_the_timeouts_within_its_reach_only():
    policies = [on("PodFailed", "RestartTask", timeout="10s")]
    world = World(job(task("a", 2), task("b"), policies=policies, maxRetry=9)).run()
    world.exit(1, "a-0").exit(1, "a-1").exit(1, "b-0")

    assert world.wait(8).recreated() == ["a-0", "a-1"]
    assert world.wait(2).wait(1).recreated() == ["a-0", "a-1", "b-0"]
    assert world.wait(60).status["retryCount"] == 2


def test_a_thousand_pods_that_fall_together_make_one_record():
    policies = [on("PodFailed", "AbortJob", timeout="1h")]
    world = World(job(task(replicas=1000), policies=policies)).exit(1)

    assert [each["indexes"] for each in world.status["batchyard"]["delayedActions"]] == ["0-999"]


def test_pod_pending_counts_from_the_pods_creation_and_needs_a_timeout():
    manifest = job(task(replicas=2), policies=[on("PodPending", "AbortJob", timeout="10s")])

    assert World(manifest).wait(9).run().wait(60).state[0] == "Running"
    assert World(manifest).run("main-0").wait(10).message == (
        "AbortJob, because pod train-main-1 was Pending for 10s"
    )
    assert World(job(policies=[on("*", "AbortJob")])).wait(3600).state[0] == "Pending"


def test_unknown_fires_when_a_gang_that_was_whole_cannot_be_again():
    world = World(job(task(replicas=2), policies=[on("Unknown", "AbortJob")])).run("main-0")
    assert world.set(UNSCHEDULABLE, "main-1").state[0] == "Pending"

    world.run().delete("main-1").set(UNSCHEDULABLE, "main-1")

    assert world.state == ("Aborted", "Unknown")


def test_the_delay_between_restarts_doubles_up_to_five_minutes():
    manifest = job(maxRetry=9, restartDelaySeconds=100, policies=[on("PodFailed", "RestartJob")])
    world, delays = World(manifest), []

    for _ in range(5):
        wake_at = world.exit(1).plan().wake_at
        delays.append(wake_at - world.now if wake_at else 0)
        assert bool(world.pods) == (not wake_at)
        world.wait(delays[-1])

    assert delays == [0, 100, 200, 300, 300]


@pytest.mark.parametrize("event", ["PodFailed", "PodEvicted"])
def test_a_restart_after_a_disruption_spends_no_retry(event):
    world = World(job(task(replicas=2), maxRetry=1, policies=[on(event, "RestartJob")])).run()

    world.set(exited(137) | DISRUPTED, "main-0")

    assert world.recreated() == ["main-0", "main-1"]
    assert "retryCount" not in world.status
    assert world.events[0].message.endswith("so no retry is spent")


def test_nor_does_the_failure_of_a_drained_pods_peer():
    manifest = job(task(replicas=2), maxRetry=1, policies=[on("PodFailed", "RestartJob")])
    world = World(manifest, graceful=True).set(running() | DISRUPTED, "main-0").delete("main-0")

    assert world.exit(1, "main-1").remove().recreated() == ["main-0", "main-1"]


def test_a_disrupted_pod_without_a_policy_is_replaced():
    assert World(job()).run().set(exited(137) | DISRUPTED).counts() == {"pending": 1}


def test_the_deadline_fails_the_job_and_does_not_run_while_it_is_suspended():
    world = World(job(activeDeadlineSeconds=60, suspend=True)).wait(100).edit(suspend=False).run()

    assert world.wait(59).state[0] == "Running"
    assert world.wait(1).state == ("Failed", "DeadlineExceeded")
    assert world.pods == {}


def test_half_a_gang_gives_way_and_tries_again_for_free():
    manifest = job(task(replicas=2), policies=[on("*", "AbortJob")])
    world = World(manifest, gang_timeout=GangTimeout(100, 10)).run("main-0")

    assert world.wait(99).state[0] == "Pending"
    assert world.wait(1).state == ("Restarting", "PodsReadyTimeout")
    assert world.pods == {}
    assert world.wait(10).counts() == {"pending": 2}
    assert world.wait(1000).state[0] == "Pending"  # With nothing running, it is in nobody's way.
    assert "retryCount" not in world.status
