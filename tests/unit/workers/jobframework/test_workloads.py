from dataclasses import replace

import pytest

from shared.api.batch import BATCH_JOB
from shared.api.kueue.annotations import PART_ANNOTATION
from shared.api.kueue.common import IN_USE_FINALIZER
from shared.api.kueue.resource_flavor import ResourceFlavor
from shared.errors import Problem
from workers.jobframework.decide import (
    Action,
    admitted_pods,
    changes,
    next_workload,
    reclaimable,
)
from workers.jobframework.job_workload import JobWorkload, workload_name
from workers.jobframework.patches import workload_fields
from workers.jobframework.placement import place
from workers.jobframework.pod_ids import pod_ids
from workers.jobframework.request import Completion, QuotaRequest

REQUIRED = "kueue.x-k8s.io/podset-required-topology"


def template(cpu=1, name="app", **spec):
    container = {"name": name, "command": ["secret"], "resources": {"requests": {"cpu": cpu}}}
    return {"spec": {"containers": [container]} | spec}


def ids(count):
    return pod_ids({"w": count})


def request(count=2, held=0, **fields):
    wanted, held = ids(count), ids(held)
    return replace(QuotaRequest("q", {"w": template()}, wanted=wanted, held=held), **fields)


def workload(wanted, *conditions, part=0, admitted=None, deleting=False, of=None):
    obj = workload_fields(of or request(), ids(wanted) if isinstance(wanted, int) else wanted)
    obj["metadata"] |= {"name": f"part-{part}", "finalizers": [IN_USE_FINALIZER]}
    obj["metadata"]["annotations"][PART_ANNOTATION] = str(part)
    if deleting:
        obj["metadata"]["deletionTimestamp"] = "now"
    common = {"status": "True", "reason": "Why", "message": "so", "lastTransitionTime": "t"}
    obj["status"] = {"conditions": [common | {"type": each} for each in conditions]}
    if "Admitted" in conditions:
        assignments = [
            {"name": each["name"], "count": admitted or each["count"], "flavors": {"cpu": "spot"}}
            for each in obj["spec"]["podSets"]
        ]
        obj["status"]["admission"] = {"clusterQueue": "cq", "podSetAssignments": assignments}
    return JobWorkload.read(obj)


def actions(workloads, asked):
    return [(change.workload.part, change.action) for change in changes(workloads, asked)]


def test_tasks_of_one_shape_share_a_pod_set_that_holds_no_command():
    templates = {f"t{n}": template(name=f"c{n}") for n in range(64)} | {"big": template(8)}
    wanted = {(name, 0) for name in templates}

    spec = workload_fields(QuotaRequest("q", templates), wanted)["spec"]

    assert [(each["name"], each["count"]) for each in spec["podSets"]] == [("t0", 64), ("big", 1)]
    assert "secret" not in str(spec)


def test_a_task_that_requires_a_topology_shares_no_pod_set():
    required = {"metadata": {"annotations": {"kueue.x-k8s.io/podset-required-topology": "rack"}}}
    templates = {"any": template(), "near": template() | required, "also": template()}

    spec = workload_fields(QuotaRequest("q", templates), {(name, 0) for name in templates})["spec"]

    found = [(each["name"], each["count"], each.get("topologyRequest")) for each in spec["podSets"]]
    assert found == [("any", 2, None), ("near", 1, {"required": "rack"})]


@pytest.mark.parametrize(
    "edit",
    [
        {"min_count": 1},
        {"queue": "other"},
        {"volcano_queue": True},
        {"templates": {"w": template(2)}},
        {"templates": {"w": template() | {"metadata": {"annotations": {REQUIRED: "rack"}}}}},
    ],
)
def test_any_edit_reaches_a_waiting_workload(edit):
    assert actions([workload(2)], request(**edit)) == [(0, Action.UPDATE_SPEC)]
    assert actions([workload(2, of=request(**edit))], request(**edit)) == []


def test_more_shapes_than_a_workload_holds_is_said_and_not_asked_for():
    templates = {f"t{n}": template(n) for n in range(1, 20)}
    asked = QuotaRequest("q", templates, wanted={(name, 0) for name in templates})

    assert next_workload([], asked) is None
    assert "more than 18" in admitted_pods([], asked).waiting


