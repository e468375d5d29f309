import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shared.api.times import format_time
from shared.api.volcano.job import Job
from shared.api.volcano.job_status import FINAL_PHASES, Phase
from shared.api.volcano.policy import Action, PolicyEvent
from tests.support.job_world import World
from tests.support.jobs import job, on, task
from tests.support.kubelet import exited, running
from workers.controllers.volcano_job.actions import act
from workers.controllers.volcano_job.pod_states import ContainerLog
from workers.controllers.volcano_job.progress import Progress
from workers.controllers.volcano_job.triggers import Trigger

PAIRS = {"totalPartitions": 2, "partitionSize": 2}


def ps_and_workers(*policies, **spec):
    return job(task("ps"), task("w", 4, partitionPolicy=PAIRS), policies=list(policies), **spec)


@pytest.mark.parametrize(
    ("action", "restarted", "version"),
    [
        ("RestartPod", ["w-2"], 0),
        ("RestartPartition", ["w-2", "w-3"], 0),
        ("RestartTask", ["w-0", "w-1", "w-2", "w-3"], 0),
        ("RestartJob", ["ps-0", "w-0", "w-1", "w-2", "w-3"], 1),
    ],
)
def test_a_restart_replaces_its_target_whatever_their_phase(action, restarted, version):
    world = World(ps_and_workers(on("PodFailed", action))).run().exit(0, "w-3")

    world.exit(1, "w-2")

    assert world.recreated() == restarted
    assert world.phases == ["Pending", "Running", "Restarting", "Pending"]
    assert (world.status["retryCount"], world.status.get("version", 0)) == (1, version)
    assert "last restarted because pod train-w-2 failed" in world.message
    assert world.exit(0).state[0] == "Completed"


@pytest.mark.parametrize(
    ("action", "passing", "resting"),
    [
        ("AbortJob", "Aborting", "Aborted"),
        ("TerminateJob", "Terminating", "Terminated"),
        ("CompleteJob", "Completing", "Completed"),
    ],
)
def test_a_stop_waits_for_live_pods_and_keeps_the_ended(action, passing, resting):
    world = World(ps_and_workers(on("PodFailed", action)), graceful=True).run().exit(0, "ps-0")

    assert world.exit(9, "w-0").state == (passing, "PodFailed")
    assert world.exit(143, "w-1").counts() == {"succeeded": 1, "failed": 1, "terminating": 3}
    assert world.remove().state == (resting, "PodFailed")
    assert sorted(world.pods) == ["ps-0", "w-0"]
    assert world.message == (
        f"{action}, because pod train-w-0 failed: container app exited with code 9"
    )


UNDER_WAY = (Phase.PENDING, Phase.RUNNING, Phase.RESTARTING)
TRANSITIONS = {
    **{(phase, a): Phase.RESTARTING for phase in UNDER_WAY for a in Action if "Restart" in a},
    **{(phase, Action.ABORT_JOB): Phase.ABORTING for phase in UNDER_WAY},
    **{(phase, Action.TERMINATE_JOB): Phase.TERMINATING for phase in UNDER_WAY},
    **{(phase, Action.COMPLETE_JOB): Phase.COMPLETING for phase in UNDER_WAY},
    (Phase.ABORTING, Action.RESUME_JOB): Phase.RESTARTING,
    (Phase.ABORTED, Action.RESUME_JOB): Phase.RESTARTING,
}


@pytest.mark.parametrize("action", Action)
@pytest.mark.parametrize("phase", Phase)
def test_every_phase_against_every_action(phase, action):
    manifest = ps_and_workers() | {"status": {"state": {"phase": phase}}}
    progress = Progress(Job.read(manifest), now=0)

    act(progress, action, Trigger(PolicyEvent.POD_FAILED, "w", 0, 0, "of a test"))

    applies = (phase, action) in TRANSITIONS
    assert progress.phase == TRANSITIONS.get((phase, action), phase)
    assert len(progress.events) == applies
    assert progress.retry_count == (applies and "Restart" in action)


@pytest.mark.parametrize(("max_retry", "runs"), [(1, 1), (2, 2), (0, 3)])
def test_max_retry_counts_runs(max_retry, runs):
    world = World(job(task(replicas=2), maxRetry=max_retry, policies=[on("*", "RestartJob")]))

    for _ in range(runs):
        world.exit(1, "main-0").wait(1)

    assert world.created.count("main-0") == world.status["retryCount"] == runs
    assert world.state == ("Failed", "RetriesExhausted")
    assert list(world.pods) == ["main-0"]


