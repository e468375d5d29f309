"""The watch that brings a kind's Workloads to their jobs' keys."""

from shared.api.kueue.annotations import (
    JOB_KIND_LABEL,
    JOB_NAME_ANNOTATION,
    PART_ANNOTATION,
    QUEUED_KINDS,
)
from shared.api.kueue.common import JOB_UID_LABEL
from shared.api.kueue.workload import WORKLOAD
from shared.api.objects import owner_of, pick
from shared.api.resources import Json, Resource
from shared.store.keys import Key
from workers.jobframework.pod_sets import reduce_template
from workers.runtime.controller import Watch

_METADATA = ("name", "namespace", "uid", "resourceVersion", "deletionTimestamp", "finalizers")
_STATUS = ("conditions", "admission", "admissionChecks", "reclaimablePods")


def workload_watch(controller: str, *resources: Resource, by_kind: bool = False) -> Watch:
    """With `by_kind`, each key names the resource of its job."""

    def job_of(workload: Json) -> tuple[str, str] | None:
        labels = workload["metadata"].get("labels", {})
        # An orphaned Workload has no owner reference, and must still lose its finalizer.
        noted = workload["metadata"].get("annotations", {}).get(JOB_NAME_ANNOTATION)
        for each in resources:
            is_labelled = labels.get(JOB_KIND_LABEL) == each.name
            if name := (is_labelled and noted) or owner_of(workload, each).get("name"):
                return name, each.name if by_kind else ""
        return None

    def trim(workload: Json) -> Json:
        metadata, spec = workload["metadata"], workload.get("spec", {})
        annotations = metadata.get("annotations", {})
        if (job := job_of(workload)) is None:
            return {"metadata": pick(metadata, "name", "namespace", "uid")}
        if PART_ANNOTATION not in annotations:  # Kueue copies whole templates, secrets and all.
            pod_sets = [s | {"template": reduce_template(s["template"])} for s in spec["podSets"]]
            spec = spec | {"podSets": pod_sets}
        return {
            "metadata": pick(metadata, *_METADATA, "creationTimestamp", "labels", "annotations"),
            "job": job[0],
            "jobKind": job[1],
            "spec": spec,
            "status": pick(workload.get("status", {}), *_STATUS),
        }

    def keys(workload: Json) -> list[Key]:
        metadata = workload["metadata"]
        job, uid = workload.get("job"), metadata.get("labels", {}).get(JOB_UID_LABEL)
        kind = workload.get("jobKind", "")
        return [Key(controller, metadata["namespace"], job, uid, kind)] if job and uid else []

    # This also selects Kueue's Workloads, which have no kind label until they are adopted.
    others = ",".join(each.name for each in QUEUED_KINDS if each not in resources)
    labels = f"{JOB_UID_LABEL},{JOB_KIND_LABEL} notin ({others})"
    return Watch(f"{controller}/workloads", WORKLOAD, trim, keys, labels=labels)
