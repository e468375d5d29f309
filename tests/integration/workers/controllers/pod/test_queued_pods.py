"""Pods, pod groups and the serving kinds under quota, with Kubernetes' own controllers."""

import json
from contextlib import suppress

import pytest

from batchyard.install.policies import mutating_policy_version
from shared.api.admission_policy import policy_resources
from shared.api.batch import BATCH_JOB
from shared.api.kueue.common import PREBUILT_NAME, QUEUE_LABEL
from shared.api.kueue.local_queue import LOCAL_QUEUE
from shared.api.kueue.priority_class import WORKLOAD_PRIORITY_CLASS
from shared.api.kueue.resource_flavor import RESOURCE_FLAVOR
from shared.api.kueue.topology import TOPOLOGY
from shared.api.kueue.topology_annotations import POD_SET_REQUIRED
from shared.api.kueue.workload import WORKLOAD
from shared.api.objects import controller_reference
from shared.api.pods.metadata import (
    CHARGE_ANNOTATION,
    CREATED_BY_ANNOTATION,
    GROUP_NAME,
    GROUP_WORKLOAD_ANNOTATION,
    INDEX_LABEL,
    KUEUES_FINALIZER,
    ROLE_HASH_ANNOTATION,
    Charge,
    is_gated,
)
from shared.api.pods.serving import (
    DEPLOYMENT,
    LEADER_WORKER_SET,
    LWS_GROUP_INDEX_LABEL,
    LWS_NAME_LABEL,
    LWS_WORKER_INDEX_LABEL,
    REPLICA_SET,
    STATEFUL_SET,
    queues_its_pods,
)
from shared.api.resources import CRD, POD, ROLE, ROLE_BINDING, SERVICE_ACCOUNT
from shared.api.volcano.job import JOB
from shared.kube.client import Kube
from shared.kube.errors import ApiError
from tests.support import authors, chart, described, queues
from tests.support.crds import delete_crd
from tests.support.jobs import cpus
from tests.support.kubelet import exited, ready
from tests.support.placement import HOST, topology
from tests.support.queued_pods import (
    PRIORITY_LABEL,
    member,
    pod,
    serving,
    wait_for_gates,
    wait_for_usage,
    workloads,
)
from tests.support.racks import BLOCK, POOL, RACK, Racks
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
    """May do anything to pods and StatefulSets, and nothing to Workloads."""
    ns.create(SERVICE_ACCOUNT, {"metadata": {"name": "editor"}})
    resources = ["pods", "pods/resize", "statefulsets"]
    rule = {"apiGroups": ["", "apps"], "resources": resources, "verbs": ["*"]}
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


@pytest.mark.parametrize("size", [1, 2])
def test_pods_run_to_their_end_on_a_prebuilt_workload(ns, team, size):
    team.open(cpu=2)
    team.submit("booked", queues.pod_set({"cpu": 1}, size))
    labels = {PREBUILT_NAME: "booked"}
    for name in "ab"[:size]:
        ns.create(POD, member(name, size, labels=labels) if size > 1 else pod(name, labels=labels))

    make_ready(ns, *wait_for_gates(ns, started=size, gated=0))

    team.wait_for("booked", PodsReady="Started")
    for each in ns.pods().values():
        ns.set_pod_status(each, exited(0))
    team.wait_for("booked", Finished="Succeeded")


def test_a_group_starts_in_one_rack_in_the_order_of_its_ranks(ns, team, request):
    levels = ns.kube.create(TOPOLOGY, topology(BLOCK, RACK, HOST, name=ns.name))
    request.addfinalizer(lambda: ns.kube.delete(TOPOLOGY, levels))
    flavor = queues.flavor(ns.name, nodeLabels={POOL: ns.name}, topologyName=ns.name)
    ns.kube.create(RESOURCE_FLAVOR, flavor)
    ns.create(LOCAL_QUEUE, queues.local_queue("main", ns.name))
    team.open(cpu=100)
    with Racks(ns.kube, ns.name) as racks:
        racks.add("b-r1-0", "b-r2-0", "b-r2-1", cpu=8)
        for name, rank in (("a", "1"), ("b", "0")):
            marks = {"labels": {INDEX_LABEL: rank}, "annotations": {POD_SET_REQUIRED: RACK}}
            ns.create(POD, member(name, 2, 8, **marks))

        pods = wait_for_gates(ns, started=2, gated=0)

        assert [pods[name]["spec"]["nodeSelector"][HOST] for name in "ba"] == ["b-r2-0", "b-r2-1"]
        assert not any("schedulingGates" in each["spec"] for each in pods.values())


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
    in_between = serving(STATEFUL_SET, 1)
    with pytest.raises(ApiError, match="only that owner's controller can name it"):
        editor.create(STATEFUL_SET, in_between | {"metadata": in_between["metadata"] | metadata})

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


