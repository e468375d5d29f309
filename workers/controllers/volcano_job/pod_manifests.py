"""Builds a job's pods, with the names, labels and annotations that Volcano's tools expect."""

from collections.abc import Iterable

import orjson

from shared.api.objects import controller_reference, pick
from shared.api.resources import POD, Json
from shared.api.volcano.array import ARRAY_ANNOTATION, ARRAY_INDEX_LABEL, array_index, array_of
from shared.api.volcano.job import (
    ATTEMPT_ANNOTATION,
    INDEX_LABEL,
    JOB,
    JOB_NAME_LABEL,
    NAMESPACE_LABEL,
    TASK_LABEL,
    Job,
    pod_name,
)
from shared.api.volcano.queue import VOLCANO_QUEUE_LABEL
from shared.api.volcano.task import Task
from workers.controllers.volcano_job import owned_resources
from workers.controllers.volcano_job.plugins.base import Plugin
from workers.controllers.volcano_job.pod_edits import append, containers
from workers.controllers.volcano_job.progress import Progress

_INHERITED = ("volcano.sh/preemptable", "volcano.sh/cooldown-time")


def pod_manifest(
    progress: Progress, plugins: Iterable[Plugin], volcano_scheduler: bool, task: Task, index: int
) -> Json:
    job = progress.job
    pod = POD.manifest(_metadata(progress, task, index), spec=_spec(job, task, volcano_scheduler))
    for claim in owned_resources.claims(job):
        source = {"persistentVolumeClaim": {"claimName": claim.name}}
        append(pod["spec"], "volumes", {"name": owned_resources.volume_name(claim.name)} | source)
    for volume in job.spec.volumes:
        name = owned_resources.volume_name(owned_resources.claim_name(job, volume))
        for container in containers(pod):
            append(container, "volumeMounts", {"name": name, "mountPath": volume.mount_path})
    for plugin in plugins:
        plugin.change_pod(job, task, index, pod)
    return pod


def _metadata(progress: Progress, task: Task, index: int) -> Json:
    job, name = progress.job, progress.job.metadata.name
    identity = {
        JOB_NAME_LABEL: name,
        TASK_LABEL: task.name,
        INDEX_LABEL: str(index),
        VOLCANO_QUEUE_LABEL: job.spec.queue,
    }
    history = {
        ATTEMPT_ANNOTATION: str(progress.tasks[task.name].attempt_of(index)),
        "volcano.sh/job-version": str(progress.version),
        "volcano.sh/job-retry-count": str(progress.retry_count),
    }
    return {
        "name": pod_name(name, task.name, index),
        "namespace": job.metadata.namespace,
        "labels": _labels(job, task, index) | identity,
        "annotations": _annotations(job, task) | identity | history,
        "ownerReferences": [controller_reference(JOB, name, job.metadata.uid)],
    }


def _spec(job: Job, task: Task, volcano_scheduler: bool) -> Json:
    spec: Json = orjson.loads(orjson.dumps(task.template.spec))  # A quick deep copy.
    scheduler = spec.get("schedulerName") or job.spec.scheduler_name or "volcano"
    absent = scheduler == "volcano" and not volcano_scheduler
    spec["schedulerName"] = "default-scheduler" if absent else scheduler
    if job.spec.priority_class_name and not spec.get("priorityClassName"):
        spec["priorityClassName"] = job.spec.priority_class_name
    if spec.get("hostNetwork") and not spec.get("dnsPolicy"):
        spec["dnsPolicy"] = "ClusterFirstWithHostNet"
    return spec


def _labels(job: Job, task: Task, index: int) -> Json:
    labels = task.template.metadata.labels | pick(job.metadata.labels, *_INHERITED)
    labels[NAMESPACE_LABEL] = job.metadata.namespace
    if task.partition_policy:
        labels["volcano.sh/partition-id"] = str(index // task.partition_policy.partition_size)
    if array := array_of(task):
        labels[ARRAY_INDEX_LABEL] = str(array_index(array, index))
    return labels


def _annotations(job: Job, task: Task) -> Json:
    own = job.metadata.annotations
    annotations = (
        task.template.metadata.annotations
        | pick(own, *_INHERITED, "volcano.sh/revocable-zone")
        | (pick(own, "volcano.sh/jdb-min-available") or pick(own, "volcano.sh/jdb-max-unavailable"))
    )
    annotations["volcano.sh/template-uid"] = f"{job.metadata.name}-{task.name}"
    annotations["scheduling.k8s.io/group-name"] = owned_resources.pod_group_name(job)
    annotations.pop(ARRAY_ANNOTATION, None)  # It may be long, and a pod needs only its own index.
    if task.topology_policy:
        annotations["volcano.sh/numa-topology-policy"] = task.topology_policy
    return annotations
