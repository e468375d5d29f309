"""Described kinds on a real API server. The tests play their operators.

Every CRD arrives after batchyard has started, and its accounts have only what the chart grants.
"""

import json
from contextlib import suppress

import pytest
import yaml

from batchyard.install.doctor.job_kinds import check_job_kinds
from batchyard.install.policies import install_policies, mutating_policy_version
from shared.api.batch import BATCH_JOB, BEFORE_START_ANNOTATION
from shared.api.described.children import QUEUED_ALONE_ANNOTATION
from shared.api.described.description import Description
from shared.api.described.kinds import (
    CLUSTER_TRAINING_RUNTIME,
    TRAIN_JOB,
    TRAINING_RUNTIME,
    built_in,
)
from shared.api.described.policies import policies
from shared.api.kueue.cluster_queue import CLUSTER_QUEUE
from shared.api.kueue.common import QUEUE_LABEL
from shared.api.kueue.local_queue import LOCAL_QUEUE
from shared.api.kueue.resource_flavor import RESOURCE_FLAVOR
from shared.api.kueue.workload import WORKLOAD
from shared.api.objects import controller_reference
from shared.api.resources import CRD, POD
from shared.api.scope import Scope
from shared.kube.errors import ApiError, NotFound
from tests.support import chart, described, queues
from tests.support.authors import author_of
from tests.support.cli import Cli
from tests.support.crds import delete_crd
from tests.support.deployment import Deployment
from tests.support.described import JOB_SET, KINDS, PYTORCH_JOB, RENDER, job_set, pytorch_job
from tests.support.jobs import ON_A_NODE
from tests.support.upstream import upstream_file
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("running")

RELEASE = "batchyard-kinds"
JOBS = [*(each.resource for each in built_in() if each.resource != BATCH_JOB), RENDER]
SPOT = {"example.com/pool": "spot"}


@pytest.fixture(scope="module")
def descriptions(tmp_path_factory):
    path = tmp_path_factory.mktemp("kinds") / "kinds.yaml"
    path.write_text(yaml.safe_dump(described.RENDER_DESCRIPTION))
    return {"BATCHYARD_JOB_KINDS": str(path)}


@pytest.fixture(scope="module")
def running(plane, redis_client, descriptions, tmp_path_factory):
    kube, folder = plane.kube, tmp_path_factory.mktemp("logs")
    redis_client.flushall()
    chart.grant(kube, chart.render({"jobKinds": [described.RENDER_DESCRIPTION]}, RELEASE))
    accounts = {
        process: chart.kubeconfig_of(plane, chart.RELEASE_NAMESPACE, f"{RELEASE}-{process}")
        for process in ("install", "watch", "worker")
    }
    with Cli(folder, KUBECONFIG=accounts["install"], **descriptions) as cli:
        assert cli("install").code == 0
    resources = [*JOBS, TRAINING_RUNTIME, CLUSTER_TRAINING_RUNTIME]
    with Deployment(accounts, plane.redis_url, folder, **descriptions) as deployment:
        deployment.start("worker", "--concurrency=2")
        deployment.start("watch").wait_for('"stream": "batch/jobs"')
        for resource in resources:
            kube.create(CRD, described.crd_of(resource))
        yield deployment
    for resource in resources:
        delete_crd(kube, resource.name)
    install_policies(kube, Scope())
    for process in deployment.processes:
        assert "Traceback" not in process.log, process.log_path
        assert process.missing_rights == [], process.log_path


@pytest.fixture
def team(ns, team):
    """Its flavor has a node label."""
    ns.kube.create(RESOURCE_FLAVOR, queues.flavor(team.name, nodeLabels=SPOT))
    ns.create(LOCAL_QUEUE, queues.local_queue("main", team.name))
    yield team
    for resource in (*JOBS, BATCH_JOB):
        with suppress(NotFound):
            ns.kube.transport.request("DELETE", resource.path(ns.name))


