"""The decisions that take on another operator's work."""

from collections import Counter

import pytest

from batchyard.install.other_operators import VOLCANO, _is_in_the_way
from batchyard.install.stored_objects import _check_object
from shared.api.kueue.annotations import ADOPTED_AT_ANNOTATION, PODS_ANNOTATION, RUNNING_ANNOTATION
from shared.api.kueue.common import JOB_UID_LABEL
from shared.api.ray.cluster import RayCluster
from shared.api.scope import Scope
from shared.api.times import format_time
from shared.api.volcano.job import DEFINITION
from shared.errors import Problem
from tests.support import jobs, queues, ray
from tests.support.quota_world import world_of
from workers.controllers.ray_cluster.numbering import number_pods
from workers.controllers.ray_cluster.pod_states import REPLICA_NAME_LABEL, Pod, trim_pod


def running_workload(name, **fields):
    workload = queues.workload(name, "q", **fields)
    workload["metadata"]["annotations"] = {RUNNING_ANNOTATION: "true"}
    return workload


def test_what_runs_already_is_charged_first_and_preempts_nobody():
    world = world_of(
        queues.cluster_queue("q", cpu=3, preemption={"withinClusterQueue": "LowerPriority"})
    )
    world.submit("low", "q")
    world.add(queues.workload("would-fit", "q", priority=9))
    world.add(running_workload("adopted", cpu=4, priority=10, owner="job"))
    world.settle()

    assert sorted(world.having("Admitted")) == ["adopted", "low"]
    assert not world.having("Evicted")

    world.edit("adopted", spec={"active": False})
    world.settle()
    world.release("adopted")
    world.edit("adopted", spec={"active": True})
    world.settle()
    assert "ExceedsMaxQuota" in world.condition("adopted", "QuotaReserved")


def test_the_pods_ready_timeout_of_kueues_workload_starts_at_its_adoption():
    world = world_of(queues.cluster_queue("q", cpu=1), pods_ready_timeout_seconds=60)
    workload = queues.workload("theirs", "q", owner="job")
    workload["metadata"]["ownerReferences"][0]["apiVersion"] = "batch/v1"
    workload["metadata"]["labels"] = {JOB_UID_LABEL: "job"}
    world.add(workload)
    world.settle(600)

    adopted = {PODS_ANNOTATION: "{}", ADOPTED_AT_ANNOTATION: format_time(world.api.now)}
    world.edit("theirs", metadata={"annotations": adopted})

    assert not world.settle(59).having("Evicted")
    assert world.settle(2).having("Evicted")


@pytest.mark.parametrize("replica_names", ["abcabc", [""] * 6])
@pytest.mark.parametrize("landed", [slice(None), slice(3, 4), slice(1, None, 2)])
def test_hosts_are_numbered_in_whole_replicas_however_little_of_it_lands(replica_names, landed):
    cluster = RayCluster.read(ray.ray_cluster(ray.group(replicas=3, numOfHosts=2)))
    pods = [
        ray.template()
        | {"metadata": {"name": f"p{n}", "uid": str(n), "annotations": {}, "labels": labels}}
        for n, name in enumerate(replica_names)
        for labels in [{"ray.io/group": "small", REPLICA_NAME_LABEL: name}]
    ]
    for part in (landed, slice(None)):
        for pod, marks in list(number_pods(cluster, pods))[part]:
            for field, added in marks.items():
                pod["metadata"][field] |= added

    numbered = [Pod.from_trimmed(trim_pod(pod)) for pod in pods]
    assert sorted(pod.position for pod in numbered) == list(range(6))
    together = Counter(zip(replica_names, (pod.replica for pod in numbered), strict=True))
    assert list(together.values()) == [2, 2, 2]


def test_a_job_that_adoption_would_fail_stops_the_take_over_until_it_has_ended():
    job = jobs.job(plugins={"ssh": ["--no-such-flag"]})
    with pytest.raises(Problem, match="Job default/train is not one that batchyard can serve"):
        _check_object(DEFINITION, DEFINITION.schema(), job)
    _check_object(DEFINITION, DEFINITION.schema(), job | {"status": {"state": {"phase": "Failed"}}})


@pytest.mark.parametrize(("group", "is_removed"), [("batch", True), ("scheduling", False)])
def test_volcanos_scheduler_keeps_its_own_webhooks(group, is_removed):
    rules = [{"apiGroups": [f"{group}.volcano.sh"]}]
    hook = {"name": "validate.volcano.sh", "clientConfig": {}, "rules": rules}
    configuration = {"metadata": {"name": "any"}, "webhooks": [hook]}

    assert _is_in_the_way(configuration, VOLCANO, Scope())
    assert _is_in_the_way(configuration, VOLCANO, Scope({"volcano-queues"})) == is_removed
