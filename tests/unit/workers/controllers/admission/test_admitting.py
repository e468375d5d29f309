"""Requests, order, flavors and borrowing."""

import pytest

from tests.support.queues import (
    cluster_queue,
    cohort,
    flavor,
    group,
    local_queue,
    pod_set,
    workload,
)
from tests.support.quota_world import World, world_of


def asks(requests=None, limits=None, **fields):
    return {"resources": {"requests": requests, "limits": limits}} | fields


def extra(kind, name, namespace=None, **fields):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"kind": kind, "metadata": metadata} | fields


def limit_range(**item):
    return extra("LimitRange", "r", "default", spec={"limits": [{"type": "Container"} | item]})


SIDECAR = asks({"cpu": 1}, restartPolicy="Always")


@pytest.mark.parametrize(
    ("pod", "objects", "cpu"),
    [
        ({"containers": [asks({"cpu": 1}), asks(limits={"cpu": 0.5})]}, [], "3"),
        ({"containers": [asks({"cpu": "1u"})]}, [], "2m"),
        ({"initContainers": [asks({"cpu": 3})]}, [], "6"),
        ({"initContainers": [SIDECAR, asks({"cpu": 3})]}, [], "8"),
        ({"initContainers": [asks({"cpu": "1500m"}), SIDECAR]}, [], "4"),
        (asks({"cpu": 5}, overhead={"cpu": "250m"}), [], "10500m"),
        (
            {"runtimeClassName": "vm"},
            [extra("RuntimeClass", "vm", overhead={"podFixed": {"cpu": 1}})],
            "4",
        ),
        ({"containers": [{}]}, [limit_range(defaultRequest={"cpu": 2})], "4"),
        ({"containers": [asks(limits={"cpu": 3})]}, [limit_range(defaultRequest={"cpu": 2})], "6"),
    ],
)
def test_two_pods_are_charged_what_the_scheduler_will_count(pod, objects, cpu):
    world = world_of(cluster_queue("q", cpu=100), *objects)
    world.submit("w", "q", pod_set({"cpu": 1}, 2, pod=pod))
    assert world.assigned("w", "resourceUsage") == [{"cpu": cpu}]


@pytest.mark.parametrize(
    ("pods", "reason", "words"),
    [
        (pod_set({"cpu": -1}), "Misconfigured", "the quantity of cpu is negative"),
        (pod_set({"cpu": "1E"}), "Misconfigured", "larger than any machine"),
        (pod_set({"cpu": "1P"}, 2**31 - 1), "Misconfigured", "too large to count"),
        (pod_set({"cpu": "lots"}), "Misconfigured", "is not a quantity"),
        (pod_set({"pods": 1}), "Misconfigured", "`pods` cannot be requested"),
        (pod_set({}, pod={"containers": 7}), "Misconfigured", "cannot read containers"),
        (
            pod_set({}, pod={"containers": [asks({"cpu": 2}, {"cpu": 1})]}),
            "Misconfigured",
            "limit of 1",
        ),
        (pod_set({"memory": "9Gi"}), "Misconfigured", "allows a container at most 8Gi memory"),
        (pod_set({}, pod={"resourceClaims": [{"name": "gpu"}]}), "Misconfigured", "DRA"),
        (pod_set({}, topologyRequest={"required": "rack"}), "Misconfigured", "has a topologyName"),
        (pod_set({"gpu": 1}), "NoMatchingFlavor", "requests gpu, for which ClusterQueue q has no"),
        (pod_set({"cpu": 5}), "ExceedsMaxQuota", "needs 5 cpu, and ClusterQueue q can never give"),
    ],
)
def test_a_bad_workload_is_told_why_and_holds_up_no_other(pods, reason, words):
    world = world_of(cluster_queue("q", cpu=4), limit_range(max={"memory": "8Gi"}))
    world.submit("bad", "q", pods).submit("good", "q")
    found, message = world.condition("bad", "QuotaReserved")
    assert (found, world.having("Admitted")) == (reason, ["good"])
    assert words in message


