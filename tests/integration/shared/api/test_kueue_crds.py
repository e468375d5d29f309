"""What the API server accepts and refuses of Kueue's kinds."""

import pytest
import yaml

from shared.api.catalog import DEFINITIONS
from shared.api.kueue.common import GROUP
from shared.api.kueue.workload import WORKLOAD
from shared.kube.errors import ApiError
from tests.support.placement import topology
from tests.support.queues import cluster_queue, cohort, flavor, group, pod_set, workload
from tests.support.upstream import fields_missing_from, upstream_file

KINDS = {each.resource.kind: each for each in DEFINITIONS if each.resource.group == GROUP}


def dry_run(ns, obj):
    path = KINDS[obj["kind"]].resource.path(ns.name).replace(f"{GROUP}/v1beta2", obj["apiVersion"])
    metadata = {"name": f"{ns.name}-{obj['metadata']['name']}"}
    query = {"dryRun": "All", "fieldValidation": "Strict"}
    return ns.kube.transport.request("POST", path, obj | {"metadata": metadata}, query=query)


@pytest.mark.parametrize("version", ["v1beta2", "v1beta1"])
def test_upstreams_examples_are_accepted(ns, version):
    files = upstream_file("manifests/kueue").glob("*.yaml")
    objects = [obj for file in files for obj in yaml.safe_load_all(file.read_text()) if obj]
    ours = [obj for obj in objects if obj["kind"] in KINDS]
    assert len(ours) > 15
    for obj in ours:
        dry_run(ns, obj | {"apiVersion": f"{GROUP}/{version}"})


@pytest.mark.parametrize("kind", sorted(KINDS.keys() - {"Topology"}))  # The list lacks that one.
def test_the_schema_has_every_field_of_upstreams(kind):
    assert fields_missing_from(KINDS[kind], "kueue") == []


@pytest.mark.parametrize(
    ("obj", "words"),
    [
        (cluster_queue("q", cpu=-1), "greater than or equal to 0"),
        (cluster_queue("q", cpu="-1"), "should match"),
        (cluster_queue("q", cpu="1K"), "should match"),
        (cluster_queue("q", cpu=(1, 1)), "need a cohortName"),
        (cluster_queue("q", group(a={"cpu": 1}, b={"gpu": 1})), "exactly the coveredResources"),
        (cluster_queue("q", cohort="a", cohortName="b"), "differs from cohortName"),
        (
            cluster_queue("q", flavorFungibility={"preference": "PreemptionOverBorrowing"}),
            "TryNext",
        ),
        (
            cluster_queue("q", preemption={"borrowWithinCohort": {"policy": "LowerPriority"}}),
            "reclaim",
        ),
        (cohort("c", group(a={"cpu": (1, 1)})), "need a parentName"),
        (flavor(tolerations=[{"operator": "Equal"}]), "needs the operator Exists"),
        (topology("rack", "rack"), "listed twice"),
        (topology("kubernetes.io/hostname", "rack"), "only be the last"),
        (topology("a rack"), "should match"),
        (workload("w", "q", pod_set({}), pod_set({})), "the same name"),
        (workload("w", "q", pod_set({}, minCount=2)), "not be above its count"),
    ],
)
def test_mistakes_are_refused_at_apply(ns, obj, words):
    with pytest.raises(ApiError, match=words):
        dry_run(ns, obj)


def test_what_holds_quota_cannot_be_changed(ns, kube):
    created = ns.create(WORKLOAD, workload("w", "q", pod_set({"cpu": 1}, 2)))
    admission = {"clusterQueue": "q", "podSetAssignments": [{"name": "main"}]}
    kube.patch(WORKLOAD, created, {"status": {"admission": admission}}, "status")

    more, larger = pod_set({"cpu": 1}, 3), pod_set({"cpu": 2}, 2)
    for spec in ({"queueName": "b"}, {"podSets": [more]}, {"podSets": [larger]}):
        with pytest.raises(ApiError, match="while quota is reserved"):
            kube.patch(WORKLOAD, created, {"spec": spec})
    with pytest.raises(ApiError, match="set or cleared"):
        kube.patch(WORKLOAD, created, {"status": {"admission": {"clusterQueue": "b"}}}, "status")
    moved = {"name": "main", "topologyAssignment": {"levels": ["rack"]}}
    edit = {"status": {"admission": {"podSetAssignments": [moved]}}}
    kube.patch(WORKLOAD, created, edit, "status")
    moved["count"] = 1
    with pytest.raises(ApiError, match="set or cleared"):
        kube.patch(WORKLOAD, created, edit, "status")
    kube.patch(WORKLOAD, created, {"spec": {"podSets": [pod_set({"cpu": 1}, 1)]}})
    ns.clear(WORKLOAD)
