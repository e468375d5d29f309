"""Pods, pod groups and the serving kinds under quota, with Kubernetes' own controllers."""

import pytest

from shared.api.batch import BATCH_JOB
from shared.api.kueue.common import QUEUE_LABEL
from shared.api.kueue.local_queue import LOCAL_QUEUE
from shared.api.kueue.priority_class import WORKLOAD_PRIORITY_CLASS
from shared.api.kueue.resource_flavor import RESOURCE_FLAVOR
from shared.api.kueue.workload import WORKLOAD
from shared.api.objects import controller_reference
from shared.api.pods.metadata import (
    CHARGE_ANNOTATION,
    CREATED_BY_ANNOTATION,
    GROUP_NAME,
    Charge,
    is_gated,
)
from shared.api.pods.serving import DEPLOYMENT, REPLICA_SET, STATEFUL_SET, queues_its_pods
from shared.api.resources import POD, ROLE, ROLE_BINDING, SERVICE_ACCOUNT
from shared.api.volcano.job import JOB
from shared.kube.client import Kube
from shared.kube.errors import ApiError
from tests.support import authors, chart, queues
from tests.support.kubelet import exited, ready
from tests.support.queued_pods import (
    PRIORITY_LABEL,
    member,
    pod,
    serving,
    wait_for_gates,
    wait_for_usage,
    workloads,
)
from tests.support.redis_scan import mentions
from tests.support.team import Team
from tests.support.upstream import upstream_file
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("running")

HELD = {"finalizers": ["example.com/still-stopping"]}


@pytest.fixture
def team(ns):
    with Team(ns) as team:
        yield team
        for resource in (BATCH_JOB, JOB, DEPLOYMENT, STATEFUL_SET):
            options = {"propagationPolicy": "Background"}
            ns.kube.transport.request("DELETE", resource.path(ns.name), options)
        ns.clear(POD)


@pytest.fixture
def urgent(ns):
    made = ns.kube.create(WORKLOAD_PRIORITY_CLASS, queues.priority_class(ns.name, 100))
    yield {PRIORITY_LABEL: ns.name}
    ns.kube.delete(WORKLOAD_PRIORITY_CLASS, made)


@pytest.fixture
def editor(plane, ns):
    """May do anything to pods, and nothing to Workloads."""
    ns.create(SERVICE_ACCOUNT, {"metadata": {"name": "editor"}})
    rule = {"apiGroups": [""], "resources": ["pods", "pods/resize"], "verbs": ["*"]}
    ns.create(ROLE, {"metadata": {"name": "editor"}, "rules": [rule]})
    binding = {
        "metadata": {"name": "editor"},
        "roleRef": {"kind": "Role", "name": "editor"},
        "subjects": [{"kind": "ServiceAccount", "name": "editor", "namespace": ns.name}],
    }
    ns.create(ROLE_BINDING, binding)
    kube = Kube.connect(str(chart.kubeconfig_of(plane, ns.name, "editor")))
    review = {
        "spec": {"resourceAttributes": {"verb": "get", "resource": "pods", "namespace": ns.name}}
    }
    path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
    eventually(lambda: kube.transport.request("POST", path, review)["status"]["allowed"])
    return kube


def make_ready(ns, *names):
    for name in names:
        found = ns.wait_for_pod(name)
        ns.set_pod_status(found, ready(found, "10.244.0.2"))


def test_kueues_samples_are_queued_unchanged(ns, team, kubectl):
    ns.create(LOCAL_QUEUE, queues.local_queue("user-queue", team.name))
    for name in ("kueue-pod", "kueue-pod-group", "sample-deployment", "sample-statefulset"):
        created = kubectl("create", "-f", upstream_file(f"manifests/kueue-kinds/{name}.yaml"))
        assert not created.stderr, created.stderr

    wait_for_gates(ns, started=0, gated=1 + 2 + 3 + 1)
    eventually(lambda: len(workloads(ns)) == 1 + 1 + 3 + 1)
    team.open(cpu=10)

    wait_for_gates(ns, started=7, gated=0)
    wait_for_usage(team, "9600m")
    assert [each["count"] for each in workloads(ns)["sample-group"]["spec"]["podSets"]] == [2]
    assert not ns.events("UnsupportedField")


