"""RayClusters, and quota for them and for RayJobs, with a stand-in for the node and for Ray."""

import pytest
import yaml

from shared.api.kueue.cluster_queue import CLUSTER_QUEUE
from shared.api.kueue.common import QUEUE_LABEL
from shared.api.kueue.local_queue import LOCAL_QUEUE
from shared.api.kueue.resource_flavor import RESOURCE_FLAVOR
from shared.api.kueue.workload import WORKLOAD
from shared.api.ray.cluster import RAY_CLUSTER
from shared.api.ray.job import RAY_JOB
from shared.api.resources import POD, ROLE_BINDING, SECRET, SERVICE
from shared.api.volcano.queue import QUEUE, VOLCANO_QUEUE_LABEL
from tests.support import queues
from tests.support.kubelet import exited
from tests.support.ray import (
    cluster_spec,
    edit,
    group,
    ray_cluster,
    ray_job,
    template,
    wait_for_cluster,
    wait_for_job,
    wait_for_runs,
)
from tests.support.upstream import upstream_file
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("running", "ray")

ONE_CPU = {"resources": {"requests": {"cpu": "1"}}}
HEAD = {"template": template(ONE_CPU)}
QUEUED = {QUEUE_LABEL: "team"}


def workers(ns):
    return {name: pod for name, pod in ns.pods().items() if "-worker-" in name}


def test_a_cluster_scales_replaces_and_suspends(ns):
    ns.create(RAY_CLUSTER, ray_cluster(group(replicas=2)))
    status = wait_for_cluster(ns, readyWorkerReplicas=2)
    assert status["head"]["serviceIP"] == status["head"]["podIP"]
    assert status["endpoints"]["dashboard"] == "8265"
    assert ns.get(SECRET, status["batchyard"]["tokenSecret"])
    first, second = workers(ns)

    doomed = {"workersToDelete": [first]}
    edit(ns, RAY_CLUSTER, "ray", workerGroupSpecs=[group(replicas=1, scaleStrategy=doomed)])
    eventually(lambda: list(workers(ns)) == [second])
    ns.set_pod_status(ns.get(POD, second), exited(1))
    eventually(lambda: len(workers(ns)) == 1 and not workers(ns).keys() & {first, second})
    assert second in eventually(lambda: ns.events("PodFailed"))[0]

    edit(ns, RAY_CLUSTER, "ray", suspend=True)
    wait_for_cluster(ns, "suspended")
    assert not ns.pods()
    assert ns.get(SERVICE, "ray-head-svc")
    edit(ns, RAY_CLUSTER, "ray", suspend=None)
    wait_for_cluster(ns, readyWorkerReplicas=1)


def test_a_services_name_that_another_has_is_reported_and_waited_for(ns):
    spec = {"ports": [{"port": 80}]}
    occupant = ns.create(SERVICE, {"metadata": {"name": "ray-head-svc"}, "spec": spec})
    ns.create(RAY_CLUSTER, ray_cluster(enableInTreeAutoscaling=True))
    reason = "cannot create Service ray-head-svc: another owner's Service has that name"
    wait_for_cluster(ns, None, reason=reason)
    assert not ns.pods()

    ns.kube.delete(SERVICE, occupant)

    wait_for_cluster(ns, reason=None)
    assert ns.get(ROLE_BINDING, "ray")["subjects"][0]["name"] == "ray"


def test_upstreams_manifests_are_accepted_unchanged_and_their_pods_too(ns):
    folder = upstream_file("manifests")
    paths = [*folder.glob("kuberay/*.yaml"), *folder.glob("kueue/ray*.yaml")]
    documents = [each for path in paths for each in yaml.safe_load_all(path.read_text())]
    objects = [each for each in documents if each and each["apiVersion"] == "ray.io/v1"]
    assert len(objects) >= 11
    for number, obj in enumerate(objects):
        path = f"/apis/ray.io/v1/namespaces/{ns.name}/{obj['kind'].lower()}s"
        strict = {"dryRun": "All", "fieldValidation": "Strict"}
        ns.kube.transport.request("POST", path, obj, query=strict)
        spec = obj["spec"].get("jobTemplate", obj["spec"])
        if spec := spec if obj["kind"] == "RayCluster" else spec.get("rayClusterSpec"):
            ns.create(RAY_CLUSTER, ray_cluster(name=f"c{number}") | {"spec": spec})

    for cluster in ns.kube.list(RAY_CLUSTER, ns.name):
        wait_for_cluster(ns, name=cluster["metadata"]["name"], reason=None)
    assert not ns.events("PodTemplateWarning")


@pytest.fixture
def queue(ns):
    """Three CPUs, on the nodes of one flavor."""
    quota = queues.group(**{ns.name: {"cpu": 3, "memory": "9Gi"}})
    ns.kube.create(RESOURCE_FLAVOR, queues.flavor(ns.name, nodeLabels={"pool": "ray"}))
    ns.create(LOCAL_QUEUE, queues.local_queue("team", ns.name))
    return ns.kube.create(CLUSTER_QUEUE, queues.cluster_queue(ns.name, quota))