def test_priority_comes_before_age():
    world = world_of(cluster_queue("q", cpu=1)).submit("running", "q")
    world.submit("z-old", "q").submit("a-new", "q").submit("urgent", "q", priority=1)
    order = ["running"]
    for _ in range(3):
        order += world.finish(order[-1]).settle().having("Admitted")
    assert order == ["running", "urgent", "z-old", "a-new"]


@pytest.mark.parametrize(
    ("strategy", "admitted"), [("StrictFIFO", ["a"]), ("BestEffortFIFO", ["a", "c"])]
)
def test_a_head_that_does_not_fit(strategy, admitted):
    world = world_of(cluster_queue("q", cpu=4, queueingStrategy=strategy))
    world.submit("a", "q", cpu=2).submit("b", "q", cpu=3).submit("c", "q")
    assert world.having("Admitted") == admitted


def test_a_strict_head_does_not_see_its_quota_lent_out():
    strict = cluster_queue("q", cpu=4, cohortName="c", queueingStrategy="StrictFIFO")
    world = world_of(strict, cluster_queue("other", cpu=0, cohortName="c"))
    world.submit("a", "q", cpu=2).submit("big", "q", cpu=4).submit("borrower", "other")
    assert world.finish("a").settle().having("Admitted") == ["big"]


def test_a_namespace_is_let_in_when_its_labels_match():
    selector = {"matchExpressions": [{"key": "team", "operator": "In", "values": ["ml"]}]}
    world = world_of(
        cluster_queue("q", cpu=1, namespaceSelector=selector), extra("Namespace", "default")
    )
    assert "leaves out default" in world.submit("w", "q").condition("w", "QuotaReserved")[1]
    world.edit("default", "Namespace", metadata={"labels": {"team": "ml"}})
    assert world.settle().having("Admitted") == ["w"]


def node_affinity(operator, *values):
    term = {"matchExpressions": [{"key": "kind", "operator": operator, "values": list(values)}]}
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
    return {"affinity": {"nodeAffinity": required}}


@pytest.mark.parametrize(
    ("pod", "chosen"),
    [
        ({}, "small"),
        ({"tolerations": [{"key": "spot", "operator": "Exists"}]}, "spot"),
        ({"nodeSelector": {"kind": "large", "zone": "any"}}, "large"),
        (node_affinity("NotIn", "small"), "large"),
    ],
)
def test_the_first_flavor_that_suits_the_pods_is_taken(pod, chosen):
    world = world_of(
        cluster_queue("q", group(spot={"cpu": 1}, small={"cpu": 1}, large={"cpu": 1})),
        flavor("spot", nodeTaints=[{"key": "spot", "effect": "NoSchedule"}]),
        *(flavor(name, nodeLabels={"kind": name}) for name in ("small", "large")),
    )
    assert world.submit("w", "q", pod_set({"cpu": 1}, pod=pod)).assigned("w") == [{"cpu": chosen}]


@pytest.mark.parametrize(("when", "chosen"), [("Borrow", "a"), ("TryNextFlavor", "b")])
def test_borrowing_or_the_next_flavor(when, chosen):
    quota = group(a={"cpu": 0}, b={"cpu": 1})
    queue = cluster_queue("q", quota, cohort="c", flavorFungibility={"whenCanBorrow": when})
    world = world_of(queue, cohort("c", group(a={"cpu": 1})), flavor("a"), flavor("b"))
    assert world.submit("w", "q").assigned("w") == [{"cpu": chosen}]


def test_a_pod_set_leaves_a_flavor_to_one_that_needs_it():
    world = world_of(
        cluster_queue("q", group(a={"cpu": 2}, b={"cpu": 1})), flavor("a"), flavor("b")
    )
    world.submit("w", "q", pod_set({"cpu": 1}, name="small"), pod_set({"cpu": 2}, name="large"))
    assert world.assigned("w") == [{"cpu": "b"}, {"cpu": "a"}]


