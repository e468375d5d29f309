"""Deletes what the Configuration file's objectRetentionPolicies no longer keep.

Each Workload that has ended has a key of its own, so that no admission waits for a deletion.
"""

from shared.api.kueue.annotations import PART_ANNOTATION, QUEUED_KINDS
from shared.api.kueue.common import JOB_UID_LABEL
from shared.api.kueue.configuration import WorkloadRetention, whole_seconds
from shared.api.kueue.workload import WORKLOAD
from shared.api.kueue.workload_status import FINISHED, REQUEUED
from shared.api.objects import controller_of, pick
from shared.api.resources import Json, Resource
from shared.api.scope import Scope
from shared.api.times import parse_time
from shared.settings import settings
from shared.store.keys import Key
from workers.runtime.controller import Controller, ReconcileContext, Result, Watch

NAME = "retention"


def _trim(workload: Json) -> Json:
    """Of a Workload that has not ended, it keeps only the name."""
    metadata = workload["metadata"]
    if not (end := _end_of(workload)):
        return {"metadata": pick(metadata, "name", "namespace", "uid")}
    kept = pick(
        metadata, "name", "namespace", "uid", "resourceVersion", "ownerReferences", "labels"
    )
    return {"metadata": kept} | end


def _end_of(workload: Json) -> Json:
    conditions = {each["type"]: each for each in workload.get("status", {}).get("conditions", ())}
    if (finished := conditions.get(FINISHED, {})).get("status") == "True":
        return {"finishedAt": parse_time(finished["lastTransitionTime"])}
    # A later Workload stands for only some of its job's pods, so its end is not the job's.
    is_first = workload["metadata"].get("annotations", {}).get(PART_ANNOTATION, "0") == "0"
    is_inactive = not workload.get("spec", {}).get("active", True)
    requeued = conditions.get(REQUEUED, {})
    if is_first and is_inactive and requeued.get("reason", "").startswith("DeactivatedDueTo"):
        return {"deactivatedAt": parse_time(requeued["lastTransitionTime"])}
    return {}


def _keys(workload: Json) -> list[Key]:
    return [Key.of(NAME, workload)] if workload.keys() - {"metadata"} else []


ENDED = Watch(f"{NAME}/workloads", WORKLOAD, _trim, _keys)


def controller_in(scope: Scope) -> Controller:
    """Without a policy it watches nothing."""
    watches = [ENDED] if scope.kueue.object_retention_policies.to_json() else []
    return Controller(NAME, WORKLOAD, watches, reconcile)


def expires_at(workload: Json, policy: WorkloadRetention) -> float | None:
    for field, kept_for in (
        ("finishedAt", policy.after_finished),
        ("deactivatedAt", policy.after_deactivated_by_kueue),
    ):
        if field in workload and kept_for is not None:
            return float(workload[field] + whole_seconds(kept_for))
    return None


def reconcile(ctx: ReconcileContext) -> Result:
    workload, policy = ctx.cached_object(ENDED), settings().kueue.object_retention_policies
    if workload is None or (at := expires_at(workload, policy.workloads)) is None:
        return Result()
    if at > ctx.now:
        return Result(timer=at)
    if (doomed := what_goes(workload, settings().scope)) is None:
        return Result()
    resource, obj = doomed
    ctx.confirm(WORKLOAD, workload)  # Somebody may just have reactivated it.
    ctx.kube.delete(resource, obj, propagation="Background")
    return Result(f"deleted {resource.kind} {obj['metadata']['name']}, as its retention has ended")


def what_goes(workload: Json, scope: Scope) -> tuple[Resource, Json] | None:
    """A job that stays would replace its deactivated Workload with an active one."""
    metadata = workload["metadata"]
    if "finishedAt" in workload:
        return WORKLOAD, workload
    for resource in (*QUEUED_KINDS, *(each.resource for each in scope.job_kinds)):
        if owner := controller_of(workload, resource):
            return resource, {"metadata": pick(owner, "name", "uid") | pick(metadata, "namespace")}
    has_a_job = metadata.get("ownerReferences") or JOB_UID_LABEL in metadata.get("labels", {})
    return None if has_a_job else (WORKLOAD, workload)