@pytest.mark.parametrize(
    ("first", "count"),
    [
        (workload(2), 0),
        (workload(2, "Admitted"), 2),
        (workload(2, "Admitted", admitted=1), 1),
        (workload(2, "Admitted", "Evicted"), 0),
        (workload(2, "Admitted", "Finished"), 0),
        (workload(2, "Admitted", deleting=True), 0),
        (workload(2, "Admitted", of=request(queue="other")), 0),
        (workload(2, "Admitted", of=request(templates={"w": template(9)})), 0),
    ],
)
def test_only_a_live_admission_for_these_very_pods_admits_them(first, count):
    assert admitted_pods([first], request(grows=False)).pods == ids(count)


@pytest.mark.parametrize(
    ("first", "asked", "action"),
    [
        (workload(2, "Admitted", "Evicted"), request(), Action.CLEAR_ADMISSION),
        (workload(2, "Admitted"), request(0, completion=Completion(True, "")), Action.FINISH),
        (workload(2, "Admitted"), request(0), Action.DELETE),
        (workload(2, "Admitted", deleting=True), request(), Action.REMOVE_FINALIZER),
        (workload(2, "Admitted"), request(1), Action.SHRINK),
        (workload(2, "Admitted"), request(3, grows=False), Action.DELETE),
    ],
)
def test_quota_is_given_back_only_when_its_pods_are_gone(first, asked, action):
    assert actions([first], replace(asked, held={("w", 1)})) == []
    (change,) = changes([first], asked)
    assert change.action is action
    assert (("w", 1) in change.frees) == (action is not Action.DELETE)


def test_a_waiting_workload_follows_the_job():
    assert actions([workload(2)], request()) == []
    assert actions([workload(2)], request(5)) == [(0, Action.UPDATE_SPEC)]
    assert next_workload([workload(2)], request(5)) is None


def test_added_pods_ask_on_their_own_and_wait_without_stopping_the_rest():
    first, added = workload(2, "Admitted"), workload({("w", 2)}, part=1)

    assert next_workload([first], request(3)).pods == {("w", 2)}
    assert admitted_pods([first, added], request(3)).pods == ids(2)
    assert actions([first, added], request(4)) == [(1, Action.UPDATE_SPEC)]
    assert actions([first, added], request(2)) == [(1, Action.DELETE)]


def test_an_evicted_gang_queues_again_as_one():
    evicted, added = workload(2, "Admitted", "Evicted"), workload({("w", 2)}, "Admitted", part=1)

    assert admitted_pods([evicted, added], request(3)).pods == set()
    assert actions([evicted, added], request(3)) == [(1, Action.DELETE)]
    assert actions([evicted], request(3)) == [(0, Action.CLEAR_ADMISSION)]


def test_pods_that_are_no_longer_covered_are_reported_as_reclaimable():
    shrunk = replace(workload(3, "Admitted", admitted=2), pods_by_set={"w": ids(1)})

    assert reclaimable(shrunk) == {"w": 2}
    assert actions([shrunk], request(1)) == [(0, Action.UPDATE_STATUS)]


def test_a_pod_gets_its_flavors_selector_and_tolerations():
    spec = {"nodeLabels": {"pool": "spot"}, "tolerations": [{"key": "spot", "operator": "Exists"}]}
    flavors = {"spot": ResourceFlavor.read({"metadata": {"name": "spot"}, "spec": spec})}
    model = workload(1, "Admitted").model

    placed = place(template(nodeSelector={"zone": "a"}), model, "w", flavors)

    assert placed["spec"]["nodeSelector"] == {"zone": "a", "pool": "spot"}
    assert placed["spec"]["tolerations"] == spec["tolerations"]
    assert placed["metadata"]["labels"]["kueue.x-k8s.io/cluster-queue-name"] == "cq"
    with pytest.raises(Problem, match="needs pool=spot"):
        place(template(nodeSelector={"pool": "own"}), model, "w", flavors)


def test_a_workload_has_the_name_that_kueue_would_give_it():
    # printf 'Job\nbatch\ntrain\nuid' | sha1sum
    assert workload_name(BATCH_JOB, "train", "uid") == "job-train-68e82"
    assert workload_name(BATCH_JOB, "train", "uid", 1) != "job-train-68e82"
