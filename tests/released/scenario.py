"""Leaves work under way in a cluster, for the recorder to save. Each case has a namespace."""

import json
import socket
from contextlib import contextmanager

from shared.api.batch import BATCH_JOB
from shared.api.kueue.cluster_queue import CLUSTER_QUEUE
from shared.api.kueue.local_queue import LOCAL_QUEUE
from shared.api.kueue.resource_flavor import RESOURCE_FLAVOR
from shared.api.kueue.workload import WORKLOAD
from shared.api.ray.cluster import RAY_CLUSTER
from shared.api.ray.job import RAY_JOB
from shared.api.resources import (
    CONFIG_MAP,
    NAMESPACE,
    POD,
    SECRET,
    SERVICE,
    SERVICE_ACCOUNT,
    Resource,
)
from shared.api.volcano.cron_job import CRON_JOB
from shared.api.volcano.job import JOB
from tests.released import backup
from tests.released.installation import ExistingNamespace
from tests.support import queues, ray
from tests.support.jobs import ON_A_NODE, cpus, cron_job, job, on, task
from tests.support.kubelet import exited, ready
from tests.support.team import Team
from tests.support.waiting import eventually

QUEUED = {"kueue.x-k8s.io/queue-name": "main"}
_WEBHOOKS = Resource(
    "admissionregistration.k8s.io/v1",
    "ValidatingWebhookConfiguration",
    "validatingwebhookconfigurations",
    namespaced=False,
)
SAVED = (
    *(NAMESPACE, SERVICE_ACCOUNT, CONFIG_MAP, SECRET, SERVICE, POD),
    *(RESOURCE_FLAVOR, CLUSTER_QUEUE, LOCAL_QUEUE, WORKLOAD),
    *(JOB, CRON_JOB, BATCH_JOB, RAY_CLUSTER, RAY_JOB),
)


def run_pods(ns, count):
    for pod in ns.wait_for_pods(count).values():
        ns.set_pod_status(pod, ready(pod, "192.0.2.1"))


def _running(ns, team):
    """It has grown since it was admitted, so it has two Workloads."""
    team.open(cpu=3)
    created = ns.create(JOB, job(task(replicas=2, pod=cpus(1)), queue="main", plugins={"svc": []}))
    run_pods(ns, 2)
    ns.wait_for_job(phase="Running", running=2)
    ns.kube.patch(JOB, created, {"spec": {"tasks": [task(replicas=3, pod=cpus(1))]}})
    run_pods(ns, 3)
    ns.wait_for_job(phase="Running", running=3)


def _restarting(ns, team):
    """A pod has failed, and the other pod of that attempt is still terminating."""
    team.open(cpu=2)
    workers = task(replicas=2, pod=cpus(1) | ON_A_NODE)
    ns.create(JOB, job(workers, queue="main", policies=[on("PodFailed", "RestartJob")]))
    run_pods(ns, 2)
    ns.wait_for_job(phase="Running", running=2)
    ns.set_pod_status(ns.get(POD, "train-main-0"), exited(137))
    ns.wait_for_job(phase="Restarting", retryCount=1, terminating=1)


def _assumed(ns, team):
    """Only the record of the assumption keeps `urgent` from taking the one CPU."""
    team.open(cpu=1)
    team.submit("assumed")
    eventually(lambda: "assumed/assumed" in recorded_workloads(ns.kube))
    team.submit("urgent", priority=100)
    team.wait_for("urgent", QuotaReserved="WaitingForQuota")


def _preempting(ns, team):
    team.open(cpu=1, preemption={"withinClusterQueue": "LowerPriority"})
    ns.create(JOB, job(task(pod=cpus(1) | ON_A_NODE), queue="main"))
    run_pods(ns, 1)
    ns.wait_for_job(phase="Running")
    team.submit("preemptor", priority=100)
    ns.wait_for_job(reason="WaitingForQuota", terminating=1)
    assert "preempting/preemptor" in recorded_workloads(ns.kube)