@pytest.fixture
def cli(plane, ns, tmp_path, descriptions):
    with Cli(tmp_path, "-n", ns.name, KUBECONFIG=plane.kubeconfig, **descriptions) as cli:
        yield cli


def create(ns, manifest, client=None):
    """The API server needs a moment before it can apply policies to a new kind."""
    resource = next(each for each in (*JOBS, BATCH_JOB) if each.kind == manifest["kind"])
    metadata = {key: value for key, value in manifest["metadata"].items() if key != "uid"}
    manifest = manifest | {"metadata": metadata | {"namespace": ns.name}}

    def created():
        try:
            return (client or ns.kube).create(resource, manifest)
        except ApiError as error:
            if error.code not in (404, 503):
                raise
            raise AssertionError(error) from None

    return eventually(created)


def is_suspended(job):
    spec = job["spec"]
    return (spec.get("runPolicy") or spec).get("suspend", spec.get("control", {}).get("paused"))


def wait_until(ns, resource, *, suspended, name="train"):
    def job():
        found = ns.get(resource, name)
        is_started = BEFORE_START_ANNOTATION in found["metadata"].get("annotations", {})
        assert (is_suspended(found), is_started) == (suspended, not suspended)
        return found

    return eventually(job)


def set_status(ns, resource, name="train", **status):
    ns.kube.patch(resource, ns.get(resource, name), {"status": status}, "status")


def true(type):
    since = {"lastTransitionTime": "2026-01-01T00:00:00Z"}
    return [{"type": type, "status": "True", "reason": type, "message": "so it is"} | since]


def wait_for_usage(team, cpus):
    def matches():
        (flavor,) = team.queue().get("status", {}).get("flavorsUsage") or [{"resources": []}]
        used = {each["name"]: each["total"] for each in flavor["resources"]}
        assert used.get("cpu") == str(cpus)
        return True

    eventually(matches)


def charged(ns):
    return [
        {each["name"]: each["count"] for each in workload["spec"]["podSets"]}
        for workload in ns.kube.list(WORKLOAD, ns.name)
    ]


def drain(team, policy="HoldAndDrain"):
    team.kube.patch(CLUSTER_QUEUE, team.queue(), {"spec": {"stopPolicy": policy}})


def child_of(parent, name="train-workers-0", labels=None, **spec):
    metadata = parent["metadata"]
    owner = controller_reference(JOB_SET, metadata["name"], metadata["uid"])
    job = parent["spec"]["replicatedJobs"][0]["template"]["spec"] | spec
    labels = {QUEUE_LABEL: "main"} if labels is None else labels
    marks = {"name": name, "labels": labels}
    owners = [owner | {"blockOwnerDeletion": False}]
    return BATCH_JOB.manifest(marks | {"ownerReferences": owners}, spec=job)


@pytest.mark.parametrize(
    ("file", "pod_sets", "cpus", "ending"),
    [
        ("jobset", {"workers": 1, "driver": 1}, 3, "Completed"),
        ("pytorchjob", {"master": 1, "worker": 1}, 2, "Succeeded"),
        ("tfjob", {"ps": 1, "worker": 2}, 3, "Failed"),
        ("mpijob", {"launcher": 1, "worker": 2}, 3, "Succeeded"),
    ],
)
def test_kueues_samples_are_queued_unchanged(ns, team, file, pod_sets, cpus, ending):
    text = upstream_file(f"manifests/kueue-kinds/sample-{file}.yaml").read_text()
    born = create(ns, yaml.safe_load(text))
    resource, name = KINDS[born["kind"]].resource, born["metadata"]["name"]
    assert is_suspended(born)
    eventually(lambda: charged(ns) == [pod_sets])

    team.open(cpu=3, memory="9Gi")
    ns.create(LOCAL_QUEUE, queues.local_queue("user-queue", team.name))
    started = wait_until(ns, resource, suspended=False, name=name)
    assert json.dumps(started["spec"]).count(f'"nodeSelector": {json.dumps(SPOT)}') == 2
    wait_for_usage(team, cpus)

    drain(team)
    assert wait_until(ns, resource, suspended=True, name=name)["spec"] == born["spec"]
    wait_for_usage(team, 0)
    drain(team, "None")
    wait_until(ns, resource, suspended=False, name=name)
    set_status(ns, resource, name, conditions=true(ending))
    wait_for_usage(team, 0)
    counts = [len(ns.events(reason)) for reason in ("Queued", "Evicted")]
    assert counts == [1, 1]
    assert f"it is admitted by the ClusterQueue {team.name}" in ns.events("Admitted")


