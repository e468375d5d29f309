"""What a job's annotations and rank labels become in its Workload."""

import pytest

from shared.api.kueue.common import JOB_UID_LABEL
from tests.unit.workers.jobframework.test_workloads import actions, request, template, workload
from workers.jobframework.decide import admitted_pods
from workers.jobframework.job_labels import CannotQueue, workload_patch
from workers.jobframework.patches import workload_fields
from workers.jobframework.request import QuotaRequest, RankLabels

REQUIRED, PREFERRED = "batchyard.io/required-topology", "batchyard.io/preferred-topology"
LAYERS = "slice-required-topology-constraints"


def annotated(given):
    annotations = {f"kueue.x-k8s.io/podset-{name}": text for name, text in given.items()}
    return template() | {"metadata": {"annotations": annotations}}


def requests_of(templates, wanted=None, **fields):
    pods = {(name, 0) for name in wanted or templates}
    spec = workload_fields(QuotaRequest("q", templates, **fields), pods)["spec"]
    return {each["name"]: each.get("topologyRequest") for each in spec["podSets"]}


@pytest.mark.parametrize(
    ("annotations", "expected"),
    [
        ({}, None),
        ({"preferred-topology": "rack"}, {"preferred": "rack"}),
        ({"unconstrained-topology": "True"}, {"unconstrained": True}),
        ({"unconstrained-topology": "false"}, {"unconstrained": False}),
        (
            {"required-topology": "block", "slice-required-topology": "rack", "slice-size": "4"},
            {"required": "block", "podSetSliceRequiredTopology": "rack", "podSetSliceSize": 4},
        ),
        (
            {LAYERS: '[{"topology": "rack", "size": 4}]'},
            {"podsetSliceRequiredTopologyConstraints": [{"topology": "rack", "size": 4}]},
        ),
    ],
)
def test_annotations_become_the_request(annotations, expected):
    assert requests_of({"w": annotated(annotations)}) == {"w": expected}


@pytest.mark.parametrize(
    ("annotations", "named"),
    [
        ({"required-topology": "a", "preferred-topology": "b"}, "exclude each other"),
        ({"required-topology": ""}, "podset-required-topology must be the node label"),
        ({"preferred-topology": "x" * 64}, "1 to 63 characters"),
        ({"unconstrained-topology": "yes"}, 'must be "true" or "false"'),
        ({"slice-size": "2"}, "go together"),
        ({"slice-required-topology": "rack", "slice-size": "0"}, "a positive number"),
        ({"slice-required-topology": "rack", "slice-size": "two"}, "a positive number"),
        ({LAYERS: "rack"}, "1 to 3 levels in JSON"),
        ({LAYERS: "[]"}, "1 to 3 levels in JSON"),
        ({LAYERS: '[{"topology": "rack", "size": -1}]'}, "1 to 3 levels in JSON"),
        ({LAYERS: "[" * 5000}, "1 to 3 levels in JSON"),
    ],
)
def test_a_bad_annotation_is_named(annotations, named):
    with pytest.raises(CannotQueue, match=f"in the pod template of w, .*{named}"):
        requests_of({"w": annotated(annotations)})


def test_alike_groups_that_each_ask_for_a_rack_need_not_share_one():
    near = annotated({"required-topology": "rack"})

    assert requests_of({"a": near, "b": near}).keys() == {"a", "b"}


def test_more_groups_that_prefer_a_rack_than_a_workload_holds_share_a_pod_set():
    templates = {f"t{n}": annotated({"preferred-topology": "rack"}) for n in range(19)}

    assert requests_of(templates) == {"t0": {"preferred": "rack"}}


def test_rank_labels_are_passed_on():
    ranks = {"a": RankLabels("index"), "b": RankLabels("index", "job", 3)}

    assert requests_of({"a": template(), "b": template()}, ranks=ranks) == {
        "a": {"podIndexLabel": "index"},
        "b": {"podIndexLabel": "index", "subGroupIndexLabel": "job", "subGroupCount": 3},
    }


def test_workers_that_ask_without_their_leader_are_in_no_group():
    member = annotated({"required-topology": "rack", "group-name": "g"})
    templates = {"leader": member, "workers": member}

    assert requests_of(templates)["workers"] == {"required": "rack", "podSetGroupName": "g"}
    assert requests_of(templates, ["workers"]) == {"workers": {"required": "rack"}}


def test_a_workload_that_was_admitted_without_these_fields_stays_admitted():
    stored = workload(2, "Admitted")
    bad = annotated({"unconstrained-topology": "yes"})
    asked = request(templates={"w": bad}, ranks={"w": RankLabels("index")})

    assert actions([stored], asked) == []
    assert len(admitted_pods([stored], asked).pods) == 2


def followed(of_job, of_workload, *, status=None, pod_set=None, has_grown=False, **fields):
    job = {"metadata": {"annotations": of_job}}
    stored = {"metadata": {"annotations": of_workload, "labels": {JOB_UID_LABEL: "own"}}}
    stored["spec"] = {"priority": 0, "podSets": [pod_set or {}]}
    stored["status"] = status or {}
    patch = workload_patch(None, job, request(**fields), stored, has_grown=has_grown)
    return patch.get("metadata", {}).get("annotations")


def test_a_workload_follows_the_domain_of_the_whole_job_until_it_has_quota():
    assert followed({REQUIRED: "rack"}, {}) == {REQUIRED: "rack"}
    assert followed({REQUIRED: "rack"}, {REQUIRED: "rack"}) is None
    assert followed({PREFERRED: "rack"}, {REQUIRED: "rack"}) == {PREFERRED: "rack", REQUIRED: None}
    assert followed({}, {REQUIRED: "rack"}, status={"admission": {}}) is None
    assert followed({}, {}, topology={REQUIRED: "tier:1"}) == {REQUIRED: "tier:1"}
    assert followed({PREFERRED: "rack"}, {}, topology={REQUIRED: "tier:1"}) == {PREFERRED: "rack"}
    with pytest.raises(CannotQueue, match="exclude each other"):
        followed({REQUIRED: "rack", PREFERRED: "block"}, {})


def test_pods_that_are_added_to_a_job_must_share_its_domain():
    later = {"batchyard.io/part": "1", REQUIRED: "rack"}

    assert followed({REQUIRED: "rack"}, later) == {"batchyard.io/extends": "own"}
    assert followed({REQUIRED: "rack"}, later, parent_uid="p") == {"batchyard.io/extends": "p"}
    assert followed({}, {"batchyard.io/part": "1"}) is None


def test_the_first_workload_of_a_job_that_has_grown_keeps_to_the_domain_of_the_others():
    extends, admitted = {"batchyard.io/extends": "own"}, {"admission": {}}
    in_a_rack = {"topologyRequest": {"required": "rack"}}

    assert followed({}, {}, status=admitted, pod_set=in_a_rack, has_grown=True) == extends
    assert followed({}, {REQUIRED: "rack"}, status=admitted, has_grown=True) == extends
    assert followed({}, {}, status=admitted, has_grown=True) is None
    assert followed({}, {}, status=admitted, pod_set=in_a_rack) is None
    assert followed({}, extends, pod_set=in_a_rack) == {"batchyard.io/extends": None}
