"""The watch that brings a kind's Workloads to their jobs' keys."""

from shared.api.kueue.common import JOB_UID_LABEL
from shared.api.kueue.workload import WORKLOAD
from shared.api.objects import pick
from shared.api.resources import Json, Resource
from shared.store.keys import Key
from workers.controller import Watch
from workers.gate.tickets import JOB_KIND_LABEL, JOB_NAME_ANNOTATION

_METADATA = ("name", "namespace", "uid", "resourceVersion", "deletionTimestamp", "finalizers")
_STATUS = ("conditions", "admission", "admissionChecks", "reclaimablePods")


def workload_watch(controller: str, resource: Resource) -> Watch:
    def keys(workload: Json) -> list[Key]:
        # Not by owner reference: an orphaned Workload would keep its finalizer for ever.
        metadata = workload["metadata"]
        name = metadata.get("annotations", {}).get(JOB_NAME_ANNOTATION)
        uid = metadata.get("labels", {}).get(JOB_UID_LABEL)
        return [Key(controller, metadata["namespace"], name, uid)] if name and uid else []

    labels = f"{JOB_KIND_LABEL}={resource.name}"
    return Watch(f"{controller}/workloads", WORKLOAD, _trim, keys, labels=labels)


def _trim(workload: Json) -> Json:
    return {
        "metadata": pick(workload["metadata"], *_METADATA, "labels", "annotations"),
        "spec": workload["spec"],
        "status": pick(workload.get("status", {}), *_STATUS),
    }