def test_pods_that_fail_together_restart_the_job_once():
    world = World(job(task(replicas=3), policies=[on("PodFailed", "RestartJob")])).exit(1)

    assert world.status["retryCount"] == 1


def test_the_earliest_failure_chooses_the_policy():
    world = World(job(task(replicas=2), policies=[on(1, "RestartJob"), on(2, "TerminateJob")]))
    world.pods["main-0"]["status"] = exited(1, at=world.now + 5)

    assert world.exit(2, "main-1").state[0] == "Terminated"


def test_a_restart_waits_for_the_old_pods_and_ignores_how_they_end():
    world = World(job(task(replicas=2), policies=[on("*", "RestartJob")]), graceful=True).run()

    assert world.exit(1, "main-0").exit(137, "main-1").state == ("Restarting", "PodFailed")
    assert world.remove().counts() == {"pending": 2}
    assert world.status["retryCount"] == 1


def test_a_tasks_policies_come_before_the_jobs_and_the_first_match_wins():
    own = [on("PodFailed", "TerminateJob"), on(3, "CompleteJob")]
    manifest = job(task("a", policies=own), task("b"), policies=[on(3, "AbortJob")])

    assert World(manifest).exit(3, "a-0").state[0] == "Terminated"
    assert World(manifest).exit(3, "b-0").state[0] == "Aborted"
    assert World(manifest).run().exit(4, "b-0").state[0] == "Running"


def test_b6_the_exit_code_of_any_container_counts():
    (killed,) = exited(137, "OOMKilled")["containerStatuses"]
    status = exited(0) | {"phase": "Failed"}
    status["containerStatuses"].append(killed | {"name": "big"})

    world = World(job(policies=[on(137, "AbortJob")])).set(status)

    assert world.state[0] == "Aborted"
    assert world.message.endswith("container big exited with code 137 (OOMKilled)")


def test_restarting_a_partition_does_nothing_without_partitions():
    world = World(job(task(replicas=2), policies=[on("PodFailed", "RestartPartition")])).run()

    assert world.exit(1, "main-0").counts() == {"running": 1, "failed": 1}
    assert "retryCount" not in world.status


@pytest.mark.parametrize("goes", [World.delete, World.lose])
def test_an_evicted_pod_sets_off_its_policy_once(goes):
    world = World(job(task(replicas=2), policies=[on("PodEvicted", "RestartJob")])).run()

    goes(world, "main-1")

    assert world.recreated() == ["main-0", "main-1"]
    assert [event.message for event in world.events] == [
        "RestartJob, because pod train-main-1 was evicted or deleted"
    ]


def test_without_a_policy_an_evicted_pod_is_replaced_for_free():
    world = World(job(task(replicas=2))).run().delete("main-1")

    assert world.recreated() == ["main-1"]
    assert "retryCount" not in world.status


@pytest.mark.parametrize("code", [0, 143])
def test_a_pod_that_ends_because_it_is_deleted_was_evicted(code):
    policies = [on("PodFailed", "TerminateJob"), on("PodEvicted", "AbortJob")]
    world = World(job(policies=policies), graceful=True).run().delete("main-0")

    assert world.exit(code).state == ("Aborting", "PodEvicted")


@pytest.mark.parametrize(("code", "phase"), [(0, "Completed"), (1, "Terminated")])
def test_a_pod_that_ends_and_is_deleted_between_two_turns_still_counts(code, phase):
    world = World(job(policies=[on("PodFailed", "TerminateJob"), on("PodEvicted", "AbortJob")]))
    world.pods["main-0"]["status"] = exited(code)

    assert world.delete("main-0").state[0] == phase


def test_b5_scaling_down_evicts_nothing_even_when_undone_at_once():
    world = World(job(task(replicas=3), policies=[on("*", "AbortJob")]), graceful=True).run()

    world.scale(1).scale(3).exit(143, "main-2").remove()

    assert world.counts() == {"running": 1, "pending": 2}
    assert world.events == []


