"""Builds a job's pods, with the names, labels and annotations that Volcano's tools expect."""

from collections.abc import Sequence
from dataclasses import dataclass

import orjson

from shared.api.objects import controller_reference, pick
from shared.api.resources import Json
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
from shared.api.volcano.job_status import JobStatus
from shared.api.volcano.queue import VOLCANO_QUEUE_LABEL
from shared.api.volcano.task import Task
from workers.controllers.volcano_job.owned_resources import claim_name, pod_group_name, volume_name
from workers.controllers.volcano_job.plugins.base import Plugin
from workers.controllers.volcano_job.pod_edits import append, containers

_INHERITED = ("volcano.sh/preemptable", "volcano.sh/cooldown-time")


@dataclass(frozen=True)
class PodBuilder:
    job: Job
    status: JobStatus
    plugins: Sequence[Plugin]
    volcano_scheduler: bool

    def pod(self, task: Task, index: int, attempt: int) -> Json:
        job = self.job
        pod: Json = {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": self._metadata(task, index, attempt),
            "spec": self._spec(task),
        }
        mounted = set()
        for volume in job.spec.volumes:
            claim = claim_name(job, volume)
            name = volume_name(claim)
            if claim not in mounted:
                append(
                    pod["spec"],
                    "volumes",
                    {"name": name, "persistentVolumeClaim": {"claimName": claim}},
                )
            mounted.add(claim)
            for container in containers(pod):
                append(container, "volumeMounts", {"name": name, "mountPath": volume.mount_path})
        for plugin in self.plugins:
            plugin.change_pod(job, task, index, pod)
        return pod

    def _metadata(self, task: Task, index: int, attempt: int) -> Json:
        job, name = self.job, self.job.metadata.name
        identity = {
            JOB_NAME_LABEL: name,
            TASK_LABEL: task.name,
            INDEX_LABEL: str(index),
            VOLCANO_QUEUE_LABEL: job.spec.queue,
        }
        history = {
            ATTEMPT_ANNOTATION: str(attempt),
            "volcano.sh/job-version": str(self.status.version),
            "volcano.sh/job-retry-count": str(self.status.retry_count),
        }
        return {
            "name": pod_name(name, task.name, index),
            "namespace": job.metadata.namespace,
            "labels": _labels(job, task, index) | identity,
            "annotations": _annotations(job, task) | identity | history,
            "ownerReferences": [controller_reference(JOB, name, job.metadata.uid)],
        }

    def _spec(self, task: Task) -> Json:
        spec: Json = orjson.loads(orjson.dumps(task.template.spec))  # A quick deep copy.
        scheduler = spec.get("schedulerName") or self.job.spec.scheduler_name or "volcano"
        absent = scheduler == "volcano" and not self.volcano_scheduler
        spec["schedulerName"] = "default-scheduler" if absent else scheduler
        if self.job.spec.priority_class_name and not spec.get("priorityClassName"):
            spec["priorityClassName"] = self.job.spec.priority_class_name
        if spec.get("hostNetwork") and not spec.get("dnsPolicy"):
            spec["dnsPolicy"] = "ClusterFirstWithHostNet"
        return spec


def _labels(job: Job, task: Task, index: int) -> Json:
    labels = task.template.metadata.labels | pick(job.metadata.labels, *_INHERITED)
    labels[NAMESPACE_LABEL] = job.metadata.namespace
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
    annotations["scheduling.k8s.io/group-name"] = pod_group_name(job)
    if task.topology_policy:
        annotations["volcano.sh/numa-topology-policy"] = task.topology_policy
    return annotations
