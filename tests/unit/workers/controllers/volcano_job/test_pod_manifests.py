import pytest

from tests.support.job_world import World
from tests.support.jobs import job, on, task
from tests.support.kubelet import running
from workers.controllers.volcano_job.pod_states import remember_interruption, trim_pod


def test_a_pod_carries_what_volcanos_tools_look_for():
    worker = task("w", 4, topologyPolicy="restricted")
    worker["partitionPolicy"] = {"totalPartitions": 2, "partitionSize": 2}
    worker["template"]["metadata"] = {
        "name": "ignored",
        "labels": {"team": "vision", "volcano.sh/job-name": "forged"},
        "annotations": {"note": "kept"},
    }
    manifest = job(worker, namespace="ml", queue="gpus", policies=[on(1, "RestartJob")])
    manifest["metadata"]["labels"] = {"volcano.sh/preemptable": "true", "other": "dropped"}
    manifest["metadata"]["annotations"] = {
        "volcano.sh/jdb-min-available": "2",
        "volcano.sh/jdb-max-unavailable": "1",
    }

    metadata = World(manifest).exit(1, "w-0").pods["w-3"]["metadata"]

    identity = {
        "volcano.sh/job-name": "train",
        "volcano.sh/task-spec": "w",
        "volcano.sh/task-index": "3",
        "volcano.sh/queue-name": "gpus",
    }
    assert (metadata["namespace"], metadata["name"]) == ("ml", "train-w-3")
    assert metadata["labels"] == identity | {
        "team": "vision",
        "volcano.sh/job-namespace": "ml",
        "volcano.sh/partition-id": "1",
        "volcano.sh/preemptable": "true",
    }
    assert metadata["annotations"] == identity | {
        "note": "kept",
        "batchyard.io/attempt": "1",
        "volcano.sh/job-version": "1",
        "volcano.sh/job-retry-count": "1",
        "volcano.sh/template-uid": "train-w",
        "volcano.sh/numa-topology-policy": "restricted",
        "volcano.sh/jdb-min-available": "2",
        "scheduling.k8s.io/group-name": "train-job-uid",
    }
    assert metadata["ownerReferences"] == [
        {
            "apiVersion": "batch.volcano.sh/v1alpha1",
            "kind": "Job",
            "name": "train",
            "uid": "job-uid",
            "controller": True,
            "blockOwnerDeletion": True,
        }
    ]


@pytest.mark.parametrize(
    ("of_job", "of_pod", "expected"),
    [
        ({}, {}, {"schedulerName": "default-scheduler"}),
        ({"schedulerName": "other"}, {}, {"schedulerName": "other"}),
        ({"schedulerName": "other"}, {"schedulerName": "own"}, {"schedulerName": "own"}),
        ({}, {"schedulerName": "volcano"}, {"schedulerName": "default-scheduler"}),
        ({"priorityClassName": "high"}, {}, {"priorityClassName": "high"}),
        ({"priorityClassName": "high"}, {"priorityClassName": "low"}, {"priorityClassName": "low"}),
        ({}, {"hostNetwork": True}, {"dnsPolicy": "ClusterFirstWithHostNet"}),
        ({}, {"hostNetwork": True, "dnsPolicy": "Default"}, {"dnsPolicy": "Default"}),
    ],
)
def test_the_template_wins_over_the_job(of_job, of_pod, expected):
    spec = World(job(task(pod=of_pod), **of_job)).pods["main-0"]["spec"]

    assert expected.items() <= spec.items()


def test_a_task_without_a_name_is_named_by_its_position():
    assert sorted(World(job(task("a"), task(""))).pods) == ["a-0", "default1-0"]


def test_an_empty_queue_is_the_default_one():
    labels = World(job(queue="")).pods["main-0"]["metadata"]["labels"]

    assert labels["volcano.sh/queue-name"] == "default"


def test_the_cache_holds_nothing_of_a_pods_spec_and_ignores_routine_changes():
    secretive = {"containers": [{"name": "app", "env": [{"name": "TOKEN", "value": "hunter2"}]}]}
    pod = World(job(task(pod=secretive))).run().pods["main-0"]

    assert "hunter2" not in str(trim_pod(pod))
    assert trim_pod(pod | {"status": running() | {"podIP": "127.0.0.9"}}) == trim_pod(pod)


def test_an_interruption_outlasts_the_kubelets_final_delete():
    world = World(job(), graceful=True).run().delete("main-0")
    pod = world.pods["main-0"]
    earlier = trim_pod(pod)

    pod["metadata"]["deletionGracePeriodSeconds"] = 0
    last = trim_pod(pod | {"status": {"phase": "Succeeded"}})

    assert "interrupted" not in last["state"]
    assert remember_interruption(earlier, last)["state"]["interrupted"]
