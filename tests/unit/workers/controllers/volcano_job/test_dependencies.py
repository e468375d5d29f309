import pytest

from tests.support.job_world import World
from tests.support.jobs import job, task
from tests.support.kubelet import running


def after(*names, **fields):
    return {"name": list(names)} | fields


def test_b11_tasks_start_in_order_although_all_are_needed():
    world = World(
        job(task("a", 2), task("b", dependsOn=after("a")), task("c", dependsOn=after("b")))
    )
    unready = running()
    unready["containerStatuses"][0]["ready"] = False

    assert sorted(world.run("a-0").set(unready, "a-1").pods) == ["a-0", "a-1"]
    assert world.message.endswith("task b waits for a")
    assert "c-0" not in world.exit(0, "a-1").pods
    assert world.run("b-0").run("c-0").state[0] == "Running"


@pytest.mark.parametrize(("iteration", "starts"), [("any", True), ("all", False)])
def test_iteration(iteration, starts):
    world = World(
        job(task("a"), task("b"), task("c", dependsOn=after("a", "b", iteration=iteration)))
    )

    assert ("c-0" in world.run("b-0").pods) == starts


def test_a_stage_can_wait_for_completion_and_the_job_is_running_meanwhile():
    stages = task("a", 2), task("b", dependsOn=after("a", waitFor="Completed"))
    world = World(job(*stages, task("c", dependsOn=after("b")))).run()

    assert world.state[0] == "Running"
    assert world.message.startswith("2 of 4 pods have started, and this stage needs 2")
    assert "b-0" not in world.exit(0, "a-0").pods
    assert world.exit(0, "a-1").exit(0, "b-0").exit(0, "c-0").state[0] == "Completed"


def test_a_dependency_that_failed_fails_the_job():
    world = World(job(task("a"), task("b", dependsOn=after("a")))).exit(3)

    assert world.state == ("Failed", "DependencyFailed")
    assert world.message.endswith("pod train-a-0 failed: container app exited with code 3")


@pytest.mark.parametrize(
    ("needs", "complaint"), [("b", "tasks depend on each other"), ("z", "'z', which is not a task")]
)
def test_an_impossible_dependency_is_named(needs, complaint):
    world = World(job(task("a", dependsOn=after(needs)), task("b", dependsOn=after("a"))))

    assert world.state == ("Failed", "InvalidDependency")
    assert complaint in world.message
    assert world.created == []


def test_b11_a_pod_group_counts_only_the_pods_that_exist():
    world = World(job(task("a", 2), task("b", 3, dependsOn=after("a"))), volcano_scheduler=True)

    def spec():
        (group,) = world.plan().owned_resources
        return group.updated["spec"]

    assert spec() == {"minMember": 2, "minTaskMember": {"a": 2, "b": 0}, "queue": "default"}
    assert world.run().pods["b-0"]["spec"]["schedulerName"] == "volcano"
    assert spec()["minMember"] == 5
