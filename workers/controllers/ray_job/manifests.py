"""Builds what a RayJob owns: its cluster, its Service and its submitter."""

from collections.abc import Callable
from copy import deepcopy
from functools import cache
from importlib.resources import files

import orjson

from shared.api.batch import BATCH_JOB
from shared.api.kueue.common import PREBUILT_NAME
from shared.api.objects import controller_reference
from shared.api.ray.access import auth_of, dashboard_port, head_service_name
from shared.api.ray.cluster import (
    KEEP_HEAD_ANNOTATION,
    RAY_CLUSTER,
    SUBMITTER_CONTAINER,
    RayCluster,
    RayClusterSpec,
)
from shared.api.ray.groups import HEAD_GROUP, SUBMITTER_POD_SET, pod_set_name
from shared.api.ray.job import (
    JOB_UID_LABEL,
    ORIGIN_KIND_LABEL,
    ORIGIN_NAME_LABEL,
    RAY_JOB,
    SUBMISSION_MODE_LABEL,
    SubmissionMode,
    SubmitterConfig,
)
from shared.api.ray.submission import submission_request
from shared.api.resources import Json
from shared.api.schedule import SCHEDULED_TIME_VARIABLE
from workers.controllers.ray_cluster import quota as cluster_quota
from workers.controllers.ray_cluster.containers import add_env, literally, variables
from workers.controllers.ray_cluster.services import second_head_service
from workers.controllers.ray_job.children import ATTEMPT_ANNOTATION, SUBMITTER_ANNOTATION
from workers.controllers.ray_job.progress import Progress

Placer = Callable[[Json, str], Json]
"""Given a template and its pod set, adds what the job's admission asks of those pods."""

_SUBMITTER_RESOURCES = {
    "requests": {"cpu": "500m", "memory": "200Mi"},
    "limits": {"cpu": "1", "memory": "1Gi"},
}


def request_of(progress: Progress) -> Json:
    return submission_request(progress.spec, progress.status.job_id, progress.scheduled_time)


def cluster_spec(progress: Progress) -> Json:
    spec: Json = deepcopy(progress.written_spec["rayClusterSpec"])
    if progress.spec.submission_mode == SubmissionMode.SIDECAR:
        head, written = spec["headGroupSpec"]["template"], _cluster_spec(progress)
        container = _default_submitter(written)
        _make_submit(progress, container, f"127.0.0.1:{dashboard_port(written)}")
        head["spec"]["containers"].append(container)
        head["spec"]["restartPolicy"] = "Never"
        _mark_submitter_pods(progress, head, SUBMITTER_CONTAINER)
    return spec


def pod_counts(progress: Progress) -> dict[str, int]:
    """What the cluster starts with, by pod set."""
    return cluster_quota.pod_counts(_cluster_spec(progress))


def cluster_manifest(progress: Progress, place: Placer) -> Json:
    own, mode = progress.job.metadata, progress.spec.submission_mode
    metadata = _metadata(progress, progress.status.ray_cluster_name)
    metadata["labels"] = own.labels | metadata["labels"] | {SUBMISSION_MODE_LABEL: mode}
    metadata["annotations"] = dict(own.annotations)
    for marks in (metadata["labels"], metadata["annotations"]):
        marks.pop(PREBUILT_NAME, None)  # That Workload is the job's.
    if mode == SubmissionMode.SIDECAR:
        metadata["annotations"][KEEP_HEAD_ANNOTATION] = "true"
    spec = cluster_spec(progress)
    if progress.queue:
        for group in (spec["headGroupSpec"], *spec.get("workerGroupSpecs", [])):
            pod_set = pod_set_name(group.get("groupName", HEAD_GROUP))
            group["template"] = place(group["template"], pod_set)
    identity = {"apiVersion": RAY_CLUSTER.api_version, "kind": RAY_CLUSTER.kind}
    return identity | {"metadata": metadata, "spec": spec}