def test_a_made_up_kind_is_queued_by_its_description_alone(ns, team, cli):
    team.open(cpu=3)
    create(ns, described.render(1, "warm-up"))
    wait_until(ns, RENDER, suspended=False, name="warm-up")
    manifest = described.render(3) | {
        "metadata": {"name": "train", "labels": {QUEUE_LABEL: "main"}}
    }
    waiting = cli.start("submit", "--wait", "-", stdin=[manifest]).wait_for("NotAdmitted")
    eventually(lambda: {"farm": 3} in charged(ns))
    assert "render/train is Suspended" in cli("explain", "train").out

    assert cli("suspend", "render/warm-up").out == "render/warm-up suspended\n"
    started = wait_until(ns, RENDER, suspended=False)
    assert started["spec"]["farm"]["pod"]["spec"]["nodeSelector"] == SPOT
    set_status(ns, RENDER, busy=2)
    rows = {row.split()[0]: row.split()[1:] for row in cli("get").out.splitlines()}
    assert {"Running", "2/3"} <= set(rows["render/train"])
    assert "Suspended" in rows["render/warm-up"]

    assert cli("resume", "warm-up").code == 0
    set_status(ns, RENDER, phase="Lost")
    assert waiting.finish().code == 3
    wait_until(ns, RENDER, suspended=False, name="warm-up")
    assert cli("delete", "warm-up").code == 0
    wait_for_usage(team, 0)


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"apiVersion": "jobset.x-k8s.io/v9"}, "does not serve the version v9"),
        ({"kind": "Jobset"}, "is not of a namespaced kind Jobset"),
        ({"plural": "jobset"}, "is described, but absent"),
    ],
)
def test_doctor_names_a_description_that_does_not_fit_its_crd(kube, change, fault):
    misfit = Description.read(KINDS["JobSet"].to_json() | change)

    warning, fitting = check_job_kinds(kube, Scope(job_kinds=[misfit]))

    assert fault in warning.message
    assert {"PyTorchJob", "TFJob", "MPIJob", "TrainJob"} <= set(fitting.details)


def test_a_train_job_is_charged_what_its_runtime_and_overrides_make(ns, team):
    text = upstream_file("manifests/crds/torch-distributed-runtime.yaml").read_text()
    runtime = yaml.safe_load(text)
    team.open(cpu=4)
    trainer = {"numNodes": 2, "resourcesPerNode": {"requests": {"cpu": "2"}}}
    spec = {"runtimeRef": {"name": runtime["metadata"]["name"]}, "trainer": trainer}
    born = create(ns, described.queued(TRAIN_JOB, spec))
    missing = "the ClusterTrainingRuntime torch-distributed does not exist: create it"
    assert eventually(lambda: ns.events("CannotQueue")) == [missing]

    runtime = ns.kube.create(CLUSTER_TRAINING_RUNTIME, runtime)
    ns.kube.patch(TRAIN_JOB, born, {"metadata": {"labels": {"looked-at": "again"}}})
    (patch,) = wait_until(ns, TRAIN_JOB, suspended=False)["spec"]["runtimePatches"]
    (node,) = patch["trainingRuntimeSpec"]["template"]["spec"]["replicatedJobs"]
    assert node["template"]["spec"]["template"]["spec"] == {"nodeSelector": SPOT}
    assert charged(ns) == [{"node": 2}]
    wait_for_usage(team, 4)

    ns.kube.delete(CLUSTER_TRAINING_RUNTIME, runtime)
    counts = {"name": "node", "active": 1, "ready": 1, "failed": 0, "succeeded": 0, "suspended": 0}
    set_status(ns, TRAIN_JOB, jobsStatus=[counts])
    team.wait_for(team.reserving()[0], PodsReady="Started")
    drain(team)
    eventually(lambda: is_suspended(ns.get(TRAIN_JOB, "train")))
    assert team.reserving()
    set_status(ns, TRAIN_JOB, jobsStatus=[counts | {"active": 0}])
    assert wait_until(ns, TRAIN_JOB, suspended=True)["spec"] == born["spec"]
    wait_for_usage(team, 0)


