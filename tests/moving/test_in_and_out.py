"""One cluster's story, in order: other operators, a take-over, GitOps, and an uninstall."""

import json
import shlex
import subprocess
import time
from functools import partial

import pytest
import yaml

from batchyard.install import uninstall
from batchyard.install.apply import install
from batchyard.install.other_operators import API_SERVICE, DEPLOYMENT, WEBHOOK_CONFIGURATIONS
from batchyard.install.policies import mutating_policy_version, policies
from batchyard.install.take_over import take_over
from batchyard.local.control_plane import ControlPlane
from shared.api.batch import BATCH_JOB
from shared.api.catalog import DEFINITIONS
from shared.api.kueue import cluster_queue
from shared.api.kueue.cluster_queue import CLUSTER_QUEUE, ClusterQueue
from shared.api.kueue.common import IN_USE_FINALIZER, QUEUE_LABEL
from shared.api.kueue.resource_flavor import RESOURCE_FLAVOR
from shared.api.kueue.topology_annotations import POD_SET_LABEL, TOPOLOGY_GATE
from shared.api.kueue.workload import WORKLOAD
from shared.api.pods.metadata import ADMISSION_GATE, is_gated
from shared.api.pods.serving import STATEFUL_SET
from shared.api.ray import cluster as ray_cluster
from shared.api.ray.cluster import RAY_CLUSTER
from shared.api.ray.job import FINALIZER, RAY_JOB
from shared.api.resources import CRD, LEASE, POD, Resource
from shared.api.scope import Scope
from shared.api.volcano.job import JOB
from shared.errors import Problem
from shared.kube.client import Kube
from shared.kube.crds import require_our_crd
from shared.kube.errors import ApiError
from tests.support import jobs, queued_pods, queues, ray
from tests.support.cli import Cli
from tests.support.deployment import Deployment
from tests.support.namespace import Namespace
from tests.support.predecessors import STOPPED, put_their_crd, webhook
from tests.support.waiting import eventually

MUTATING, VALIDATING = WEBHOOK_CONFIGURATIONS


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("plane")) as plane:
        yield plane


@pytest.fixture(scope="module")
def kube(plane):
    return Kube.connect(str(plane.kubeconfig))


@pytest.fixture(scope="module")
def ns(kube):
    return Namespace(kube)


@pytest.fixture
def cli(plane, tmp_path):
    with Cli(tmp_path, KUBECONFIG=plane.kubeconfig) as cli:
        yield cli