def test_a_pod_waits_its_turn_gets_its_flavor_and_leaves_nothing(ns, team, redis_client):
    team.open(cpu=1)
    flavor = ns.kube.get(RESOURCE_FLAVOR, None, team.name)
    spec = {"nodeLabels": {"pool": "spot"}, "tolerations": [{"key": "spot", "operator": "Exists"}]}
    ns.kube.patch(RESOURCE_FLAVOR, flavor, {"spec": spec})
    ns.create(POD, pod("first", schedulingGates=[{"name": "example.com/own"}]))
    first = wait_for_gates(ns, started=["first"], gated=[])["first"]
    ns.create(POD, pod("second"))
    unlabelled = ns.create(POD, pod("free", queue=None))

    wait_for_usage(team, 1, pending=1)
    assert first["spec"]["nodeSelector"] == {"pool": "spot"}
    assert spec["tolerations"][0] in first["spec"]["tolerations"]
    assert first["spec"]["schedulingGates"] == [{"name": "example.com/own"}]
    assert "finalizers" not in first["metadata"]
    assert not unlabelled["metadata"].keys() & {"labels", "annotations"}
    assert "schedulingGates" not in unlabelled["spec"]

    ns.set_pod_status(first, exited(1))
    wait_for_gates(ns, started=["free", "second"], gated=[])
    (finished,) = (w for w in workloads(ns).values() if queues.is_true(w, "Finished"))
    assert queues.condition(finished, "Finished")["reason"] == "Failed"
    eventually(lambda: len(ns.events("Queued")) == len(ns.events("Started")) == 2)

    ns.clear(POD)
    eventually(lambda: not workloads(ns))
    eventually(lambda: not mentions(redis_client, f"pods/{ns.name}"))


def test_a_preempted_pod_is_deleted_and_holds_its_quota_until_it_is_gone(ns, team, urgent):
    team.open(cpu=1, preemption={"withinClusterQueue": "LowerPriority"})
    routine = ns.create(POD, pod("routine", metadata=HELD))
    wait_for_gates(ns, started=["routine"], gated=[])

    ns.create(POD, pod("urgent", labels=urgent))

    (message,) = eventually(lambda: ns.events("Stopped"))
    assert "Preempted" in message
    stopping = wait_for_gates(ns, started=["routine"], gated=["urgent"])["routine"]
    reason = queues.condition(stopping, "TerminationTarget")["reason"]
    assert reason == "WorkloadEvictedDueToPreempted"
    assert queues.condition(stopping, "PodScheduled")
    ns.kube.patch(POD, routine, {"metadata": {"finalizers": None}})
    wait_for_gates(ns, started=["urgent"], gated=[])


def test_a_group_starts_whole_replaces_a_pod_and_can_run_again(ns, team):
    team.open(cpu=4)
    ns.create(POD, member("leader", 3, cpu=2))
    ns.create(POD, member("a", 3))
    eventually(lambda: ns.events("WaitingForPods"))
    assert not workloads(ns)
    ns.create(POD, member("b", 3))
    pods = wait_for_gates(ns, started=3, gated=0)

    ns.create(POD, member("extra", 3))
    eventually(lambda: ns.events("ExcessPodDeleted"))
    ns.set_pod_status(pods["a"], exited(1))
    ns.set_pod_status(pods["leader"], exited(0))
    wait_for_usage(team, 2)
    ns.kube.delete(POD, pods["leader"])
    ns.create(POD, member("a2", 3))
    for each in wait_for_gates(ns, started=["a2", "b"], gated=[]).values():
        ns.set_pod_status(each, exited(0))
    team.wait_for("ring", Finished="Succeeded")

    for name in ("c", "d"):
        ns.create(POD, member(name, 2))
    wait_for_gates(ns, started=["c", "d"], gated=[])
    wait_for_usage(team, 2)
    ns.clear(POD)
    eventually(lambda: not workloads(ns))


def test_a_deployment_runs_in_part_and_scales_freely(ns, team, kubectl):
    team.open(cpu=2)
    ns.create(DEPLOYMENT, serving(DEPLOYMENT, 3))
    wait_for_gates(ns, started=2, gated=1)

    kubectl("scale", "deployment/web", "--replicas=1")

    wait_for_gates(ns, started=1, gated=0)
    wait_for_usage(team, 1)


def test_a_stateful_set_is_admitted_whole_scales_and_comes_back_after_an_eviction(
    ns, team, kubectl, cli
):
    team.open(cpu=3)
    ns.create(STATEFUL_SET, serving(STATEFUL_SET, 2))
    wait_for_gates(ns, started=["web-0"], gated=[])
    wait_for_usage(team, 2)
    make_ready(ns, "web-0")
    wait_for_gates(ns, started=2, gated=0)
    make_ready(ns, "web-1")

    kubectl("scale", "statefulset/web", "--replicas=4")
    wait_for_gates(ns, started=2, gated=["web-2"])
    wait_for_usage(team, 2, pending=1)
    kubectl("scale", "statefulset/web", "--replicas=3")
    wait_for_gates(ns, started=3, gated=0)

    assert cli("suspend", "statefulset/web").code == 0
    wait_for_usage(team, 0)
    assert is_gated(ns.wait_for_pod("web-0"))
    assert all(map(is_gated, ns.pods().values()))
    assert cli("resume", "statefulset/web").code == 0
    wait_for_usage(team, 3)
    eventually(lambda: not any(map(is_gated, ns.pods().values())))

    kubectl("scale", "statefulset/web", "--replicas=0")
    eventually(lambda: ns.get(STATEFUL_SET, "web")["status"]["observedGeneration"] == 4)
    ns.clear(POD)  # Kubernetes does not remove a pod while an earlier one is not ready.
    eventually(lambda: not workloads(ns))


