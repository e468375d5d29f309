"""What Kueue's webhooks refuse, our admission policies refuse too."""

from contextlib import suppress

import pytest

from batchyard.install.policies import install_policies, remove_policies
from shared.api.catalog import DEFINITIONS
from shared.api.kueue.annotations import JOB_KIND_LABEL
from shared.api.kueue.common import API_VERSION
from shared.api.scope import Scope
from shared.kube.errors import ApiError
from tests.support.queues import (
    admission_check,
    cluster_queue,
    cohort,
    flavor,
    group,
    pod_set,
    with_conditions,
    workload,
)
from tests.support.waiting import eventually

KINDS = {d.resource.kind: d.resource for d in DEFINITIONS if d.resource.api_version == API_VERSION}
GATED_BY = "kueue.x-k8s.io/admission-gated-by"
TAINT = {"key": "spot", "effect": "NoSchedule"}
OWN_CLASS = {"group": "kueue.x-k8s.io", "kind": "WorkloadPriorityClass", "name": "low"}
POD_CLASS = {"group": "scheduling.k8s.io", "kind": "PriorityClass", "name": "low"}


def queue(*groups, **spec):
    return cluster_queue("q", *groups or [group(a={"cpu": 1})], **spec)


def wide_group(flavors, resources, prefix="a"):
    quotas = {f"{prefix}{n}": (2, 1, 1) for n in range(resources)}
    return group(**{f"{prefix}{n}": quotas for n in range(flavors)})


def checked_by(*checks):
    return {"admissionChecksStrategy": {"admissionChecks": list(checks)}}


def check_with(**parameters):
    made = admission_check("c")
    made["spec"]["parameters"] = {"apiGroup": "a.io", "kind": "Config", "name": "a"} | parameters
    return made


def asking(requests, **fields):
    return workload("w", "q", pod_set(requests, **fields))


def with_metadata(obj, **fields):
    return obj | {"metadata": obj["metadata"] | fields}


def gated(text):
    return with_metadata(asking({}), annotations={GATED_BY: text})


def templated(template):
    return workload("w", "q", {"template": template})


@pytest.fixture
def create(ns):
    """Cluster-scoped objects are named after the namespace, and all go with the test."""
    made = []

    def create(obj, **query):
        resource = KINDS[obj["kind"]]
        metadata = obj["metadata"] | {"name": f"{ns.name}-{len(made)}", "namespace": ns.name}
        path, body = resource.path(ns.name), obj | {"metadata": metadata}
        stored = ns.kube.transport.request("POST", path, body, query=query)
        made.append((resource, stored))
        return stored

    eventually(lambda: is_refused(create, asking({"pods": 1})))
    yield create
    for resource, obj in made:
        ns.kube.delete(resource, obj)


def is_refused(create, obj):
    with suppress(ApiError):
        return not create(obj, dryRun="All")
    return True


def patch(kube, obj, changes):
    return kube.patch(KINDS[obj["kind"]], obj, changes, "status" if "status" in changes else "")


REFUSED = [
    (queue(group(a={"@cpu": 1})), "named as a label's key"),
    (cohort("c", group(a={"@cpu": 1})), "named as a label's key"),
    (queue(group(a={"cpu": 1}), group(b={"cpu": 1})), "resource is listed twice"),
    (cohort("c", group(a={"cpu": 1}), group(a={"gpu": 1})), "flavor is in two groups"),
    (queue(fairSharing={"weight": "1n"}), "more than 1n"),
    (cohort("c", fairSharing={"weight": "0.0000000001"}), "more than 1n"),
    (queue(wide_group(9, 64), cohortName="c"), "512 pairs"),
    (queue(*(wide_group(60, 1, each) for each in "abcde"), cohortName="c"), "256 flavors"),
    (queue(group(a={"memory": ("1G", None, "1Gi")}), cohortName="c"), "not be more than"),
    (queue(group(a={"cpu": (1, 1)}), cohortName=""), "not empty"),
    (queue(namespaceSelector={"matchLabels": {"a": "b c"}}), "as a label's are"),
    (
        queue(namespaceSelector={"matchExpressions": [{"key": "a=", "operator": "Exists"}]}),
        "as a label's are",
    ),
    (queue(**checked_by({"name": "c", "onFlavors": ["b"]})), "only this queue's flavors"),
    (queue(**checked_by({"name": "c"}), admissionChecks=["d"]), "not both"),
    (queue(**checked_by({"name": "c"}, {"name": "c"})), "listed twice"),
    (flavor(nodeLabels={"@a": "b"}), "in nodeLabels"),
    (flavor(tolerations=[{"key": "a b"}]), "toleration's key"),
    (flavor(nodeTaints=[TAINT | {"value": "a b"}]), "as a label's are"),
    (flavor(nodeTaints=[TAINT, TAINT | {"value": "b"}]), "same key and effect"),
    (flavor(topologyName="racks"), "needs nodeLabels"),
    (admission_check("c", "a" * 254), "over 253"),
    *((check_with(**{field: "/"}), "apiGroup must") for field in ("apiGroup", "kind", "name")),
    (check_with(name=""), "apiGroup must"),
    (asking({"pods": 1}), "counted for you"),
    (asking({}, pod={"initContainers": [{"resources": {"limits": {"pods": 1}}}]}), "counted"),
    (asking({"cpu": "-1"}), "not negative"),
    (asking({"cpu": "lots"}), "must be a quantity"),
    (asking({}, pod={"resources": {"limits": {"memory": -1}}}), "not negative"),
    (templated({"metadata": {"labels": {"a": "b c"}}}), "no pod may have"),
    (templated({"metadata": {"annotations": {"a b": "c"}}}), "no pod may have"),
    (asking({}, topologyRequest={"podSetSliceSize": 2}), "go together"),
    (workload("w", "q", priority=1, priorityClassRef=POD_CLASS | {"name": ""}), "name a Priority"),
    (
        workload("w", "q", priority=1, priorityClassRef=POD_CLASS | {"group": "kueue.x-k8s.io"}),
        "name a Priority",
    ),
    (workload("w", "q", priorityClassName="low"), "priority is needed"),
    *((gated(text), "such as example.com/gate") for text in ("a", "a.io/b,", "a.io/b, a.io/b")),
]