def queued_job(entrypoint, name="train", replicas=1, **fields):
    spec = cluster_spec(group(replicas=replicas, container=ONE_CPU), head=HEAD)
    fields = {"shutdownAfterJobFinishes": True} | fields
    return ray_job(entrypoint, name, QUEUED, rayClusterSpec=spec, **fields)


def holding(ns):
    def holds(status):
        finished = any(each["type"] == "Finished" for each in status.get("conditions", []))
        return "admission" in status and not finished

    workloads = ns.kube.list(WORKLOAD, ns.name)
    return [each["metadata"]["name"] for each in workloads if holds(each.get("status", {}))]


def test_a_job_waits_for_quota_and_one_created_suspended_is_unsuspended(ns, queue, tmp_path):
    ns.create(RAY_JOB, queued_job(f"until [ -e {tmp_path}/go ]; do sleep 0.1; done", "first"))
    wait_for_job(ns, "Running", "first")
    ns.create(RAY_JOB, queued_job("true", "second", suspend=True))

    wait_for_job(ns, "Suspended", "second", reason="WaitingForQuota")
    assert [pod["spec"]["nodeSelector"] for pod in ns.pods().values()] == [{"pool": "ray"}] * 2
    (tmp_path / "go").touch()

    wait_for_job(ns, "Complete", "second")
    assert ns.get(RAY_JOB, "second")["spec"]["suspend"] is False
    eventually(lambda: not holding(ns))


def test_an_evicted_job_gives_its_quota_back_and_starts_again(ns, queue):
    created = ns.create(RAY_JOB, queued_job("sleep 600", submissionMode="K8sJobMode"))
    first = wait_for_job(ns, "Running")

    ns.kube.patch(CLUSTER_QUEUE, queue, {"spec": {"stopPolicy": "HoldAndDrain"}})
    wait_for_job(ns, "Suspended", reason="WaitingForQuota")
    eventually(lambda: not holding(ns))
    assert not ns.pods()
    ns.kube.patch(CLUSTER_QUEUE, queue, {"spec": {"stopPolicy": "None"}})

    assert wait_for_job(ns, "Running", failed=None)["rayClusterName"] != first["rayClusterName"]
    ns.kube.delete(RAY_JOB, created)
    eventually(lambda: not ns.kube.list(WORKLOAD, ns.name))
    assert not ns.pods()


def test_a_job_can_name_a_volcano_queue(ns):
    identity = {"apiVersion": QUEUE.api_version, "kind": QUEUE.kind, "metadata": {"name": ns.name}}
    queue = ns.kube.create(QUEUE, identity | {"spec": {"capability": {"cpu": "1"}}})
    manifest = queued_job("true")
    manifest["metadata"]["labels"] = {VOLCANO_QUEUE_LABEL: ns.name}
    ns.create(RAY_JOB, manifest)
    eventually(lambda: "cpu" in wait_for_job(ns, "Suspended", reason="WaitingForQuota")["message"])

    ns.kube.patch(QUEUE, queue, {"spec": {"capability": {"cpu": "2"}}})

    wait_for_job(ns, "Complete")


@pytest.mark.parametrize("owner", ["job", "none"])
def test_scaling_up_cannot_exceed_quota(ns, queue, owner):
    if owner == "job":
        ns.create(RAY_JOB, queued_job("sleep 600"))
        name = wait_for_job(ns, "Running")["rayClusterName"]
    else:
        manifest = ray_cluster(group(container=ONE_CPU), head=HEAD, labels=QUEUED, suspend=True)
        name = ns.create(RAY_CLUSTER, manifest)["metadata"]["name"]
    wait_for_cluster(ns, name=name)
    [written] = ns.get(RAY_CLUSTER, name)["spec"]["workerGroupSpecs"]

    edit(ns, RAY_CLUSTER, name, workerGroupSpecs=[written | {"replicas": 2}])
    wait_for_cluster(ns, name=name, readyWorkerReplicas=2)
    edit(ns, RAY_CLUSTER, name, workerGroupSpecs=[written | {"replicas": 3}])

    eventually(lambda: "cpu" in ns.get(RAY_CLUSTER, name)["status"].get("reason", ""))
    assert [pod["spec"]["nodeSelector"] for pod in ns.pods().values()] == [{"pool": "ray"}] * 3
    edit(ns, RAY_CLUSTER, name, workerGroupSpecs=[written])
    eventually(lambda: len(ns.kube.list(WORKLOAD, ns.name)) == 1)


def test_a_scheduled_job_is_admitted_run_by_run(ns, queue):
    spec = {"schedule": "@every 1s", "shutdownAfterJobFinishes": False}
    ns.create(RAY_JOB, queued_job("true", **spec))
    [first] = eventually(lambda: ns.kube.list(WORKLOAD, ns.name))
    wait_for_runs(ns, RAY_JOB, "train", "Succeeded")
    wait_for_job(ns, "Running")
    [later] = ns.kube.list(WORKLOAD, ns.name)

    edit(ns, RAY_JOB, "train", suspend=True)

    wait_for_job(ns, "Scheduled", nextScheduleTime=None)
    assert later["metadata"]["uid"] != first["metadata"]["uid"]
    assert (ns.kube.list(WORKLOAD, ns.name), ns.pods()) == ([], {})
    assert ns.get(RAY_JOB, "train")["spec"]["suspend"] is True
