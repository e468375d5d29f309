"""What the Configuration file changes about admission."""

import pytest

from shared.admission.config import AdmissionSettings
from shared.admission.reported_settings import read_reported_settings
from shared.admission.transformations import charged_amounts
from shared.api.kueue.configuration import AdmissionFairSharing, Resources
from shared.api.times import format_time, parse_time
from tests.support.queues import cluster_queue, group, pod_set, with_conditions
from tests.support.quota_world import world_of

MIG = {"input": "mig", "strategy": "Replace", "outputs": {"gpu-memory": "5Gi"}}


def report_ready(world, name, ready=True):
    reason = (True, "Started") if ready else (False, "WaitForRecovery")
    conditions = with_conditions(world.get(name), format_time(world.api.now), PodsReady=reason)
    return world.edit(name, status={"conditions": conditions}).settle()


@pytest.mark.parametrize(
    ("transformations", "charged"),
    [
        ([MIG], {"cpu": 1500, "gpu-memory": 10 << 30}),
        ([{"input": "cpu", "outputs": {"credits": 3}}], {"cpu": 1500, "mig": 2, "credits": 5}),
        ([{"input": "mig", "outputs": {"cpu": 0.25}}], {"cpu": 2000, "mig": 2}),
        ([MIG | {"multiplyBy": "cpu"}], {"cpu": 1500, "gpu-memory": 15 << 30}),
        ([MIG | {"multiplyBy": "absent"}], {"cpu": 1500, "gpu-memory": 10 << 30}),
        ([{"input": "mig", "outputs": {"cpu": -9}}], {"cpu": 1500, "mig": 2}),
        (
            [{"input": "cpu", "outputs": {"c": 4}}, {"input": "mig", "outputs": {"c": -1}}],
            {"cpu": 1500, "mig": 2, "c": 4},
        ),
        (
            [MIG, {"input": "gpu-memory", "outputs": {"c": 1}}],
            {"cpu": 1500, "gpu-memory": 10 << 30},
        ),
        ([{"input": "example.com/nic", "outputs": {"c": 1}}], {"cpu": 1500, "mig": 2}),
    ],
)
def test_prefixes_are_dropped_and_the_rest_is_transformed_once(transformations, charged):
    rules = {"excludeResourcePrefixes": ["example.com/"], "transformations": transformations}
    requested = {"cpu": 1500, "mig": 2, "example.com/nic": 1}
    assert charged_amounts(requested, Resources.read(rules)) == charged


def test_quota_is_charged_for_the_outputs():
    queue = cluster_queue("q", group(default={"gpu-memory": "25Gi"}))
    world = world_of(queue, resources=Resources.read({"transformations": [MIG]}))
    for name in ("first", "second"):
        world.submit(name, "q", pod_set({"mig": 1}, count=3))
    assert world.having("Admitted") == ["first"]
    assert world.assigned("first", "resourceUsage") == [{"gpu-memory": "15Gi"}]


@pytest.mark.parametrize(
    ("strategy", "admitted"), [("BlockUndeclared", []), ("IgnoreUndeclared", ["job"])]
)
def test_a_resource_without_quota(strategy, admitted):
    world = world_of(cluster_queue("q", cpu=1), resources=Resources(quota_check_strategy=strategy))
    assert world.submit("job", "q", pod_set({"cpu": 1, "nic": 1})).having("Admitted") == admitted


def test_block_admission_admits_one_at_a_time_in_all_queues():
    world = world_of(cluster_queue("a", cpu=9), cluster_queue("b", cpu=9), block_admission=True)
    for name, queue in (("a1", "a"), ("a2", "a"), ("a3", "a"), ("b1", "b")):
        world.submit(name, queue, owner=name)
    assert world.having("Admitted") == ["a1"]
    assert world.condition("b1", "QuotaReserved")[0] == "WaitingForPodsReady"

    assert report_ready(world, "a1").having("Admitted") == ["a1", "a2"]
    assert world.finish("a2").settle().having("Admitted") == ["a1", "b1"]
    report_ready(world, "a1", ready=False)
    assert report_ready(world, "b1").having("Admitted") == ["a1", "b1"]
    assert report_ready(world, "a1").having("Admitted") == ["a1", "a3", "b1"]


def test_a_workload_that_nobody_reports_on_blocks_nobody():
    world = world_of(cluster_queue("q", cpu=2), block_admission=True)
    assert world.submit("bare", "q").submit("next", "q").having("Admitted") == ["bare", "next"]


@pytest.mark.parametrize(("recovery", "evicted"), [(10, ["job"]), (0, []), (None, [])])
def test_recovery_has_a_timeout_of_its_own(recovery, evicted):
    world = world_of(cluster_queue("q", cpu=1), recovery_timeout_seconds=recovery)
    world.submit("job", "q", owner="job").settle(60)
    report_ready(report_ready(world, "job"), "job", ready=False)
    assert world.settle(11).having("Evicted") == evicted


@pytest.mark.parametrize(("by_creation", "next_in"), [(True, "late"), (False, "third")])
def test_the_place_of_a_workload_whose_pods_were_late(by_creation, next_in):
    settings = {"pods_ready_timeout_seconds": 30, "requeue_backoff_max_seconds": 5}
    world = world_of(cluster_queue("q", cpu=1), requeue_by_creation=by_creation, **settings)
    world.submit("late", "q", owner="late").submit("second", "q").submit("third", "q").settle(28)
    requeue_at = world.get("late")["status"]["requeueState"]["requeueAt"]
    assert parse_time(requeue_at) == world.api.now + 5
    world.release("late").settle(6)
    assert world.finish("second").settle().having("Admitted") == [next_in]


@pytest.mark.parametrize(
    ("strategy", "evicted"),
    [("LessThanOrEqualToFinalShare", []), ("LessThanInitialShare", ["big"])],
)
def test_only_the_named_preemption_strategy_is_used(strategy, evicted):
    policy = {"reclaimWithinCohort": "Any"}
    sizes = {"ours": 0, "theirs": 0, "lender": 4}
    queues = (cluster_queue(q, cpu=n, cohortName="c", preemption=policy) for q, n in sizes.items())
    world = world_of(*queues, fair_sharing=True, preemption_strategies=(strategy,))
    world.submit("big", "theirs", cpu=4).submit("small", "ours")
    assert world.having("Evicted") == evicted


def test_commands_read_the_very_settings_that_admission_has():
    settings = {
        "fair_sharing": True,
        "preemption_strategies": ("LessThanInitialShare",),
        "admission_fair_sharing": AdmissionFairSharing(),
        "block_admission": True,
        "recovery_timeout_seconds": 0,
        "resources": Resources.read({"transformations": [MIG]}),
        "namespaces": ("default",),
    }
    for given in (settings, {}):
        queue = world_of(cluster_queue("q", cpu=1), **given).get("q", "ClusterQueue")
        assert read_reported_settings([queue]) == AdmissionSettings(**given)
    assert "batchyard" not in queue["status"]
