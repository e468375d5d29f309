"""Keeps a PodGroup for each Workload of a Queue, because those are what `vcctl queue` counts.

The Workload owns its PodGroup, so the garbage collector removes it.
"""

from contextlib import suppress

from shared.api.kueue.workload import WORKLOAD
from shared.api.kueue.workload_status import ADMITTED, FINISHED, PODS_READY
from shared.api.objects import controller_reference, has_condition, is_being_deleted
from shared.api.resources import Json
from shared.api.volcano.pod_group import POD_GROUP
from shared.api.volcano.queue import VOLCANO_QUEUE_LABEL
from shared.kube.errors import AlreadyExists, ApiError
from workers.runtime.controller import ReconcileContext


def pod_group_fields(workload: Json) -> Json:
    size = sum(each["count"] for each in workload["spec"]["podSets"])
    queue = workload["metadata"]["labels"][VOLCANO_QUEUE_LABEL]
    return {"spec": {"queue": queue, "minMember": size}, "status": {"phase": _phase(workload)}}


def write_pod_group(ctx: ReconcileContext, workload: Json) -> Json:
    """Returns the memo. It has the PodGroup's uid, so that each change costs one request."""
    if is_being_deleted(workload):
        return {}
    namespace, name, uid = (workload["metadata"][each] for each in ("namespace", "name", "uid"))
    owner = controller_reference(WORKLOAD, name, uid) | {"blockOwnerDeletion": False}
    metadata = {"name": name, "namespace": namespace, "ownerReferences": [owner]}
    fields = {"metadata": metadata} | workload["podGroup"]
    if "uid" in ctx.memo:
        with suppress(ApiError):  # It may be gone or replaced. Any other error comes again below.
            ctx.kube.patch(POD_GROUP, {"metadata": metadata | ctx.memo}, fields)
            return ctx.memo
    try:
        return {"uid": ctx.kube.create(POD_GROUP, POD_GROUP.manifest(**fields))["metadata"]["uid"]}
    except AlreadyExists:
        if (found := ctx.kube.get(POD_GROUP, namespace, name)) is None:
            raise
        return {"uid": ctx.kube.patch(POD_GROUP, found, fields)["metadata"]["uid"]}


def _phase(workload: Json) -> str:
    if has_condition(workload, FINISHED):
        return "Completed"
    if has_condition(workload, ADMITTED):
        return "Running" if has_condition(workload, PODS_READY) else "Inqueue"
    return "Pending"
