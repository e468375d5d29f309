"""A job's Workloads follow its edits, and no edit takes its pods out of quota."""

import pytest

from shared.api.batch import BATCH_JOB, BEFORE_START_ANNOTATION
from shared.api.kueue.cluster_queue import CLUSTER_QUEUE
from shared.api.kueue.common import QUEUE_LABEL
from shared.api.kueue.priority_class import WORKLOAD_PRIORITY_CLASS
from shared.api.kueue.workload import WORKLOAD
from shared.api.objects import controller_reference, is_being_deleted
from shared.api.ray.cluster import RAY_CLUSTER
from shared.api.ray.job import RAY_JOB
from shared.api.resources import POD
from shared.api.volcano.job import JOB
from shared.kube.errors import ApiError
from tests.support import queues
from tests.support.authors import queued
from tests.support.jobs import ON_A_NODE
from tests.support.kubelet import exited
from tests.support.ray import wait_for_job
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("running", "ray")

PRIORITY, GATES = "kueue.x-k8s.io/priority-class", "kueue.x-k8s.io/admission-gated-by"
KEEP = {"metadata": {"finalizers": ["example.com/keep"]}}


def kinds(*resources):
    return pytest.mark.parametrize("resource", resources, ids=lambda each: each.name)


def start(ns, team, resource, **spec):
    team.open(cpu=2, memory="9Gi")
    created = ns.create(resource, queued(resource, **spec))
    return created, ns.wait_for_pods(2)


def workloads(ns):
    return ns.kube.list(WORKLOAD, ns.name)


def wait_for_workload(ns, check):
    return eventually(lambda: next(filter(check, workloads(ns)), None))


def wait_for_pending(ns, count):
    def is_it(workload):
        asked = sum(each["count"] for each in workload["spec"]["podSets"])
        reserved = queues.condition(workload, "QuotaReserved").get("status")
        return (asked, reserved) == (count, "False")

    return wait_for_workload(ns, is_it)


def evict(ns, team):
    ns.kube.patch(CLUSTER_QUEUE, team.queue(), {"spec": {"stopPolicy": "HoldAndDrain"}})
    eventually(lambda: not team.reserving() and not ns.pods())


def edit_workers(author, ns, name, **fields):
    cluster = ns.get(RAY_CLUSTER, name)
    groups = [cluster["spec"]["workerGroupSpecs"][0] | fields]
    return author.patch(RAY_CLUSTER, cluster, {"spec": {"workerGroupSpecs": groups}})


@pytest.mark.parametrize("annotations", [{}, {BEFORE_START_ANNOTATION: "x"}])
def test_only_admission_resumes_a_batch_job(ns, team, author, annotations):
    team.open(cpu=2, memory="9Gi")
    created = ns.create(BATCH_JOB, queued(BATCH_JOB, parallelism=5))
    resume = {"metadata": {"annotations": annotations}, "spec": {"suspend": False}}

    for client in (author, ns.kube):
        with pytest.raises(ApiError, match="resumed when it is admitted"):
            client.patch(BATCH_JOB, created, resume)
    resume["metadata"]["annotations"] = {BEFORE_START_ANNOTATION: '{"admittedParallelism":5}'}
    with pytest.raises(ApiError, match="resumed when it is admitted"):
        author.patch(BATCH_JOB, created, resume)
    with pytest.raises(ApiError, match="cannot be removed"):
        author.patch(BATCH_JOB, created, {"metadata": {"labels": {QUEUE_LABEL: None}}})


def test_a_running_batch_job_cannot_grow_by_its_completions(ns, team, author):
    created, _ = start(ns, team, BATCH_JOB, completionMode="Indexed", completions=2, parallelism=5)

    with pytest.raises(ApiError, match="more pods need more quota"):
        author.patch(BATCH_JOB, created, {"spec": {"completions": 5}})


@pytest.mark.parametrize(
    "text", ["x", '{"metadata":{},"spec":{},"counts":{"parallelism":1},"admittedParallelism":2}']
)
def test_a_batch_job_with_a_spoilt_annotation_is_still_evicted(ns, team, author, text):
    created, _ = start(ns, team, BATCH_JOB)

    author.patch(BATCH_JOB, created, {"metadata": {"annotations": {BEFORE_START_ANNOTATION: text}}})

    evict(ns, team)