def _batch(ns, team):
    """Admission has changed its spec: it runs on a flavor's nodes, with fewer pods than asked."""
    team.open(cpu=2)
    flavor = ns.kube.get(RESOURCE_FLAVOR, None, team.name)
    ns.kube.patch(RESOURCE_FLAVOR, flavor, {"spec": {"nodeLabels": {"pool": "spot"}}})
    annotations = {"kueue.x-k8s.io/job-min-parallelism": "1"}
    metadata = {"name": "train", "labels": QUEUED, "annotations": annotations}
    spec = {"parallelism": 3, "template": task(pod=cpus(1))["template"]}
    ns.create(BATCH_JOB, {"metadata": metadata, "spec": spec})
    run_pods(ns, 2)
    eventually(lambda: ns.get(BATCH_JOB, "train")["status"].get("ready") == 2)


def _open_for_ray(team):
    quota = queues.group(**{team.name: {"cpu": 8, "memory": "64Gi"}})
    team.open(cpu=8, resourceGroups=[quota])


def _ray_cluster(ns, team):
    _open_for_ray(team)
    ns.create(RAY_CLUSTER, ray.ray_cluster(ray.group(), labels=QUEUED))
    ray.wait_for_cluster(ns)


def _ray_job(ns, team):
    _open_for_ray(team)
    cluster = ray.cluster_spec(ray.group())
    ns.create(RAY_JOB, ray.ray_job("sleep 600", labels=QUEUED, rayClusterSpec=cluster))
    ray.wait_for_job(ns, "Running", jobStatus="RUNNING")


def _schedule(ns, _):
    """One run has succeeded, one has failed, and a third is under way."""
    ns.create(CRON_JOB, cron_job("@every 1s", concurrencyPolicy="Forbid"))
    for code, outcome in ((0, "Succeeded"), (1, "Failed")):
        ns.set_pod_status(pending_pod(ns), exited(code))
        ray.wait_for_runs(ns, CRON_JOB, "cron", outcome)
    pod = pending_pod(ns)
    ns.set_pod_status(pod, ready(pod, "192.0.2.1"))
    ns.wait_for_job(pod["metadata"]["ownerReferences"][0]["name"], phase="Running")


_CASES = {
    "running": _running,
    "restarting": _restarting,
    "preempting": _preempting,
    "batch": _batch,
    "ray-cluster": _ray_cluster,
    "ray-job": _ray_job,
    "schedule": _schedule,
    "assumed": _assumed,
}


def pending_pod(ns):
    def find():
        return next((p for p in ns.pods().values() if p["status"]["phase"] == "Pending"), None)

    return eventually(find)


def recorded_workloads(kube):
    found = kube.get(CONFIG_MAP, "batchyard-system", "batchyard-admission")
    promises = json.loads(found["data"]["promises"]) if found else {}
    return {each["workload"] for each in promises.values()}


def stored_objects(site):
    kube = site.kube
    with _admissions_fail(kube, "assumed"):
        for name, case in _CASES.items():
            kube.create(NAMESPACE, {"metadata": {"name": name}})
            ns = ExistingNamespace(kube, name)
            eventually(lambda ns=ns: ns.get(SERVICE_ACCOUNT, "default"))
            case(ns, Team(ns))
        # Stopping the processes first makes the lists agree with each other.
        for process in site.deployment.processes:
            process.kill()
        found = [(resource, obj) for resource in SAVED for obj in kube.list(resource)]
    ours = [(resource, obj) for resource, obj in found if _belongs(obj["metadata"])]
    return backup.save(site.plane.state.path, ours)


def _belongs(metadata):
    name = metadata["name"]
    is_ours = metadata.get("namespace", name) in _CASES and name != "kube-root-ca.crt"
    return is_ours or name == "batchyard-admission"


@contextmanager
def _admissions_fail(kube, namespace):
    """A webhook that is down makes the write fail with 500, which leaves the Workload assumed."""
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        rule = {"apiGroups": [WORKLOAD.group], "apiVersions": ["*"], "operations": ["UPDATE"]}
        webhook = {
            "name": "down.example.com",
            "clientConfig": {"url": f"https://127.0.0.1:{silent.getsockname()[1]}"},
            "rules": [rule | {"resources": ["workloads/status"]}],
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
            "matchConditions": [{"name": "admits", "expression": "has(object.status.admission)"}],
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
        }
        created = kube.create(_WEBHOOKS, {"metadata": {"name": "down"}, "webhooks": [webhook]})
        yield
        kube.delete(_WEBHOOKS, created)
