"""Leaves running work behind as Volcano, Kueue and KubeRay do: their names, labels and status."""

import base64
import json
import secrets
import time

from shared.api.batch import BATCH_JOB
from shared.api.kueue.common import IN_USE_FINALIZER, JOB_UID_LABEL, QUEUE_LABEL
from shared.api.kueue.workload import WORKLOAD
from shared.api.objects import controller_reference
from shared.api.ray.cluster import RAY_CLUSTER
from shared.api.ray.job import RAY_JOB
from shared.api.resources import CRD, POD, SECRET, SERVICE
from shared.api.times import format_time
from shared.api.volcano.job import JOB
from tests.support import jobs, queues, ray
from tests.support.kubelet import running
from tests.support.waiting import eventually
from workers.jobframework.job_workload import workload_name

LONG_AGO = format_time(time.time() - 86400)
ONE_CPU = {"resources": {"requests": {"cpu": "1"}}}
SECRET_IN_A_TEMPLATE = "hunter2-in-a-template"
# No such Service exists, so the API server has no address to dial.
STOPPED = {"service": {"namespace": "kueue-system", "name": "kueue-webhook-service"}}


def put_their_crd(kube, definition, versions, storage, **spec):
    """Its schema holds anything."""
    crd = definition.manifest()
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    crd["metadata"] = {"name": definition.resource.name}
    crd["spec"] |= spec
    crd["spec"]["versions"] = [
        {"name": name, "served": True, "storage": name == storage, "schema": schema}
        for name in versions
    ]
    query, path = {"fieldManager": "theirs"}, CRD.path(None, definition.resource.name)
    kube.transport.request(
        "PATCH", path, crd, query=query, content_type="application/apply-patch+yaml"
    )


def webhook(kube, resource, name, hook, group, plural, client):
    rule = {"apiGroups": [group], "apiVersions": ["*"], "resources": [plural], "operations": ["*"]}
    fixed = {"sideEffects": "None", "admissionReviewVersions": ["v1"], "clientConfig": client}
    hooks = [fixed | {"name": hook, "rules": [rule]}]
    kube.create(resource, {"metadata": {"name": name}, "webhooks": hooks})


def owned_by(resource, owner, name, **metadata):
    reference = controller_reference(resource, owner["metadata"]["name"], owner["metadata"]["uid"])
    return {"name": name, "ownerReferences": [reference]} | metadata


def set_status(ns, resource, obj, **status):
    return ns.kube.patch(resource, obj, {"status": status}, "status")


def _secret(ns, metadata, **files):
    data = {name: base64.b64encode(text.encode()).decode() for name, text in files.items()}
    ns.create(SECRET, {"metadata": metadata, "data": data})


def volcano_job(ns, name, replicas, *, queue="default", labels=None, owner=None):
    """It has been restarted once. Its second pod is from before the label of the index."""
    task = jobs.task(replicas=replicas, pod=jobs.cpus(1))
    policies = [jobs.on("PodEvicted", "RestartJob")]
    manifest = jobs.job(task, name=name, queue=queue, plugins={"ssh": []}, policies=policies)
    manifest["metadata"] |= {"labels": labels or {}} | (owner or {})
    job = ns.create(JOB, manifest)
    _secret(ns, owned_by(JOB, job, f"{name}-ssh"), id_rsa=secrets.token_hex(), config="Host x")
    for index in range(replicas):
        marks = {"volcano.sh/job-name": name, "volcano.sh/task-spec": "main"}
        marks |= {"volcano.sh/task-index": str(index)} if index != 1 else {}
        annotations = marks | {"volcano.sh/job-version": "1"}
        metadata = owned_by(JOB, job, f"{name}-main-{index}", labels=marks, annotations=annotations)
        spec = task["template"]["spec"] | {"schedulerName": "volcano"}
        ns.set_pod_status(ns.create(POD, {"metadata": metadata, "spec": spec}), running())
    state = {"phase": "Running", "lastTransitionTime": LONG_AGO}
    return set_status(ns, JOB, job, state=state, running=replicas, retryCount=1, version=1)


def admitted_workload(ns, resource, job, **counts):
    """Kueue's, without a PodsReady condition. Its ClusterQueue and flavor are the test's Team."""
    template = queues.pod_set({"cpu": "1"})["template"]
    template["spec"]["containers"][0]["env"] = [{"name": "KEY", "value": SECRET_IN_A_TEMPLATE}]
    pod_sets = [{"name": name, "count": n, "template": template} for name, n in counts.items()]
    name, uid = job["metadata"]["name"], job["metadata"]["uid"]
    metadata = owned_by(resource, job, workload_name(resource, name, uid))
    metadata |= {"labels": {JOB_UID_LABEL: uid}, "finalizers": [IN_USE_FINALIZER]}
    workload = ns.create(WORKLOAD, queues.workload("", "main", *pod_sets) | {"metadata": metadata})
    assignments = [
        {"name": name, "count": n, "flavors": {"cpu": ns.name}, "resourceUsage": {"cpu": str(n)}}
        for name, n in counts.items()
    ]
    reasons = {"QuotaReserved": (True, "QuotaReserved"), "Admitted": (True, "Admitted")}
    return set_status(
        ns,
        WORKLOAD,
        workload,
        admission={"clusterQueue": ns.name, "podSetAssignments": assignments},
        conditions=queues.with_conditions(workload, LONG_AGO, **reasons),
    )


