"""Finds what is wrong in the cluster around batchyard, which only an administrator can fix."""

from collections.abc import Iterator, Sequence
from functools import partial

from batchyard.client import background
from batchyard.install.doctor.findings import Finding, Status, some_of
from batchyard.install.trials import try_job, try_pod
from shared.api.objects import full_name, is_being_deleted
from shared.api.ray.access import dashboard_service_port, head_service_name
from shared.api.ray.cluster import CLUSTER_LABEL, RAY_CLUSTER, RayCluster
from shared.api.resources import NAMESPACE, NODE, POD, SERVICE, SYSTEM_NAMESPACE, Json
from shared.api.scope import Scope
from shared.api.volcano.job import JOB_NAME_LABEL
from shared.errors import Problem
from shared.kube.client import Kube
from shared.kube.errors import ApiError, NotFound, RelayError

_JOB_LABELS = {JOB_NAME_LABEL, CLUSTER_LABEL, "batch.kubernetes.io/job-name"}
_PROXY_SECONDS = 5


def check_surroundings(kube: Kube, scope: Scope) -> list[Finding]:
    missing = [name for name in sorted(scope.namespaces) if not _is_active(kube, name)]
    usable = sorted(scope.namespaces - set(missing)) if scope.namespaces else ["default"]
    findings = [
        *_check_namespaces(kube, scope, missing),
        *_check_admission(kube, usable),
        *_check_nodes(kube, scope),
        *_check_images(_pods_of_jobs(kube, scope, "status.phase=Pending")),
        *_check_ray_proxy(kube, scope),
    ]
    return findings or [Finding(Status.OK, "nothing in the cluster is seen to get in a job's way")]


def _is_active(kube: Kube, namespace: str) -> bool:
    found = kube.get(NAMESPACE, None, namespace)
    return found is not None and not is_being_deleted(found)


def _check_namespaces(kube: Kube, scope: Scope, missing: Sequence[str]) -> Iterator[Finding]:
    if scope.runs("quota") and not _is_active(kube, SYSTEM_NAMESPACE):
        message = f"the namespace {SYSTEM_NAMESPACE} is gone or going, so nothing can be admitted"
        yield Finding(Status.FAILED, message, "once it has gone, run `batchyard install`")
    if missing:
        message = f"namespaces to serve are gone or going: {some_of(missing)}"
        fix = "create them, or take them out of BATCHYARD_NAMESPACES"
        yield Finding(Status.WARNING, message, fix, missing)


def _check_admission(kube: Kube, namespaces: Sequence[str]) -> Iterator[Finding]:
    """A problem that several namespaces share is named once, with the first one's message."""
    found: dict[str, Finding] = {}
    for namespace in namespaces:
        for finding in _try_namespace(kube, namespace):
            found.setdefault(finding.fix, finding)
    yield from found.values()


def _try_namespace(kube: Kube, namespace: str) -> Iterator[Finding]:
    try:
        try_job(kube, namespace, {})
    except ApiError as error:
        fix = "add what it asks for to queued Jobs. For a RayJob's submitter, use HTTPMode"
        yield from _of_refusal(f"Job in {namespace}", error, fix)
    try:
        containers = try_pod(kube, namespace)["spec"]["containers"]
    except ApiError as error:
        fix = "add what it asks for to each job's pod templates"
        yield from _of_refusal(f"pod in {namespace}", error, fix)
        return
    if added := [each["name"] for each in containers if each["name"] != "trial"]:
        message = (
            f"pods in {namespace} are given the container {some_of(added)}. No quota is charged"
            " for it, and a pod does not end while it runs"
        )
        fix = "have it injected as an init container with restartPolicy Always, or exempt jobs"
        yield Finding(Status.WARNING, message, fix, added)