def test_task_completed_fires_when_the_last_replica_succeeds():
    trainer = task("w", 2, policies=[on("TaskCompleted", "CompleteJob")])
    world = World(job(task("ps"), trainer)).run()

    assert world.exit(0, "w-0").state[0] == "Running"
    assert world.exit(0, "w-1").state == ("Completed", "TaskCompleted")
    assert "ps-0" not in world.pods


def test_task_failed_fires_on_the_container_restarts_of_the_whole_task():
    world = World(job(task(replicas=2, maxRetry=4), policies=[on("TaskFailed", "RestartPod")]))

    assert world.set(running(restarts=1)).recreated() == []
    assert world.set(running(restarts=3), "main-1").recreated() == ["main-1"]


def test_a_restart_for_task_failed_keeps_the_crashing_containers_log():
    world = World(job(policies=[on("TaskFailed", "RestartJob")]))
    status = world.pods["main-0"]["status"] = running(restarts=3)
    status["containerStatuses"][0]["lastState"] = exited(1)["containerStatuses"][0]["state"]

    assert world.plan().log_to_keep == ContainerLog("train-main-0", "app", previous=True)


def test_b3_resuming_spends_no_retry_and_reruns_no_pod_that_succeeded():
    policies = [on("PodFailed", "AbortJob"), on("PodEvicted", "ResumeJob")]
    world = World(job(task(replicas=3), policies=policies)).exit(0, "main-0").exit(1, "main-1")
    assert world.state[0] == "Aborted"

    world.delete("main-1")

    assert world.recreated() == ["main-1", "main-2"]
    assert "retryCount" not in world.status


def test_a_late_pod_of_an_earlier_attempt_is_removed_and_never_counted():
    world = World(job(policies=[on("PodFailed", "AbortJob")]))
    late = dict(world.pods["main-0"])
    world.lose("main-0")

    world.pods["main-0"] = late | {"status": exited(1)}
    world.status["batchyard"]["tasks"]["main"].pop("seen")

    assert world.settle().counts() == {"pending": 1}
    assert world.pods["main-0"]["metadata"]["uid"] != late["metadata"]["uid"]


@pytest.mark.parametrize("mail_is_lost", [False, True])
def test_a_late_create_under_the_same_name_does_not_hide_an_eviction(mail_is_lost):
    world = World(job(task(replicas=2), policies=[on("PodEvicted", "AbortJob")])).run()
    first = world.pods["main-0"]
    born = {"uid": "late", "creationTimestamp": format_time(world.now + 1)}
    late = first | {"metadata": first["metadata"] | born}
    if not mail_is_lost:
        world.begin_deleting("main-0")
    world.pods["main-0"] = late

    assert world.wait(2).state[0] == "Aborted"
    assert not world.pods


def test_pods_that_were_recorded_without_a_creation_time_stay_when_an_older_one_is_recorded():
    world = World(job(task(replicas=1))).wait(5).scale(2)
    record = world.status["batchyard"]["tasks"]["main"]
    record["seen"] = "1"
    del record["lastCreationTime"]

    assert world.settle().counts() == {"pending": 2}
    assert not world.recreated()


STEPS = st.tuples(
    st.sampled_from(["run", "pass", "fail", "delete", "remove", "scale"]), st.integers(0, 9)
)
EVENTS = st.sampled_from(["PodFailed", "PodEvicted", "TaskCompleted"])
POLICIES = st.lists(st.builds(on, EVENTS, st.sampled_from(Action)), max_size=3)


@settings(max_examples=150)
@given(POLICIES, st.lists(STEPS, max_size=25))
def test_whatever_happens_the_job_settles_within_its_rules(policies, steps):
    world = World(job(task("a", 2), task("b", 2), policies=policies), graceful=True)
    final = None
    for step, number in steps:
        pods = world.pods.items()
        live = [n for n, pod in pods if pod.get("status", {}).get("phase", "Running") == "Running"]
        created = len(world.created)
        if step == "scale":
            world.scale(number % 4)
        elif step == "remove":
            world.remove().wait(number)
        elif step == "delete" and world.pods:
            world.delete(sorted(world.pods)[number % len(world.pods)])
        elif live:
            status = running() if step == "run" else exited(int(step == "fail"), at=world.now)
            world.set(status, live[number % len(live)])

        assert world.status.get("retryCount", 0) <= 3
        assert all((*world.state, world.message))
        if final:
            assert (world.state, len(world.created)) == (final, created)
        elif world.state[0] in FINAL_PHASES:
            final = world.state