def stable_service(progress: Progress) -> Json | None:
    """It has one name, whichever cluster the job is on."""
    name, cluster = f"{progress.job.metadata.name}-head-svc", progress.status.ray_cluster_name
    spec = _cluster_spec(progress)
    if name == head_service_name(cluster, spec):
        return None
    return second_head_service(_metadata(progress, name), cluster, spec)


def submitter_template(progress: Progress, cluster: RayClusterSpec) -> Json:
    if template := progress.written_spec.get("submitterPodTemplate"):
        return dict(deepcopy(template))
    pod = {"containers": [_default_submitter(cluster)], "terminationGracePeriodSeconds": 1}
    if secrets := cluster.head_group_spec.template.spec.get("imagePullSecrets"):
        pod["imagePullSecrets"] = secrets
    return {"spec": pod}


def submitter_manifest(progress: Progress, place: Placer, cluster: RayCluster) -> Json:
    template = submitter_template(progress, cluster.spec)
    template["spec"].setdefault("restartPolicy", "Never")
    container = template["spec"]["containers"][0]
    _make_submit(progress, container, progress.status.dashboard_url)
    add_env(container, auth_of(cluster, cluster.status.batchyard.default_auth_mode).env)
    _mark_submitter_pods(progress, template, container["name"])
    metadata = _metadata(progress, progress.job.metadata.name)
    config = progress.spec.submitter_config or SubmitterConfig()
    return {
        "apiVersion": BATCH_JOB.api_version,
        "kind": BATCH_JOB.kind,
        "metadata": metadata | {"annotations": _attempt(progress)},
        "spec": {
            "backoffLimit": config.backoff_limit,
            "template": place(template, SUBMITTER_POD_SET),
        },
    }


def _cluster_spec(progress: Progress) -> RayClusterSpec:
    assert progress.spec.ray_cluster_spec
    return progress.spec.ray_cluster_spec


def _metadata(progress: Progress, name: str) -> Json:
    own = progress.job.metadata
    return {
        "name": name,
        "namespace": own.namespace,
        "labels": {ORIGIN_NAME_LABEL: own.name, ORIGIN_KIND_LABEL: RAY_JOB.kind},
        "ownerReferences": [controller_reference(RAY_JOB, own.name, own.uid)],
    }


def _attempt(progress: Progress) -> Json:
    return {ATTEMPT_ANNOTATION: str(progress.records.attempts)}


def _mark_submitter_pods(progress: Progress, template: Json, container: str) -> None:
    own, metadata = progress.job.metadata, template.setdefault("metadata", {})
    metadata.setdefault("labels", {}).update({ORIGIN_NAME_LABEL: own.name, JOB_UID_LABEL: own.uid})
    annotations = _attempt(progress) | {SUBMITTER_ANNOTATION: container}
    metadata.setdefault("annotations", {}).update(annotations)


def _default_submitter(cluster: RayClusterSpec) -> Json:
    image = cluster.head_group_spec.ray_container.get("image")
    return {"name": SUBMITTER_CONTAINER, "image": image, "resources": _SUBMITTER_RESOURCES}


def _make_submit(progress: Progress, container: Json, address: str) -> None:
    """The request is one argument, and no shell reads it on its way to Ray."""
    if not container.get("command"):
        container["command"] = ["python", "-c", _submit_script()]
        container["args"] = [literally(orjson.dumps(request_of(progress)).decode())]
    container.setdefault("terminationMessagePolicy", "FallbackToLogsOnError")
    values = {
        "PYTHONUNBUFFERED": "1",
        "RAY_DASHBOARD_ADDRESS": address,
        "RAY_JOB_SUBMISSION_ID": progress.status.job_id,
        SCHEDULED_TIME_VARIABLE: progress.scheduled_time,
    }
    add_env(container, variables(**{name: literally(v) for name, v in values.items() if v}))


@cache
def _submit_script() -> str:
    return (files("workers.controllers.ray_job") / "submit.py").read_text()