def test_children_run_on_their_parents_quota_and_only_on_that(plane, ns, team, cli):
    author = author_of(plane)
    team.open(cpu=2)
    create(ns, job_set(), author)
    parent = wait_until(ns, JOB_SET, suspended=False)
    children = [create(ns, child_of(parent)), create(ns, child_of(parent, "train-workers-1", {}))]
    ns.wait_for_pods(2)

    with pytest.raises(ApiError, match="only its operator can make a queued job the child"):
        create(ns, child_of(parent, "forged"), author)
    for child in children:
        growth = {"parallelism": 9, "suspend": True}
        for edit in ({"spec": growth}, {"metadata": {"ownerReferences": None}}):
            with pytest.raises(ApiError, match="runs on the quota of the job that owns it"):
                author.patch(BATCH_JOB, child, edit)
        alone = {QUEUED_ALONE_ANNOTATION: child["metadata"]["uid"]}
        with pytest.raises(ApiError, match="only batchyard sets"):
            author.patch(BATCH_JOB, child, {"metadata": {"annotations": alone}})
    assert cli("get", "-o", "name").out == "jobset/train\n"
    assert charged(ns) == [{"workers": 2}]

    counts = {"name": "workers", "active": 1, "ready": 1, "failed": 0, "suspended": 0}
    set_status(ns, JOB_SET, replicatedJobsStatus=[counts | {"succeeded": 1}])
    wait_for_usage(team, 1)


def test_a_labelled_child_of_a_job_in_no_queue_waits_by_itself_until_that_is_queued(ns, team):
    parent = create(ns, job_set() | {"metadata": {"name": "train"}})
    assert not is_suspended(parent)
    child = create(ns, child_of(parent, suspend=True))
    eventually(lambda: charged(ns) == [{"main": 1}])

    with pytest.raises(ApiError, match="resumed when it is admitted"):
        ns.kube.patch(BATCH_JOB, child, {"spec": {"suspend": False}})
    team.open(cpu=1)
    ns.wait_for_pods(1)

    stop = {"spec": {"suspend": True}}
    ns.kube.patch(JOB_SET, parent, stop | {"metadata": {"labels": {QUEUE_LABEL: "main"}}})
    ns.kube.patch(BATCH_JOB, child, stop)
    eventually(lambda: charged(ns) == [{"workers": 2}])


def test_an_author_cannot_edit_a_job_out_of_its_quota(plane, ns, team):
    author = author_of(plane)
    born = create(ns, pytorch_job(), author)
    resume, stop = ({"runPolicy": {"suspend": value}} for value in (False, True))
    forged = {"annotations": {BEFORE_START_ANNOTATION: '{"added": {}}'}}
    for client, metadata in ((author, forged), (ns.kube, {})):
        with pytest.raises(ApiError, match=r"leave spec\.runPolicy\.suspend: true"):
            client.patch(PYTORCH_JOB, born, {"metadata": metadata, "spec": resume})

    team.open(cpu=2)
    wait_until(ns, PYTORCH_JOB, suspended=False)
    growth = {"pytorchReplicaSpecs": {"Worker": {"replicas": 5}}}
    for edit, refusal in (
        ({"spec": growth}, "its pods have quota as they are"),
        ({"metadata": {"labels": {QUEUE_LABEL: "other"}}}, "can be changed only with"),
        ({"metadata": {"labels": {QUEUE_LABEL: None}}, "spec": stop}, "cannot be removed"),
        ({"metadata": forged}, "the annotation .* can be changed only with"),
    ):
        with pytest.raises(ApiError, match=refusal):
            author.patch(PYTORCH_JOB, born, edit)

    author.patch(PYTORCH_JOB, born, {"spec": growth | stop})
    eventually(lambda: charged(ns) == [{"master": 1, "worker": 5}])
    wait_for_usage(team, 0)