def batch_job(ns, name, parallelism):
    """Kueue has started it, with a flavor's node selector."""
    spec = {"suspend": True, "parallelism": parallelism}
    spec["template"] = jobs.task(pod=jobs.cpus(1))["template"]
    metadata = {"name": name, "labels": {QUEUE_LABEL: "main"}}
    job = ns.create(BATCH_JOB, {"metadata": metadata, "spec": spec})
    admitted_workload(ns, BATCH_JOB, job, main=parallelism)
    placed = {
        "metadata": {"labels": {"kueue.x-k8s.io/podset": "main"}},
        "spec": {"nodeSelector": {"pool": "spot"}},
    }
    ns.kube.patch(BATCH_JOB, job, {"spec": {"suspend": False, "template": placed}})
    eventually(lambda: ns.get(BATCH_JOB, name)["status"].get("active") == parallelism)
    return job


def ray_spec(workers, hosts=1, **fields):
    group = ray.group(replicas=workers, container=ONE_CPU, numOfHosts=hosts)
    return ray.cluster_spec(group, head={"template": ray.template(ONE_CPU)}, **fields)


def ray_cluster(ns, metadata, spec, worker_labels):
    """Returns it once the stand-in for the kubelet has made its pods ready."""
    cluster = ns.create(RAY_CLUSTER, ray.ray_cluster() | {"metadata": metadata, "spec": spec})
    name, container = metadata["name"], dict(ONE_CPU)
    if "authOptions" in spec:
        _secret(ns, owned_by(RAY_CLUSTER, cluster, name), auth_token=secrets.token_hex())
        token = {"secretKeyRef": {"name": name, "key": "auth_token"}}
        container["env"] = [
            {"name": "RAY_AUTH_MODE", "value": "token"},
            {"name": "RAY_AUTH_TOKEN", "valueFrom": token},
        ]
    common = {"ray.io/cluster": name, "ray.io/is-ray-node": "yes"}
    head = common | {"ray.io/node-type": "head", "ray.io/group": "headgroup"}
    worker = common | {"ray.io/node-type": "worker", "ray.io/group": "small"}
    service = {
        "clusterIP": "None",
        "selector": head,
        "ports": [{"name": "dashboard", "port": 8265}],
    }
    of_service = owned_by(RAY_CLUSTER, cluster, f"{name}-head-svc", labels=head)
    ns.create(SERVICE, {"metadata": of_service, "spec": service})
    names = []
    for labels in (head, *(worker | each for each in worker_labels)):
        names.append(f"{name}-{labels['ray.io/node-type']}-{secrets.token_hex(3)}")
        of_pod = owned_by(RAY_CLUSTER, cluster, names[-1], labels=labels)
        ns.create(POD, {"metadata": of_pod} | ray.template(container))
    eventually(lambda: all(ns.get(POD, each)["status"].get("podIP") for each in names))
    address = ns.get(POD, names[0])["status"]["podIP"]
    reasons = {"HeadPodReady": (True, "Ready"), "RayClusterProvisioned": (True, "Ready")}
    return set_status(
        ns,
        RAY_CLUSTER,
        cluster,
        state="ready",
        head={"podName": names[0], "podIP": address},
        conditions=queues.with_conditions(cluster, LONG_AGO, **reasons),
        observedGeneration=1,
    )


def ray_job(ns, stand_in, name, labels, mode, **cluster_fields):
    """Its driver is running. Returns it, and its head."""
    spec = ray_spec(1, **cluster_fields)
    manifest = ray.ray_job("sleep 600", name, labels, rayClusterSpec=spec, submissionMode=mode)
    manifest["metadata"]["finalizers"] = ["ray.io/rayjob-finalizer"]
    job = ns.create(RAY_JOB, manifest)
    origin = {"ray.io/originated-from-cr-name": name, "ray.io/originated-from-crd": "RayJob"}
    metadata = owned_by(RAY_JOB, job, f"{name}-x7k2p", labels=labels | origin)
    head = stand_in.head_of(ray_cluster(ns, metadata, spec, [{}])["status"])
    request = {"submission_id": f"{name}-q4w9z", "entrypoint": "sleep 600"}
    head.answer("POST", "/api/jobs/", json.dumps(request))
    if mode == "K8sJobMode":
        submitter = {"metadata": owned_by(RAY_JOB, job, name, labels=origin)}
        ns.create(BATCH_JOB, submitter | {"spec": {"template": jobs.task()["template"]}})
        eventually(lambda: ns.get(BATCH_JOB, name)["status"].get("active"))
    status = {"jobDeploymentStatus": "Running", "jobId": request["submission_id"]}
    status |= {"rayClusterName": metadata["name"], "startTime": LONG_AGO}
    return set_status(ns, RAY_JOB, job, **status), head