def test_each_group_of_a_leader_worker_set_is_admitted_whole(ns, team):
    """The test plays the operator."""
    crd = ns.kube.create(CRD, described.crd_of(LEADER_WORKER_SET))
    templates = {"leaderTemplate": {"spec": cpus(1)}, "workerTemplate": {"spec": cpus(2)}}
    spec = {"replicas": 2, "leaderWorkerTemplate": templates | {"size": 2}}
    manifest = LEADER_WORKER_SET.manifest(
        {"name": "llm", "labels": {QUEUE_LABEL: "main"}}, spec=spec
    )

    def created():
        with suppress(ApiError):  # The server needs a moment to learn of a new kind.
            return ns.create(LEADER_WORKER_SET, manifest)

    def make_pod(group, index):
        template = marked["workerTemplate" if index else "leaderTemplate"]
        place = {LWS_GROUP_INDEX_LABEL: str(group), LWS_WORKER_INDEX_LABEL: str(index)}
        labels = template["metadata"]["labels"] | place | {LWS_NAME_LABEL: "llm"}
        metadata = template["metadata"] | {"name": f"llm-{group}-{index}", "labels": labels}
        ns.create(POD, template | {"metadata": metadata})

    try:
        marked = eventually(created)["spec"]["leaderWorkerTemplate"]
        team.open(cpu=5)
        make_pod(0, 0)
        wait_for_usage(team, 3)
        make_pod(1, 0)
        make_pod(0, 1)

        wait_for_gates(ns, started=["llm-0-0", "llm-0-1"], gated=["llm-1-0"])
        wait_for_usage(team, 3, pending=1)
        assert len(workloads(ns)) == 2
    finally:
        delete_crd(ns.kube, crd["metadata"]["name"])
    ns.clear(POD)
    eventually(lambda: not workloads(ns))


@pytest.fixture
def without_mutating_policies(ns):
    resource = policy_resources(mutating_policy_version(ns.kube), "Mutating")[1]

    def gates():
        path, query = POD.path(ns.name), {"dryRun": "All"}
        return is_gated(ns.kube.transport.request("POST", path, pod("trial"), query=query))

    bindings = ns.kube.list(resource)
    for each in bindings:
        ns.kube.delete(resource, each)
    try:
        eventually(lambda: not gates())
        yield
    finally:
        for each in bindings:
            metadata = {field: each["metadata"][field] for field in ("name", "labels")}
            ns.kube.apply(resource, resource.manifest(metadata, spec=each["spec"]))
        eventually(gates)


@pytest.mark.usefixtures("without_mutating_policies")
def test_without_mutating_policies_pods_are_warned_of_and_charged_as_they_stand(ns, team, kubectl):
    team.open(cpu=1)
    for manifest in (pod("alone"), serving(DEPLOYMENT, 1)):
        assert "charged as" in kubectl("apply", "-f", "-", stdin=json.dumps(manifest)).stderr
    wait_for_usage(team, 2)
    eventually(lambda: queues_its_pods(DEPLOYMENT, ns.get(DEPLOYMENT, "web")))
    eventually(lambda: "paused" not in ns.get(DEPLOYMENT, "web")["spec"])

    kubectl("scale", "deployment/web", "--replicas=2")

    wait_for_gates(ns, started=2, gated=1)
    wait_for_usage(team, 2, pending=1)


@pytest.mark.usefixtures("without_mutating_policies")
def test_a_group_that_kueue_started_runs_on_and_loses_kueues_finalizer(ns, team):
    team.open(cpu=2)
    theirs = queues.workload("ring", "main", queues.pod_set({"cpu": 1}, 2, "0a1b2c3d"))
    theirs["metadata"]["annotations"] = {GROUP_WORKLOAD_ANNOTATION: "true"}
    uid = ns.create(WORKLOAD, theirs)["metadata"]["uid"]
    wait_for_usage(team, 2)

    for name in ("a", "b"):
        role, held = {ROLE_HASH_ANNOTATION: "0a1b2c3d"}, {"finalizers": [KUEUES_FINALIZER]}
        ns.create(POD, member(name, 2, annotations=role, metadata=held))

    eventually(lambda: sum(Charge.of(each) is not None for each in ns.pods().values()) == 2)
    assert {Charge.of(each).workload_uid for each in ns.pods().values()} == {uid}
    wait_for_usage(team, 2)
    for each in ns.pods().values():
        assert not each["metadata"].keys() & {"finalizers", "deletionTimestamp"}
        ns.set_pod_status(each, exited(0))
    wait_for_usage(team, 0)