def test_what_runs_already_is_charged_as_it_stands_and_no_pod_is_replaced(ns, team, kubectl):
    team.open(cpu=1)
    ns.create(POD, pod("alone", queue=None))
    ns.create(DEPLOYMENT, serving(DEPLOYMENT, 2, queue=None))
    parallel = {"podManagementPolicy": "Parallel", "queue": None}
    ns.create(STATEFUL_SET, serving(STATEFUL_SET, 2, "db", **parallel))
    before = {each["metadata"]["uid"] for each in ns.wait_for_pods(5).values()}

    kubectl("label", "pod/alone", "deployment/web", "statefulset/db", f"{QUEUE_LABEL}=main")

    wait_for_usage(team, 5)
    eventually(lambda: queues_its_pods(DEPLOYMENT, ns.get(DEPLOYMENT, "web")))
    eventually(lambda: "paused" not in ns.get(DEPLOYMENT, "web")["spec"])
    kubectl("scale", "deployment/web", "--replicas=3")
    pods = wait_for_gates(ns, started=5, gated=1)
    assert {each["metadata"]["uid"] for each in pods.values() if not is_gated(each)} == before
    assert len(ns.kube.list(REPLICA_SET, ns.name)) == 1

    for name, workload in workloads(ns).items():
        if name.startswith("statefulset-"):
            ns.kube.patch(WORKLOAD, workload, {"spec": {"active": False}})
    wait_for_gates(ns, started=3, gated=3)
    wait_for_usage(team, 3, pending=1)


@pytest.mark.parametrize("resource", [JOB, BATCH_JOB], ids=["volcano", "batch"])
def test_a_jobs_labelled_pods_are_charged_once_and_a_forged_owner_buys_nothing(
    ns, team, editor, resource
):
    team.open(cpu=2)
    manifest = authors.queued(resource)
    template = (manifest["spec"].get("tasks") or [manifest["spec"]])[0]["template"]
    template["metadata"]["labels"] = {QUEUE_LABEL: "main"}
    uid = ns.create(resource, manifest)["metadata"]["uid"]
    pods = wait_for_gates(ns, started=2, gated=0)
    assert {Charge.of(each).parent for each in pods.values()} == {"Job/train"}

    owner = controller_reference(resource, "train", uid) | {"blockOwnerDeletion": False}
    copied = next(iter(pods.values()))["metadata"]["annotations"]
    assert copied[CREATED_BY_ANNOTATION] == uid
    metadata = {"namespace": ns.name, "ownerReferences": [owner]}
    forged = pod("forged", annotations=copied, metadata=metadata)
    assert is_gated(editor.create(POD, forged))

    wait_for_usage(team, 2, pending=1)
    assert is_gated(ns.get(POD, "forged"))


def test_only_batchyard_lets_a_pod_out_of_its_quota(ns, team, editor):
    team.open(cpu=1)
    ns.create(POD, pod("started"))
    started = wait_for_gates(ns, started=1, gated=0)["started"]
    waiting = ns.create(POD, pod("waiting"))

    def resize(cpu):
        containers = started["spec"]["containers"]
        return {"spec": {"containers": [containers[0] | {"resources": {"requests": {"cpu": cpu}}}]}}

    for target, changes, subresource, complaint in [
        (waiting, {"spec": {"schedulingGates": None}}, "", "is lifted when the pod is admitted"),
        (waiting, {"metadata": {"labels": {QUEUE_LABEL: None}}}, "", "cannot be removed"),
        (
            waiting,
            {"metadata": {"annotations": {CREATED_BY_ANNOTATION: "x"}}},
            "",
            "only batchyard",
        ),
        (started, {"metadata": {"labels": {QUEUE_LABEL: None}}}, "", "cannot be removed"),
        (started, {"metadata": {"labels": {QUEUE_LABEL: "other"}}}, "", "only while the pod waits"),
        (started, {"metadata": {"annotations": {CHARGE_ANNOTATION: None}}}, "", "only batchyard"),
        (started, resize("1001m"), "resize", "cannot grow"),
    ]:
        with pytest.raises(ApiError, match=complaint):
            editor.patch(POD, target, changes, subresource)
    for manifest, complaint in [
        (pod("p", labels={GROUP_NAME: "ring"}), "needs both"),
        (member("p", "two"), "from 1 to 10000"),
        (member("p", 10_001), "from 1 to 10000"),
        (pod("p", nodeName="node"), "nodeName"),
    ]:
        with pytest.raises(ApiError, match=complaint):
            ns.create(POD, manifest)

    editor.patch(POD, started, resize("500m"), "resize")
    editor.patch(POD, started, {"metadata": {"labels": {GROUP_NAME: "elsewhere", "app": "web"}}})
    editor.patch(POD, waiting, {"metadata": {"labels": {QUEUE_LABEL: "other"}}})
    eventually(
        lambda: sorted(w["spec"]["queueName"] for w in workloads(ns).values()) == ["main", "other"]
    )
    wait_for_usage(team, 1)