@pytest.fixture
def kubectl(plane):
    def run(*arguments, stdin=None):
        command = [plane.kubectl, "--kubeconfig", plane.kubeconfig, *arguments]
        done = subprocess.run(command, input=stdin, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    return run


def create_as(kube, resource, version, obj):
    served = Resource(
        f"{resource.group}/{version}", resource.kind, resource.plural, resource.namespaced
    )

    def created():
        try:
            return kube.create(served, obj | {"apiVersion": served.api_version})
        except ApiError as error:  # The kind is served a moment after its CRD.
            raise AssertionError(str(error)) from None

    return eventually(created)


def names(kube, *resources):
    return {each["metadata"]["name"] for resource in resources for each in kube.list(resource)}


@pytest.fixture(scope="module")
def others(kube, ns):
    """Kueue and KubeRay, each with an object from before its storage version changed."""
    old_queue = queues.cluster_queue("old", cpu=1, cohort="research")
    old_cluster = ray.ray_cluster() | {"metadata": {"name": "old", "namespace": ns.name}}
    put_their_crd(kube, cluster_queue.DEFINITION, ["v1beta1"], "v1beta1")
    put_their_crd(kube, ray_cluster.DEFINITION, ["v1alpha1"], "v1alpha1")
    created = [
        create_as(kube, CLUSTER_QUEUE, "v1beta1", old_queue),
        create_as(kube, RAY_CLUSTER, "v1alpha1", old_cluster),
    ]
    hook = {"conversionReviewVersions": ["v1"], "clientConfig": STOPPED}
    conversion = {"strategy": "Webhook", "webhook": hook}
    both = ["v1beta1", "v1beta2"]
    put_their_crd(kube, cluster_queue.DEFINITION, both, "v1beta2", conversion=conversion)
    webhook(
        kube,
        MUTATING,
        "kueue-mutating-webhook-configuration",
        "mjob.kb.io",
        "batch",
        "jobs",
        STOPPED,
    )
    elsewhere = {"service": {"namespace": "policy", "name": "policy"}}
    webhook(
        kube, VALIDATING, "rules-for-kueue", "v.example.com", "example.com", "things", elsewhere
    )
    group = "visibility.kueue.x-k8s.io"
    spec = {"group": group, "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1}
    kube.create(API_SERVICE, {"metadata": {"name": f"v1.{group}"}, "spec": spec | STOPPED})
    return created


def refusal(kube, tmp_path):
    before = kube.list(CRD), names(kube, MUTATING)
    with pytest.raises(Problem, match="nothing was changed") as raised:
        take_over(kube, Scope(), tmp_path / "saved.yaml", print)
    assert [crd["spec"] for crd in kube.list(CRD)] == [crd["spec"] for crd in before[0]]
    assert names(kube, MUTATING) == before[1]
    return str(raised.value)


@pytest.mark.usefixtures("others")
def test_an_operator_that_runs_is_not_taken_over(kube, ns, tmp_path):
    with pytest.raises(Problem, match=r"stop KubeRay and run .*--take-over.* adding rayclusters"):
        install(kube)

    template = jobs.task(pod={"restartPolicy": "Always"})["template"]
    template["spec"]["containers"][0]["image"] = "example.com:5000/kueue/kueue:v0.19.0"
    labels = {"app": "x"}
    spec = {
        "selector": {"matchLabels": labels},
        "template": template | {"metadata": {"labels": labels}},
    }
    deployment = ns.create(DEPLOYMENT, {"metadata": {"name": "manager"}, "spec": spec})
    assert "scale deployment manager --replicas=0" in refusal(kube, tmp_path)
    kube.patch(DEPLOYMENT, deployment, {"spec": {"replicas": 0}})

    now = time.strftime("%Y-%m-%dT%H:%M:%S.000000Z", time.gmtime())
    spec = {"holderIdentity": "a", "leaseDurationSeconds": 600, "renewTime": now}
    lease = ns.create(LEASE, {"metadata": {"name": "ray-operator-leader"}, "spec": spec})
    assert "KubeRay is still running" in refusal(kube, tmp_path)
    kube.patch(LEASE, lease, {"spec": {"renewTime": "2020-01-01T00:00:00.000000Z"}})


@pytest.mark.usefixtures("others")
def test_what_would_be_lost_or_misread_is_refused(kube, ns, tmp_path):
    assert "rayclusters.ray.io is stored as v1alpha1" in refusal(kube, tmp_path)

    both = ["v1alpha1", "v1"]
    conversion = kube.get(CRD, None, CLUSTER_QUEUE.name)["spec"]["conversion"]
    put_their_crd(kube, ray_cluster.DEFINITION, both, "v1", conversion=conversion)
    assert "kubectl get rayclusters.ray.io -A -o json | kubectl replace" in refusal(kube, tmp_path)

    put_their_crd(kube, ray_cluster.DEFINITION, both, "v1", conversion={"strategy": "None"})
    newer = ray.ray_cluster(ray.group(novelty=1)) | {
        "metadata": {"name": "newer", "namespace": ns.name}
    }
    newer = create_as(kube, RAY_CLUSTER, "v1", newer)
    assert "newer sets spec.workerGroupSpecs.novelty" in refusal(kube, tmp_path)
    kube.delete(RAY_CLUSTER, newer)


def test_an_interrupted_take_over_is_finished_by_the_next(kube, ns, others, cli, kubectl, tmp_path):
    def interrupt(line):
        if line == "rayclusters.ray.io is taken over":
            raise KeyboardInterrupt

    theirs = {crd["metadata"]["name"]: crd["spec"] for crd in kube.list(CRD)}
    first = tmp_path / "first.yaml"
    with pytest.raises(KeyboardInterrupt):
        take_over(kube, Scope(), first, interrupt)
    saved = first.read_text()
    assert "File exists" in cli("install", "--take-over", "--save-to", first).err

    run = cli("install", "--take-over")

    assert run.code == 0, run.err
    (second,) = tmp_path.glob("batchyard-replaced-*.yaml")
    assert second.name in run.out
    assert first.read_text() == saved
    assert {path.stat().st_mode & 0o777 for path in (first, second)} == {0o600}
    assert names(kube, MUTATING, VALIDATING) == {"rules-for-kueue"}
    assert not any("visibility" in name for name in names(kube, API_SERVICE))
    for definition in DEFINITIONS:
        require_our_crd(kube, definition.resource)
    now = [kube.get(CLUSTER_QUEUE, None, "old"), ns.get(RAY_CLUSTER, "old")]
    assert [each["metadata"]["uid"] for each in now] == [each["metadata"]["uid"] for each in others]
    assert ClusterQueue.read(now[0]).spec.cohort == "research"

    kubectl("apply", "--server-side", "--force-conflicts", "-f", first)
    assert {name: kube.get(CRD, None, name)["spec"] for name in theirs} == theirs
    assert names(kube, MUTATING) == {"kueue-mutating-webhook-configuration"}
    with pytest.raises(Problem, match="installed by something else"):
        install(kube)
    install(kube, save_to=tmp_path / "third.yaml")


def installed(kube):
    kinds = [resource for resource, _ in policies(mutating_policy_version(kube), Scope())]
    found = (each for resource in (CRD, *kinds) for each in kube.list(resource))
    return [(o["metadata"]["name"], o["metadata"]["labels"], o["spec"]) for o in found]


def test_uninstall_waits_for_batchyard_to_stop_and_keeps_jobs(
    plane, kube, ns, cli, tmp_path, monkeypatch
):
    flavor = kube.create(RESOURCE_FLAVOR, queues.flavor())
    with Deployment(plane.kubeconfig, plane.redis_url, tmp_path) as deployment:
        deployment.start("watch")
        deployment.start("worker", "-c", "1", "-Q", "batchyard.quota")
        eventually(lambda: "finalizers" in kube.get(RESOURCE_FLAVOR, None, "default")["metadata"])
        before = installed(kube)
        monkeypatch.setattr(uninstall, "_ANSWER_SECONDS", 60)
        with pytest.raises(Problem, match="still running, so nothing was changed"):
            uninstall.uninstall(kube, print)
        assert installed(kube) == before
    kube.delete(RESOURCE_FLAVOR, flavor)
    held = {"name": "held", "finalizers": [FINALIZER, "example.com/theirs"]}
    ray_job = ns.create(RAY_JOB, ray.ray_job() | {"metadata": held})
    held = {"name": "held", "finalizers": [IN_USE_FINALIZER]}
    ns.create(WORKLOAD, queues.workload("held", "q") | {"metadata": held})
    ns.create(JOB, jobs.job())
    queued = {"name": "queued", "labels": {QUEUE_LABEL: "q"}}
    ns.create(BATCH_JOB, {"metadata": queued, "spec": {"template": jobs.task()["template"]}})
    monkeypatch.setattr(uninstall, "_ANSWER_SECONDS", 0)
    said = []

    uninstall.uninstall(kube, said.append)

    assert "the finalizer is removed from 1 of clusterqueues.kueue.x-k8s.io" in said
    assert f"stay suspended: 1, such as {ns.name}/queued" in said[-1]
    assert {name for name, _, _ in installed(kube)} == {d.resource.name for d in DEFINITIONS}
    assert names(kube, RESOURCE_FLAVOR, JOB) == {"train"}
    assert ns.get(RAY_JOB, "held")["metadata"]["finalizers"] == ["example.com/theirs"]
    assert IN_USE_FINALIZER not in json.dumps([kube.list(WORKLOAD), kube.list(CLUSTER_QUEUE)])
    kube.patch(RAY_JOB, ray_job, {"metadata": {"finalizers": None}})


def test_uninstall_lifts_topology_gates_and_names_the_jobs_that_keep_one(kube):
    ns, said = Namespace(kube), []
    own = {"name": "example.com/own"}
    template = jobs.task(pod={"schedulingGates": [own, {"name": TOPOLOGY_GATE}]})["template"]
    ns.create(POD, {"metadata": {"name": "gated", "labels": {POD_SET_LABEL: "main"}}} | template)
    for name in ("running", "stopped"):
        job = ns.create(BATCH_JOB, {"metadata": {"name": name}, "spec": {"template": template}})
        kube.patch(BATCH_JOB, job, {"status": {"startTime": "2026-01-01T00:00:00Z"}}, "status")
    kube.patch(BATCH_JOB, job, {"spec": {"suspend": True}})

    uninstall.uninstall(kube, said.append)

    assert ns.get(POD, "gated")["spec"]["schedulingGates"] == [own]
    assert ns.get(BATCH_JOB, "stopped")["spec"]["template"]["spec"]["schedulingGates"] == [own]
    assert f"{TOPOLOGY_GATE}: Job {ns.name}/running. " in "".join(said)
    ns.clear(BATCH_JOB, POD)


def test_uninstall_says_how_to_start_a_gated_pod_and_gates_no_new_one(kube, kubectl):
    ns, said = Namespace(kube), []
    gated = {"schedulingGates": [{"name": ADMISSION_GATE}]}
    ns.create(POD, queued_pods.pod("waiting", **gated))
    ns.create(STATEFUL_SET, queued_pods.serving(STATEFUL_SET, 0, pod=gated))

    uninstall.uninstall(kube, said.append)

    assert f"the new pods of StatefulSet {ns.name}/web will wait for ever" in said[-1]
    kubectl(*shlex.split(said[-2].partition(": kubectl ")[2]))
    assert not is_gated(ns.get(POD, "waiting"))
    trial = partial(kube.transport.request, "POST", POD.path(ns.name), query={"dryRun": "All"})
    eventually(lambda: not is_gated(trial(queued_pods.pod("later"))))
    ns.clear(STATEFUL_SET, POD)


def test_jobs_are_deleted_when_asked_and_the_yaml_installs_the_same(
    plane, kube, ns, cli, kubectl, tmp_path
):
    install(kube)
    expected = installed(kube)
    plane.start("kube-controller-manager")
    owner = ns.get(JOB, "train")["metadata"]
    reference = {"apiVersion": JOB.api_version, "kind": "Job", "blockOwnerDeletion": True}
    metadata = {
        "name": "pod",
        "ownerReferences": [reference | {"name": "train", "uid": owner["uid"]}],
    }
    ns.create(POD, {"metadata": metadata} | jobs.task()["template"])

    run = cli("uninstall", "--delete-jobs")

    assert "deleting 1 of jobs.batch.volcano.sh" in run.out, run.err
    eventually(lambda: not installed(kube))
    assert not ns.pods()

    printed = cli("install", "--dry-run").out
    assert not installed(kube)
    kubectl("apply", "-f", "-", stdin=printed)
    assert installed(kube) == expected


def test_the_yaml_needs_no_cluster_and_keeps_to_the_scope(tmp_path):
    settings = {"BATCHYARD_NAMESPACES": "y,1e3", "BATCHYARD_DISABLED_CONTROLLERS": "raycronjobs"}
    with Cli(tmp_path, **settings) as cli:
        run = cli("install", "--dry-run")

    assert "--mutating-policy v1" in run.err
    assert "- '1e3'\n" in run.out
    assert "- 'y'\n" in run.out
    printed = [each["metadata"]["name"] for each in yaml.load_all(run.out, yaml.BaseLoader)]
    for name in ("guard-queued-jobs", "guard-queued-pods", "validate-queues", "validate-workloads"):
        assert printed.count(f"batchyard-{name}") == 2  # The policy and its binding.
    assert {d.resource.name for d in DEFINITIONS} - set(printed) == {"raycronjobs.ray.io"}