@pytest.mark.parametrize(("obj", "words"), REFUSED, ids=[words for _, words in REFUSED])
def test_mistakes_are_refused_at_apply(create, obj, words):
    with pytest.raises(ApiError, match=words):
        create(obj, dryRun="All")


@pytest.mark.parametrize(
    "obj",
    [
        queue(*(wide_group(16, 16, each) for each in "abcdefghijklmnop"), cohortName="c"),
        queue(*(wide_group(8, 64, each) for each in "abcd"), cohortName="c"),
        queue(fairSharing={"weight": 0}, **checked_by({"name": "c", "onFlavors": ["a"]})),
        cohort("c", group(a={"cpu": (1, None, 2)}), parentName="p", fairSharing={"weight": "2n"}),
        flavor(nodeTaints=[TAINT, TAINT | {"effect": "NoExecute"}], nodeLabels={"a.io/b": ""}),
        flavor(tolerations=[{"operator": "Exists"}]),
        check_with(),
        asking({"cpu": 0.5, "memory": "1Gi", "example.com/gpu": 0}),
        templated({}),
        templated({"metadata": {"labels": None}, "spec": {"containers": None, "resources": None}}),
        templated({"metadata": None, "spec": {"containers": [{"resources": {"limits": None}}]}}),
        gated("example.com/a, example.com/b"),
        with_metadata(asking({"cpu": "lots"}), labels={JOB_KIND_LABEL: "jobs.batch"}),
    ],
)
def test_what_is_right_is_accepted(create, obj):
    assert create(obj, dryRun="All")["metadata"]["uid"]


def test_a_refusal_has_the_code_that_kueue_gives(create):
    for obj, code in ((asking({"pods": 1}), 403), (check_with(name=""), 422)):
        with pytest.raises(ApiError) as refusal:
            create(obj, dryRun="All")
        assert refusal.value.code == code


def reserved(**assignment):
    assignments = [{"name": "main", "count": 3, "resourceUsage": {"cpu": "300m"}} | assignment]
    return {
        "admission": {"clusterQueue": "q", "podSetAssignments": assignments},
        "conditions": with_conditions({}, QuotaReserved=(True, "QuotaReserved")),
    }


def answered(state="Ready", **update):
    check = {
        "name": "c",
        "state": state,
        "message": "",
        "podSetUpdates": [{"name": "main"} | update],
    }
    return {"admissionChecks": [check | {"lastTransitionTime": "2026-01-01T00:00:00Z"}]}


def reclaimed(count, name="main"):
    return {"reclaimablePods": [{"name": name, "count": count}]}