@pytest.mark.parametrize(("queue", "most"), [("a", 15), ("b", 9), ("limited", 2)])
def test_limits_on_lending_and_borrowing_bound_a_partial_admission(queue, most):
    quotas = {"a": (10, None, 4), "b": 5, "limited": (0, 2)}
    world = world_of(*(cluster_queue(n, cpu=cpu, cohortName="c") for n, cpu in quotas.items()))
    world.submit("w", queue, pod_set({"cpu": 1}, 20, minCount=1))
    assert world.assigned("w", "count") == [most]


def test_a_workload_that_can_start_in_part_says_how_little_it_waits_for():
    world = world_of(cluster_queue("q", cpu=4)).submit("running", "q", cpu=4)
    world.submit("w", "q", pod_set({"cpu": 1}, 20, minCount=2))
    assert world.condition("w", "QuotaReserved")[1].startswith("waiting for at least 2 cpu in")


def test_pods_are_counted_where_a_queue_covers_them():
    world = world_of(cluster_queue("q", group(default={"cpu": 9, "pods": 3})))
    world.submit("a", "q", pod_set({"cpu": 1}, 2)).submit("b", "q", pod_set({"cpu": 1}, 2))
    assert world.having("Admitted") == ["a"]
    world.edit("a", status={"reclaimablePods": [{"name": "main", "count": 1}]})
    assert world.settle().having("Admitted") == ["a", "b"]


@pytest.mark.parametrize(
    ("objects", "reason"),
    [
        ([cluster_queue("bad", group(missing={"cpu": 1}))], "FlavorNotFound"),
        ([cluster_queue("bad", cpu=1, admissionChecks=["x"])], "AdmissionCheckNotFound"),
        ([cluster_queue("bad", cpu=(1, None, 2), cohortName="c")], "InvalidSpec"),
        (
            [cluster_queue("bad", group(default={"cpu": 1}), group(default={"gpu": 1}))],
            "InvalidSpec",
        ),
        (
            [
                cluster_queue("bad", cpu=1, cohortName="x"),
                cohort("x", parentName="y"),
                cohort("y", parentName="x"),
            ],
            "CohortCycle",
        ),
        (
            [
                cluster_queue("bad", cpu=1, cohortName="0"),
                *(cohort(str(n), parentName=str(n + 1)) for n in range(40)),
            ],
            "CohortTooDeep",
        ),
    ],
)
def test_a_bad_queue_says_why_and_affects_no_other(objects, reason):
    world = world_of(cluster_queue("good", cpu="1E", cohortName="c"), *objects)
    world.submit("stuck", "bad").submit("fine", "good", cpu="1P")
    assert world.having("Admitted") == ["fine"]
    assert world.condition("bad", "Active", "ClusterQueue")[0] == reason
    assert world.condition("bad", "Active", "LocalQueue")[0] == "ClusterQueueIsInactive"
    assert world.condition("stuck", "QuotaReserved")[0] == "Suspended"


def test_what_is_not_served_is_named():
    world = world_of(cluster_queue("q", cpu=1, concurrentAdmissionPolicy={})).submit("w", "q")
    _, message = world.condition("q", "batchyard.io/UnservedFeatures", "ClusterQueue")
    assert "concurrentAdmissionPolicy" in message
    assert world.having("Admitted") == ["w"]


def test_one_admission_reads_and_writes_no_more_under_a_longer_backlog():
    def cost(backlog):
        names = [f"w{number:04d}" for number in range(backlog)]
        setup = (flavor(), cluster_queue("q", cpu=1), local_queue("q"))
        world = World(*setup, *(workload(name, "q") for name in names)).settle(2)
        world.store.rows_read, world.api.writes = 0, []
        assert world.finish(names[0]).settle(2).having("Admitted") == [names[1]]
        return world.store.rows_read, world.api.writes

    assert cost(600) == cost(150)


def test_a_backlog_in_one_tree_does_not_starve_another():
    world = world_of(cluster_queue("a", cpu=999), cluster_queue("z", cpu=1))
    for number in range(350):
        world.add(workload(f"w{number}", "a"))
    world.add(workload("late", "z"))
    for _ in range(2):
        world.deliver("Workload")
        world.turn()
    assert "late" in world.having("Admitted")
    assert len(world.settle().having("Admitted")) == 351
