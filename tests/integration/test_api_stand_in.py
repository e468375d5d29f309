"""What the simulation takes for granted of the API server, on its stand-in and the real one."""

import time
from types import SimpleNamespace

import pytest

from shared.api.kueue.workload import WORKLOAD
from shared.api.resources import POD, SECRET, SERVICE
from shared.api.volcano.job import JOB
from shared.kube.client import Kube
from shared.kube.errors import AlreadyExists, Conflict, NotFound
from tests.simulation.api import ApiServer
from tests.support.jobs import job, task
from tests.support.kubelet import exited
from tests.support.queues import workload

HOLD = {"metadata": {"finalizers": ["example.com/hold"]}}


@pytest.fixture(params=["stand-in", "real"])
def api(request, ns):
    kube = ns.kube if request.param == "real" else Kube(ApiServer(SimpleNamespace(now=time.time())))
    yield kube
    ns.clear(WORKLOAD)


def create(api, ns, resource, obj):
    return api.create(resource, obj | {"metadata": obj["metadata"] | {"namespace": ns.name}})


def create_pod(api, ns, **spec):
    manifest = {"metadata": {"name": "pod", "labels": {"ours": "yes"}}} | task(pod=spec)["template"]
    return create(api, ns, POD, manifest)


def version(obj):
    return obj["metadata"]["resourceVersion"]


def events_after(api, ns, resource, obj, count, labels=None):
    events = []
    for batch in api.watch(resource, version(obj), ns.name, labels=labels, seconds=30):
        events += [event for event in batch if event["type"] != "BOOKMARK"]
        if len(events) >= count:
            break
    return [(event["type"], event["object"]) for event in events]


def test_a_name_is_taken_once_and_its_successor_is_another_object(api, ns):
    first = create(api, ns, JOB, job())
    with pytest.raises(AlreadyExists):
        create(api, ns, JOB, job())
    assert api.delete(JOB, first)
    with pytest.raises(NotFound):
        api.replace_status(JOB, first, {})

    second = create(api, ns, JOB, job())

    assert not api.delete(JOB, first)
    with pytest.raises(Conflict):
        api.replace_status(JOB, first, {})
    assert api.list(JOB, ns.name) == [second]


def test_creation_drops_the_status_and_fills_in_the_defaults(api, ns):
    created = create(api, ns, WORKLOAD, workload("w", "q") | {"status": {"reclaimablePods": []}})

    assert "status" not in created
    assert created["spec"]["active"] is True
    assert create_pod(api, ns)["status"]["phase"] == "Pending"
    service = {"metadata": {"name": "s"}, "spec": {"clusterIP": "None", "ports": [{"port": 80}]}}
    assert create(api, ns, SERVICE, service)["spec"]["ports"][0]["targetPort"] == 80


@pytest.mark.parametrize("how", ["replace", "apply", "patch"])
def test_a_status_write_is_conditional_and_leaves_the_spec(api, ns, how):
    def write(obj, status):
        if how == "patch":
            changes = {"metadata": {"resourceVersion": version(obj)}, "status": status}
            return api.patch(JOB, obj, changes, "status")
        if how == "apply":
            return api.apply_status(JOB, obj, status, "test")
        return api.replace_status(JOB, obj, status)

    created = create(api, ns, JOB, job())
    written = write(created, {"running": 1})

    assert (written["status"], written["spec"]) == ({"running": 1}, created["spec"])
    assert written["metadata"]["generation"] == 1
    assert version(write(written, {"running": 1})) == version(written) != version(created)
    with pytest.raises(Conflict):
        write(created, {"running": 2})


def test_a_patch_merges_and_leaves_the_status(api, ns):
    created = create(api, ns, WORKLOAD, workload("w", "q", maximumExecutionTimeSeconds=1))
    spec = {"active": False, "maximumExecutionTimeSeconds": None}

    patched = api.patch(WORKLOAD, created, {"spec": spec, "status": {"reclaimablePods": []}})

    assert created["spec"].keys() - patched["spec"].keys() == {"maximumExecutionTimeSeconds"}
    assert patched["spec"]["active"] is False
    assert patched["metadata"]["generation"] == 2
    assert "status" not in patched


def test_a_finalizer_holds_a_deletion(api, ns):
    held = api.patch(JOB, create(api, ns, JOB, job()), HOLD)

    api.delete(JOB, held)
    api.patch(JOB, held, {"metadata": {"finalizers": []}})

    (first, marked), (last, _) = events_after(api, ns, JOB, held, 2)
    assert (first, last) == ("MODIFIED", "DELETED")
    assert marked["metadata"]["deletionTimestamp"]
    assert marked["metadata"]["generation"] == 2
    assert api.get(JOB, ns.name, "train") is None


def test_a_foreground_deletion_begins_with_a_finalizer(api, ns):
    created = create(api, ns, JOB, job())

    api.delete(JOB, created, propagation="Foreground")

    _, marked = events_after(api, ns, JOB, created, 1)[0]
    assert marked["metadata"]["finalizers"] == ["foregroundDeletion"]


@pytest.mark.parametrize(
    ("node", "ended", "grace"), [(None, False, 0), ("node", True, 0), ("node", False, 30)]
)
def test_only_a_live_pod_on_a_node_gets_grace(api, ns, node, ended, grace):
    pod = create_pod(api, ns, nodeName=node)
    pod = api.patch(POD, pod, {"status": exited(0)}, "status") if ended else pod

    api.delete(POD, pod)

    assert bool(api.get(POD, ns.name, "pod")) == bool(grace)
    api.delete(POD, pod, grace_seconds=0)
    events = events_after(api, ns, POD, pod, 3 if grace else 2)
    graces = [(type, obj["metadata"]["deletionGracePeriodSeconds"]) for type, obj in events]
    assert graces == [("MODIFIED", 30)] * bool(grace) + [("MODIFIED", 0), ("DELETED", 0)]


def test_a_list_can_leave_out_the_pods_that_have_ended(api, ns):
    pod, live = create_pod(api, ns), "status.phase!=Succeeded,status.phase!=Failed"
    assert api.list(POD, ns.name, fields=live)

    api.patch(POD, pod, {"status": exited(1)}, "status")

    assert api.list(POD, ns.name, fields=live) == []


def test_a_secret_that_is_written_as_text_is_read_in_base64(api, ns):
    secret = create(api, ns, SECRET, {"metadata": {"name": "s"}, "stringData": {"key": "text"}})

    assert (secret["data"], secret.get("stringData")) == ({"key": "dGV4dA=="}, None)


@pytest.mark.parametrize("selector", ["ours", "ours=yes", "ours in (so,yes)"])
def test_to_a_watch_a_lost_label_is_a_deletion(api, ns, selector):
    pod = create_pod(api, ns)

    bare = api.patch(POD, pod, {"metadata": {"labels": {"ours": None}}})
    assert api.list(POD, ns.name, labels=selector) == []
    api.patch(POD, pod, {"metadata": {"labels": {"ours": "yes"}}})

    (first, left), (second, _) = events_after(api, ns, POD, pod, 2, selector)
    assert (first, second) == ("DELETED", "ADDED")
    assert (left["metadata"]["labels"], version(left)) == ({"ours": "yes"}, version(bare))
