"""Builds a job's pods, with the names, labels and annotations that Volcano's tools expect."""

from shared.api.objects import controller_reference, pick
from shared.api.resources import Json
from shared.api.volcano.job import (
    ATTEMPT_ANNOTATION,
    INDEX_LABEL,
    JOB,
    JOB_NAME_LABEL,
    TASK_LABEL,
    Job,
    pod_name,
)
from shared.api.volcano.job_status import JobStatus
from shared.api.volcano.task import Task

_INHERITED = ("volcano.sh/preemptable", "volcano.sh/cooldown-time")


def pod_manifest(job: Job, status: JobStatus, task: Task, index: int, attempt: int) -> Json:
    name = job.metadata.name
    identity = {
        JOB_NAME_LABEL: name,
        TASK_LABEL: task.name,
        INDEX_LABEL: str(index),
        "volcano.sh/queue-name": job.spec.queue,
    }
    history = {
        ATTEMPT_ANNOTATION: str(attempt),
        "volcano.sh/job-version": str(status.version),
        "volcano.sh/job-retry-count": str(status.retry_count),
    }
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {
            "name": pod_name(name, task.name, index),
            "namespace": job.metadata.namespace,
            "labels": _labels(job, task, index) | identity,
            "annotations": _annotations(job, task) | identity | history,
            "ownerReferences": [controller_reference(JOB, name, job.metadata.uid)],
        },
        "spec": _spec(job, task),
    }


def _labels(job: Job, task: Task, index: int) -> Json:
    labels = task.template.metadata.labels | pick(job.metadata.labels, *_INHERITED)
    labels["volcano.sh/job-namespace"] = job.metadata.namespace
    if task.partition_policy:
        labels["volcano.sh/partition-id"] = str(index // task.partition_policy.partition_size)
    return labels


def _annotations(job: Job, task: Task) -> Json:
    own = job.metadata.annotations
    annotations = (
        task.template.metadata.annotations
        | pick(own, *_INHERITED, "volcano.sh/revocable-zone")
        | (pick(own, "volcano.sh/jdb-min-available") or pick(own, "volcano.sh/jdb-max-unavailable"))
    )
    annotations["volcano.sh/template-uid"] = f"{job.metadata.name}-{task.name}"
    annotations["scheduling.k8s.io/group-name"] = f"{job.metadata.name}-{job.metadata.uid}"
    if task.topology_policy:
        annotations["volcano.sh/numa-topology-policy"] = task.topology_policy
    return annotations


def _spec(job: Job, task: Task) -> Json:
    spec = dict(task.template.spec)
    scheduler = spec.get("schedulerName") or job.spec.scheduler_name
    spec["schedulerName"] = "default-scheduler" if scheduler in ("volcano", "") else scheduler
    if job.spec.priority_class_name and not spec.get("priorityClassName"):
        spec["priorityClassName"] = job.spec.priority_class_name
    if spec.get("hostNetwork") and not spec.get("dnsPolicy"):
        spec["dnsPolicy"] = "ClusterFirstWithHostNet"
    return spec