def _of_refusal(trial: str, error: ApiError, fix: str) -> Iterator[Finding]:
    if "failed calling webhook" in str(error):
        fix = "bring back the webhook's Service, or delete its configuration"
        yield Finding(Status.FAILED, f"no {trial} can be created: {error}", fix)
    elif "cannot create resource" in str(error):
        fix = "run this as an administrator of the cluster"
        yield Finding(Status.UNKNOWN, f"a trial {trial} could not be made: {error}", fix)
    else:
        yield Finding(Status.WARNING, f"a plain {trial} is refused: {error}", fix)


def _pods_of_jobs(kube: Kube, scope: Scope, fields: str) -> list[Json]:
    return [
        pod
        for namespace in sorted(scope.namespaces) or [""]
        for pod in kube.list(POD, namespace, fields=fields)
        if _JOB_LABELS & pod["metadata"].get("labels", {}).keys()
    ]


def _check_nodes(kube: Kube, scope: Scope) -> Iterator[Finding]:
    for node in (each["metadata"]["name"] for each in kube.list(NODE) if _is_silent(each)):
        pods = _pods_of_jobs(kube, scope, f"spec.nodeName={node}")
        if names := [full_name(pod) for pod in pods if is_being_deleted(pod)]:
            message = (
                f"the node {node} does not answer, so its pods stay Terminating, and their jobs"
                f" keep their quota and cannot restart: {some_of(names)}"
            )
            fix = (
                f"once the machine is off, run `kubectl taint node {node}"
                " node.kubernetes.io/out-of-service=nodeshutdown:NoExecute`, or delete the Node"
            )
            yield Finding(Status.WARNING, message, fix, names)


def _is_silent(node: Json) -> bool:
    conditions = node.get("status", {}).get("conditions", ())
    return any(each["type"] == "Ready" and each["status"] == "Unknown" for each in conditions)


def _check_images(pods: Sequence[Json]) -> Iterator[Finding]:
    refused = {
        each["image"]
        for pod in pods
        for field in ("initContainerStatuses", "containerStatuses")
        for each in pod["status"].get(field, ())
        if "short name" in each["state"].get("waiting", {}).get("message", "").replace("-", " ")
    }
    if images := sorted(refused):
        message = f"the container runtime refuses images without a registry: {some_of(images)}"
        fix = "write each in full, as in docker.io/library/busybox"
        yield Finding(Status.WARNING, message, fix, images)


def _check_ray_proxy(kube: Kube, scope: Scope) -> Iterator[Finding]:
    """Asks one ready cluster's dashboard. Any answer of its own, even a refusal, will do."""
    cluster = _a_ready_ray_cluster(kube, scope) if scope.runs("rayclusters") else None
    if cluster is None:
        return
    name, port = cluster.metadata.name, dashboard_service_port(cluster.spec)
    service = SERVICE.path(cluster.metadata.namespace, head_service_name(name, cluster.spec))
    reply = kube.transport.relay("GET", f"{service}:{port}/proxy/", None, {}, _PROXY_SECONDS)
    try:
        background.start(partial(list, reply)).result(_PROXY_SECONDS)
    except (Problem, TimeoutError) as error:
        was_answered = isinstance(error, ApiError | RelayError) and error.code < 500
        if was_answered or "no endpoints available" in str(error):
            return
        message = (
            f"the API server cannot reach port {port} of the RayCluster {name}. Outside the"
            " cluster, workers cannot follow a RayJob, and `batchyard logs` cannot read from Ray"
        )
        fix = f"let the control plane reach pods on port {port}, in firewalls and NetworkPolicies"
        yield Finding(Status.WARNING, message, fix)


def _a_ready_ray_cluster(kube: Kube, scope: Scope) -> RayCluster | None:
    try:
        for namespace in sorted(scope.namespaces) or [""]:
            for cluster in kube.list(RAY_CLUSTER, namespace):
                if cluster.get("status", {}).get("state") == "ready":
                    return RayCluster.read(cluster)
    except NotFound:  # The check of the CRDs reports that.
        pass
    return None