@pytest.mark.parametrize(
    ("before", "status", "words"),
    [
        ({}, reserved() | {"admission": None}, "admission is needed"),
        ({}, reserved(name="other"), "for each pod set"),
        ({}, reserved(flavors={"cpu": "Not_A_Name"}), "is wrong"),
        ({}, reserved(resourceUsage={"cpu": 1}), "multiple of its count"),
        ({}, reserved(resourceUsage={"memory": "1Gi"}), "multiple of its count"),
        ({}, {"conditions": with_conditions({}, Evicted=(True, "two words"))}, "one word"),
        ({}, reclaimed(4), "at most its count"),
        ({}, reclaimed(1, "other"), "must name a pod set"),
        (reserved() | reclaimed(2), reclaimed(1), "cannot be lowered"),
        (reserved() | reclaimed(2), {"reclaimablePods": None}, "cannot be lowered"),
        ({}, answered(name="other"), "must name a pod set"),
        ({}, answered(nodeSelector={"a": "b c"}), "no pod may have"),
        ({}, answered(tolerations=[{"operator": "Equal"}]), "no pod may have"),
        (answered(), answered(labels={"a": "b"}), "while their check is Ready"),
        ({}, {"clusterName": "a"}, "one of nominatedClusterNames"),
        ({"nominatedClusterNames": ["a"]}, {"clusterName": "a"}, "not both"),
    ],
)
def test_a_wrong_status_is_refused(create, kube, before, status, words):
    made = patch(kube, create(asking({"cpu": "100m"}, count=3)), {"status": before})

    with pytest.raises(ApiError, match=words):
        patch(kube, made, {"status": status})


def test_a_workloads_ordinary_life_is_accepted(create, kube):
    made = create(asking({"cpu": "100m"}, count=3))
    released = {"admission": None, "reclaimablePods": None, "conditions": []}
    for status in (
        answered("Pending"),
        reserved() | answered(labels={"a": "b"}),
        reclaimed(1),
        reclaimed(3),
        released | answered("Pending"),
        {"nominatedClusterNames": ["a"]},
        {"nominatedClusterNames": None, "clusterName": "a"},
    ):
        made = patch(kube, made, {"status": status})
    assert made["status"]["clusterName"] == "a"


@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        ({}, {"priorityClassRef": OWN_CLASS}, "may replace another"),
        ({"priorityClassRef": OWN_CLASS}, {"priorityClassRef": None}, "may replace another"),
        ({"priorityClassRef": POD_CLASS}, {"priorityClassRef": {"name": "b"}}, "may replace"),
        ({"priorityClassName": "a"}, {"priorityClassName": "b"}, "may replace another"),
        ({}, {"podSets": [pod_set({}, 3, minCount=1)]}, "minCount and topologyRequest"),
        ({"priorityClassRef": OWN_CLASS}, {"priorityClassRef": {"name": "b"}}, None),
        ({"priorityClassRef": POD_CLASS}, {"priority": 2}, None),
    ],
)
def test_what_may_change_while_quota_is_reserved(create, kube, before, after, words):
    pending, holding = (
        create(workload("w", "q", pod_set({}, 3), priority=1, **before)) for _ in range(2)
    )
    patch(kube, holding, {"status": reserved()})

    patch(kube, pending, {"spec": after})
    if words:
        with pytest.raises(ApiError, match=words):
            patch(kube, holding, {"spec": after})
    else:
        assert patch(kube, holding, {"spec": after})["metadata"]["generation"] == 2


def test_gates_can_only_be_removed_and_a_topology_stays(create, kube):
    made = create(gated("a.io/b,a.io/c"))
    patch(kube, made, {"metadata": {"annotations": {GATED_BY: "a.io/c"}}})
    with pytest.raises(ApiError, match="only be removed"):
        patch(kube, made, {"metadata": {"annotations": {GATED_BY: "a.io/b,a.io/c"}}})
    patch(kube, made, {"metadata": {"annotations": None}})
    with pytest.raises(ApiError, match="only be removed"):
        patch(kube, made, {"metadata": {"annotations": {GATED_BY: "a.io/c"}}})

    made = create(flavor(topologyName="racks", nodeLabels={"a": "b"}))
    with pytest.raises(ApiError, match="create another flavor"):
        patch(kube, made, {"spec": {"nodeLabels": {"a": "c"}}})


def test_what_was_stored_without_the_policies_stays_writable(create, kube):
    malformed = templated({"spec": {"containers": "none"}})
    try:
        remove_policies(kube)
        eventually(lambda: not any(is_refused(create, obj) for obj in (malformed, REFUSED[0][0])))
        stored = [create(obj) for obj in (malformed, *(obj for obj, _ in REFUSED))]
    finally:
        install_policies(kube, Scope())
    eventually(lambda: all(is_refused(create, obj) for obj in (malformed, REFUSED[0][0])))

    edits = {
        "ClusterQueue": {"spec": {"stopPolicy": "Hold"}},
        "Workload": {"spec": {"active": False}},
        "ResourceFlavor": {"spec": {"tolerations": []}},
    }
    for obj in stored:
        patch(kube, obj, {"metadata": {"annotations": {"a": "b"}, "finalizers": ["a.io/b"]}})
        patch(kube, obj, edits.get(obj["kind"], {}))
        if obj["kind"] != "ResourceFlavor":
            patch(kube, obj, {"status": {"conditions": with_conditions({}, A=(True, "B"))}})
        assert "finalizers" not in patch(kube, obj, {"metadata": {"finalizers": None}})["metadata"]
