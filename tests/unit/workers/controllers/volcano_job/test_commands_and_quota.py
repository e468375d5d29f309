import pytest

from shared.api.volcano.command import Command
from shared.api.volcano.job import Job
from tests.support.job_world import World
from tests.support.jobs import job, on, task
from tests.support.kubelet import exited
from workers.controllers.volcano_job.quota import quota_request
from workers.jobframework.pod_ids import pod_ids
from workers.jobframework.request import AdmittedPods, PodSetRef


def first(count):
    pod_sets = {PodSetRef("w", "main"): pod_ids({"main": count})}
    return AdmittedPods(pod_sets, "the queue is full")


def wanted(world):
    current = Job.read(world.manifest)
    return sorted(index for _, index in quota_request(current, current.status).wanted)


def test_b3_abort_and_resume_keep_what_ended_and_spend_nothing():
    world = World(job(task(replicas=3))).run().exit(0, "main-0").exit(1, "main-1")

    assert world.command("AbortJob").state == ("Aborted", "CommandIssued")
    assert wanted(world) == []
    assert world.command("ResumeJob").recreated() == ["main-2"]
    assert "retryCount" not in world.status


def test_b8_a_command_is_applied_once_however_long_it_stays():
    world = World(job()).run()
    world.commands = [Command.read({"metadata": {"name": "c", "uid": "1"}, "action": "RestartJob"})]

    for _ in range(3):
        world.manifest["status"] = world.plan().status.to_json()

    assert world.status["retryCount"] == 1
    assert "appliedCommands" not in world.settle().status["batchyard"]


def test_b8_a_command_is_not_swallowed_by_a_restart():
    world = World(job(task(replicas=2), policies=[on(1, "RestartJob")]), graceful=True).run()
    assert world.exit(1, "main-0").state[0] == "Restarting"

    assert world.command("TerminateJob").remove().state[0] == "Terminated"


@pytest.mark.parametrize(("command_at", "phase"), [(1, "Aborted"), (3, "Terminated")])
def test_a_command_and_a_failure_are_handled_in_the_order_of_their_mail(command_at, phase):
    world = World(job(task(replicas=2), policies=[on("PodFailed", "TerminateJob")]))
    world.commands = [Command.read({"metadata": {"name": "c", "uid": "1"}, "action": "AbortJob"})]
    world.pods["main-0"]["status"] = exited(1)

    assert world.observe(arrival={"c": command_at, "train-main-0": 2}).state[0] == phase


@pytest.mark.parametrize("action", ["RestartPod", "ResumeJob", "Dance"])
def test_a_command_that_cannot_apply_says_so(action):
    world = World(job()).run().command(action)

    assert world.state[0] == "Running"
    assert world.events[0].message.endswith(f"({action}) has no effect on a job that is Running")


def test_a_phase_written_by_a_client_stops_the_pods():
    world = World(job(task(replicas=2), policies=[on("PodEvicted", "ResumeJob")])).run()

    world.status["state"]["phase"] = "Aborted"

    assert world.settle().state == ("Aborted", "PhaseWritten")
    assert world.pods == {}


def test_suspending_stops_the_live_pods_and_sets_off_nothing():
    world = World(job(task(replicas=2), policies=[on("*", "AbortJob")])).run().exit(0, "main-0")

    assert world.edit(suspend=True).state == ("Pending", "Suspended")
    assert (list(world.pods), wanted(world)) == (["main-0"], [])
    assert world.edit(suspend=False).recreated() == ["main-1"]


def test_a_job_waits_for_quota_and_an_eviction_spends_no_retry():
    world = World(job(task(replicas=2), policies=[on("*", "RestartJob")]), admitted=first(0))
    assert (world.state, world.message) == (("Pending", "WaitingForQuota"), "the queue is full")
    assert world.pods == {}

    assert world.observe(admitted=first(2)).run().state[0] == "Running"
    assert world.observe(admitted=first(0)).state == ("Pending", "WaitingForQuota")
    assert world.pods == {}
    assert "retryCount" not in world.status


def test_added_pods_wait_for_their_own_quota():
    world = World(job(task(replicas=2)), admitted=first(2)).run().scale(4)

    assert world.state == ("Running", "WaitingForQuota")
    assert (sorted(world.pods), wanted(world)) == (["main-0", "main-1"], [0, 1, 2, 3])


@pytest.mark.parametrize(("action", "kept"), [("RestartPod", [1]), ("RestartJob", [0, 1])])
def test_a_success_gives_back_its_quota_unless_a_restart_could_need_it(action, kept):
    world = World(job(task(replicas=2), policies=[on("PodFailed", action)]), admitted=first(2))

    assert wanted(world.exit(0, "main-0")) == kept