def test_pods_that_outlast_their_job_keep_its_quota_until_they_are_evicted(ns, team, cli):
    team.open(cpu=2)
    create(ns, pytorch_job())
    template = wait_until(ns, PYTORCH_JOB, suspended=False)["spec"]["pytorchReplicaSpecs"]
    template = template["Worker"]["template"]
    labels = template["metadata"]["labels"] | {"training.kubeflow.org/job-name": "train"}
    metadata = template["metadata"] | {"name": "worker", "labels": labels}
    pod = ns.create(POD, {"metadata": metadata, "spec": template["spec"] | ON_A_NODE})
    set_status(ns, PYTORCH_JOB, conditions=true("Succeeded"))

    assert "it still holds quota" in cli("get", "train").out
    assert "has ended, but its quota is held" in cli("explain", "train").out
    (warning,) = eventually(lambda: ns.events("PodsStillRunning"))
    assert "pods still hold its quota (worker)" in warning
    drain(team)
    eventually(lambda: "deletionTimestamp" in ns.get(POD, "worker")["metadata"])
    wait_for_usage(team, 2)
    ns.kube.delete(POD, pod, grace_seconds=0)
    wait_for_usage(team, 0)


@pytest.fixture
def without_the_suspending_policy(kube):
    resource, binding = policies(mutating_policy_version(kube), Scope())[1]
    kube.delete(resource, kube.get(resource, None, binding["metadata"]["name"]))
    yield
    install_policies(kube, Scope(job_kinds=[Description.read(described.RENDER_DESCRIPTION)]))


@pytest.mark.usefixtures("without_the_suspending_policy")
def test_a_job_that_no_policy_suspended_is_warned_and_charged_as_it_stands(ns, team):
    """Such a job is also what an upgrade finds running."""
    manifest = pytorch_job(Worker=3)
    manifest["metadata"] = {"name": "train", "labels": {QUEUE_LABEL: "main"}}
    path, warnings = PYTORCH_JOB.path(ns.name), []

    def trial():
        query, note = {"dryRun": "All"}, warnings.append
        return ns.kube.transport.request("POST", path, manifest, query=query, on_warning=note)

    team.open(cpu=2)
    eventually(lambda: not is_suspended(trial()))
    born = create(ns, manifest)
    assert "create it with spec.runPolicy.suspend: true" in warnings[-1]

    wait_for_usage(team, 3)
    eventually(lambda: ns.events("Queued"))
    assert ns.get(PYTORCH_JOB, "train")["spec"] == born["spec"]
    drain(team)
    wait_until(ns, PYTORCH_JOB, suspended=True)
    drain(team, "None")
    (workload,) = ns.kube.list(WORKLOAD, ns.name)
    eventually(lambda: not team.reserving())
    eventually(lambda: "more than" in str(ns.get(WORKLOAD, workload["metadata"]["name"])["status"]))


def test_removing_a_crd_frees_its_jobs_quota_and_stops_no_other_kind(ns, team, cli):
    team.open(cpu=2)
    create(ns, described.render(2))
    wait_for_usage(team, 2)
    create(ns, job_set())

    ns.kube.transport.request("DELETE", CRD.path(None, RENDER.name))

    wait_until(ns, JOB_SET, suspended=False)
    eventually(lambda: not ns.kube.get(CRD, None, RENDER.name))
    assert cli("get", "-o", "name").out == "jobset/train\n"
    assert "does not serve renders.studio.example.com" in cli("get", "render/train").err