def test_a_copy_of_a_started_batch_job_is_a_new_job(ns, team):
    created, _ = start(ns, team, BATCH_JOB)
    copy = ns.get(BATCH_JOB, "train")
    copy["metadata"] = {field: copy["metadata"][field] for field in ("labels", "annotations")}
    copy["metadata"]["name"] = "copy"
    del copy["spec"]["selector"], copy["spec"]["template"]["metadata"]["labels"]
    ns.create(BATCH_JOB, copy)

    ns.kube.delete(BATCH_JOB, created, propagation="Background")

    eventually(lambda: [name[:4] for name in ns.pods()] == ["copy"] * 2)
    assert ns.events("FailedRestore") == []


@kinds(JOB, RAY_CLUSTER, RAY_JOB)
def test_a_removed_queue_label_is_put_back(ns, team, author, resource):
    created, pods = start(ns, team, resource)

    author.patch(resource, created, {"metadata": {"labels": {QUEUE_LABEL: None}}})

    eventually(lambda: ns.events("QueueLabelRestored"))
    assert ns.get(resource, "train")["metadata"]["labels"] == {QUEUE_LABEL: "main"}
    assert ns.pods().keys() == pods.keys()


@kinds(RAY_CLUSTER, RAY_JOB)
def test_a_cluster_without_its_label_grows_only_within_quota(ns, team, author, resource):
    _, pods = start(ns, team, resource)
    (cluster,) = ns.kube.list(RAY_CLUSTER, ns.name)
    claim = {"batchyard.io/admitted-pods": '{"head":1,"small":5}'}
    metadata = {"labels": {QUEUE_LABEL: None}, "annotations": claim}

    author.patch(RAY_CLUSTER, cluster, {"metadata": metadata})
    edit_workers(author, ns, cluster["metadata"]["name"], replicas=5)

    wait_for_pending(ns, 4)
    assert ns.pods().keys() == pods.keys()


def test_a_replaced_worker_runs_on_its_jobs_quota_only_at_the_size_that_was_charged(
    ns, team, author
):
    start(ns, team, RAY_JOB)
    name = wait_for_job(ns, "Running")["rayClusterName"]

    def replace_the_worker(**fields):
        (worker,) = (name for name in ns.pods() if "-worker-" in name)
        edit_workers(author, ns, name, scaleStrategy={"workersToDelete": [worker]}, **fields)
        eventually(lambda: worker not in ns.pods())

    replace_the_worker()
    ns.wait_for_pods(2)
    assert len(workloads(ns)) == 1
    template = ns.get(RAY_CLUSTER, name)["spec"]["workerGroupSpecs"][0]["template"]
    template["spec"]["containers"][0]["resources"]["requests"]["cpu"] = "50"
    replace_the_worker(template=template)

    assert "'50'" in str(wait_for_pending(ns, 1)["spec"])
    assert len(ns.pods()) == 1
    wait_for_job(ns, "Running", rayClusterName=name)


def test_a_cluster_that_only_claims_to_be_a_jobs_queues_for_itself(ns, team, author):
    created, pods = start(ns, team, RAY_JOB)
    cluster = queued(RAY_CLUSTER, "other")
    owner = controller_reference(RAY_JOB, "train", created["metadata"]["uid"])
    owner["blockOwnerDeletion"] = False
    cluster["metadata"] |= {"namespace": ns.name, "ownerReferences": [owner]}

    author.create(RAY_CLUSTER, cluster)

    wait_for_pending(ns, 2)
    assert ns.pods().keys() == pods.keys()


@kinds(JOB, BATCH_JOB, RAY_CLUSTER, RAY_JOB)
def test_a_deleted_job_that_a_finalizer_keeps_is_still_evicted(ns, team, author, resource):
    created, _ = start(ns, team, resource)
    author.patch(resource, created, KEEP)
    author.delete(resource, created, propagation="Background")

    evict(ns, team)


def test_a_ray_job_whose_cluster_a_finalizer_keeps_is_still_evicted(ns, team, author):
    start(ns, team, RAY_JOB)
    (cluster,) = ns.kube.list(RAY_CLUSTER, ns.name)
    author.patch(RAY_CLUSTER, cluster, KEEP)
    author.delete(RAY_CLUSTER, cluster, propagation="Background")

    evict(ns, team)


