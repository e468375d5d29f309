import pytest

from shared.api.times import format_time
from tests.support.job_world import World
from tests.support.jobs import job, on, task
from workers.jobframework.request import MAX_PODS_PER_TURN

TWO_OF_THREE_PAIRS = {"totalPartitions": 3, "partitionSize": 2, "minPartitions": 2}


def test_a_new_job_is_pending_and_gets_all_its_pods():
    world = World(job(task("ps"), task("worker", 2), minAvailable=2))

    assert world.state == ("Pending", "WaitingForPods")
    assert sorted(world.pods) == ["ps-0", "worker-0", "worker-1"]
    assert world.status["minAvailable"] == 2


def test_it_runs_once_min_available_pods_have_started():
    world = World(job(task(replicas=3), minAvailable=2))

    assert world.run("main-0").state[0] == "Pending"
    assert world.exit(0, "main-1").state == ("Running", "MinAvailableReached")
    assert world.counts() == {"pending": 1, "running": 1, "succeeded": 1}


@pytest.mark.parametrize(
    ("tasks", "spec", "expected"),
    [
        ([task("a", 2), task("b", 3)], {}, 5),
        ([task("a", 2), task("b", 3)], {"minAvailable": 0}, 5),
        ([task("a", 2, minAvailable=0), task("b", 3, minAvailable=1)], {}, 1),
        ([task("a", 6, partitionPolicy=TWO_OF_THREE_PAIRS)], {}, 4),
    ],
)
def test_min_available_defaults_to_the_tasks_minimums(tasks, spec, expected):
    assert World(job(*tasks, **spec)).status["minAvailable"] == expected


def test_scaling_up_does_not_raise_the_default_minimum():
    world = World(job(task(replicas=2))).run().scale(5)

    assert world.state[0] == "Running"
    assert world.status["minAvailable"] == 2
    assert world.scale(1).status["minAvailable"] == 1


@pytest.mark.parametrize(
    ("minimums", "spec", "codes", "expected"),
    [
        ((None, None), {}, (0, 0, 0), ("Completed", "PodsSucceeded")),
        ((None, None), {}, (0, 0, 1), ("Failed", "TaskMinAvailableUnmet")),
        ((1, 1), {}, (0, 0, 1), ("Completed", "PodsSucceeded")),
        ((1, 1), {}, (1, 0, 0), ("Failed", "TaskMinAvailableUnmet")),
        # Below the tasks' sum, the job's minimum alone counts.
        ((None, None), {"minAvailable": 2}, (1, 0, 0), ("Completed", "PodsSucceeded")),
        ((None, None), {"minAvailable": 2}, (1, 0, 1), ("Failed", "MinAvailableUnmet")),
        ((0, 0), {"minSuccess": 2}, (1, 0, 1), ("Failed", "MinSuccessUnmet")),
        ((None, None), {"minSuccess": 1}, (1, 1, 0), ("Completed", "MinSuccessReached")),
    ],
)
def test_the_verdict_when_every_pod_has_ended(minimums, spec, codes, expected):
    tasks = task("a", 1, minAvailable=minimums[0]), task("b", 2, minAvailable=minimums[1])
    world = World(job(*tasks, **spec)).run()

    for name, code in zip(("a-0", "b-0", "b-1"), codes, strict=True):
        assert world.state[0] == "Running"
        world.exit(code, name)

    assert world.state == expected
    assert world.recreated() == []


def test_a_failed_job_names_the_first_pod_to_fail_its_container_and_its_code():
    world = World(job(task(replicas=2))).run().exit(7, "main-1").exit(1, "main-0")

    assert world.message == (
        "task main needs 2 of its pods to succeed, and 0 did;"
        " pod train-main-1 failed: container app exited with code 7"
    )


def test_min_success_completes_the_job_and_stops_the_rest():
    world = World(job(task(replicas=3), minSuccess=1)).run().exit(0, "main-1")

    assert world.state == ("Completed", "MinSuccessReached")
    assert list(world.pods) == ["main-1"]


def test_a_job_without_pods_stays_running():
    assert World(job(task(replicas=0))).state[0] == "Running"


def test_a_waiting_pod_says_why():
    condition = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
    world = World(job()).set({"conditions": [condition | {"message": "no\n GPUs"}]})

    assert world.message.endswith("pod train-main-0 waits: Unschedulable: no GPUs")


def test_b1_a_finished_job_keeps_its_counts_even_without_its_pods():
    world = World(job(task(replicas=2), minAvailable=1)).exit(0, "main-0").exit(1, "main-1")

    world.delete("main-0", "main-1")

    assert world.counts() == {"succeeded": 1, "failed": 1}
    assert world.status["taskStatusCount"] == {"main": {"phase": {"Succeeded": 1, "Failed": 1}}}
    assert world.pods == {}


def test_b7_a_deleted_pod_that_had_succeeded_does_not_run_again():
    world = World(job(task(replicas=2), policies=[on("PodEvicted", "AbortJob")])).run()

    world.exit(0, "main-0").delete("main-0")

    assert list(world.pods) == ["main-1"]
    assert world.exit(0).state[0] == "Completed"


def test_b9_only_real_changes_are_written():
    world = World(job(task(replicas=2), minAvailable=1)).wait(5).run("main-0")
    entered = format_time(world.now)

    assert world.wait(5).run("main-1").status["state"]["lastTransitionTime"] == entered
    finished = dict(world.exit(0).status)
    assert world.wait(60).status == finished
    assert (finished["version"], finished["runningDuration"]) == (1, "11s")


def test_b10_a_terminating_pod_takes_the_job_back_to_pending():
    world = World(job(task(replicas=2)), graceful=True).run().delete("main-0")

    assert world.state[0] == "Pending"
    assert world.counts() == {"running": 1, "terminating": 1}
    assert [each["status"] for each in world.status["conditions"]] == ["Running", "Pending"]


@pytest.mark.parametrize(
    ("action", "expires"), [("TerminateJob", True), ("CompleteJob", True), ("AbortJob", False)]
)
def test_the_time_to_live_counts_from_a_final_phase(action, expires):
    world = World(job(ttlSecondsAfterFinished=60, policies=[on("PodFailed", action)]))
    assert world.plan().expires_at is None

    world.wait(100).exit(1)

    assert world.plan().expires_at == (world.now + 60 if expires else None)


def test_a_plan_is_a_bounded_batch():
    world = World(job(task(replicas=0)))
    world.manifest["spec"]["tasks"][0]["replicas"] = 10_000

    assert len(world.plan().create) == MAX_PODS_PER_TURN


def test_a_pod_that_is_on_its_way_is_not_created_again():
    world = World(job(task(replicas=0)))
    world.manifest["spec"]["tasks"][0]["replicas"] = 2

    plan = world.plan(being_created={"train-main-0"})

    assert [pod["metadata"]["name"] for pod in plan.create.values()] == ["train-main-1"]