@kinds(JOB, BATCH_JOB)
def test_orphaned_pods_are_evicted_and_charged_until_they_are_gone(ns, team, author, resource):
    created, _ = start(ns, team, resource, pod=ON_A_NODE)
    author.delete(resource, created, propagation="Orphan")
    eventually(lambda: ns.get(resource, "train") is None)

    ns.kube.patch(CLUSTER_QUEUE, team.queue(), {"spec": {"stopPolicy": "HoldAndDrain"}})

    eventually(lambda: sum(map(is_being_deleted, ns.pods().values())) == 2)
    assert team.reserving()
    ns.clear(POD)
    eventually(lambda: not workloads(ns))


@kinds(JOB, BATCH_JOB, RAY_JOB)
def test_a_running_jobs_workload_follows_its_priority_class(ns, team, author, resource):
    team.open(cpu=2, memory="9Gi")
    for value in (1, 2):
        name = f"{ns.name}-{value}"
        ns.kube.create(WORKLOAD_PRIORITY_CLASS, queues.priority_class(name, value))
    manifest = queued(resource)
    manifest["metadata"]["labels"][PRIORITY] = f"{ns.name}-1"
    created, pods = ns.create(resource, manifest), ns.wait_for_pods(2)

    author.patch(resource, created, {"metadata": {"labels": {PRIORITY: f"{ns.name}-2"}}})

    wait_for_workload(ns, lambda workload: workload["spec"]["priority"] == 2)
    assert ns.pods().keys() == pods.keys()


def test_what_a_ray_job_has_grown_by_follows_its_priority_class(ns, team, author):
    created, _ = start(ns, team, RAY_JOB)
    (cluster,) = ns.kube.list(RAY_CLUSTER, ns.name)
    edit_workers(author, ns, cluster["metadata"]["name"], replicas=2)
    wait_for_pending(ns, 1)
    urgent = ns.kube.create(WORKLOAD_PRIORITY_CLASS, queues.priority_class(ns.name, 7))

    author.patch(RAY_JOB, created, {"metadata": {"labels": {PRIORITY: ns.name}}})

    eventually(lambda: [each["spec"]["priority"] for each in workloads(ns)] == [7, 7])
    ns.kube.delete(WORKLOAD_PRIORITY_CLASS, urgent)


def test_a_waiting_jobs_workload_follows_its_minimum_topology_and_time_limit(ns, team, author):
    team.open(cpu=2, memory="9Gi")
    created = ns.create(BATCH_JOB, queued(BATCH_JOB, parallelism=5))
    wait_for_pending(ns, 5)

    def annotate_pods(topology):
        metadata = {"annotations": {"kueue.x-k8s.io/podset-required-topology": topology}}
        author.patch(BATCH_JOB, created, {"spec": {"template": {"metadata": metadata}}})

    annotate_pods("rack")
    wait_for_workload(ns, lambda w: "rack" in str(w["spec"]["podSets"][0].get("topologyRequest")))
    annotate_pods(None)
    limit = {"kueue.x-k8s.io/max-exec-time-seconds": "600"}
    author.patch(BATCH_JOB, created, {"metadata": {"labels": limit}})
    wait_for_workload(ns, lambda w: w["spec"].get("maximumExecutionTimeSeconds") == 600)
    minimum = {"kueue.x-k8s.io/job-min-parallelism": "2"}
    author.patch(BATCH_JOB, created, {"metadata": {"annotations": minimum}})

    ns.wait_for_pods(2)


def test_a_batch_job_without_completions_gives_back_a_pod_that_succeeded(ns, team):
    _, pods = start(ns, team, BATCH_JOB)

    ns.set_pod_status(next(iter(pods.values())), exited(0))

    freed = [{"name": "main", "count": 1}]
    wait_for_workload(ns, lambda workload: workload["status"].get("reclaimablePods") == freed)
    assert ns.events("Stopped") == []
    assert len(ns.kube.list(POD, ns.name)) == 2


@kinds(JOB, BATCH_JOB, RAY_CLUSTER, RAY_JOB)
def test_a_workload_has_the_admission_gates_of_its_job(ns, team, author, resource):
    team.open(cpu=0, memory="9Gi")
    manifest = queued(resource)
    manifest["metadata"]["annotations"] = {GATES: "example.com/a,example.com/b"}
    created = ns.create(resource, manifest)
    born = wait_for_workload(ns, bool)
    assert born["metadata"]["annotations"][GATES] == "example.com/a,example.com/b"

    for gates in ("example.com/b", None):
        author.patch(resource, created, {"metadata": {"annotations": {GATES: gates}}})
        wait_for_workload(
            ns, lambda w, gates=gates: w["metadata"]["annotations"].get(GATES) == gates
        )
