"""The patch for each change to a Workload."""

from collections.abc import Mapping, Set

import orjson

from shared.api.conditions import set_condition
from shared.api.kueue.annotations import (
    ADOPTED_AT_ANNOTATION,
    ADOPTED_SHAPES_ANNOTATION,
    PODS_ANNOTATION,
    RUNNING_ANNOTATION,
)
from shared.api.kueue.common import IN_USE_FINALIZER
from shared.api.kueue.topology_annotations import RANKS
from shared.api.kueue.workload_status import ADMITTED, FINISHED, PODS_READY, QUOTA_RESERVED
from shared.api.resources import Json
from shared.api.times import format_time
from shared.api.volcano.queue import VOLCANO_QUEUE_LABEL
from workers.jobframework.decide import Action, Change, reclaimable
from workers.jobframework.job_labels import CannotQueue
from workers.jobframework.job_workload import JobWorkload, format_pods
from workers.jobframework.pod_ids import PodId, PodIds
from workers.jobframework.pod_sets import group_into_pod_sets, pod_sets, shape_digest
from workers.jobframework.ranks import ranked_by_set
from workers.jobframework.request import QuotaRequest
from workers.jobframework.topology_requests import in_whole_slices, template_problem


def workload_fields(
    request: QuotaRequest, wanted: Set[PodId], optional: Set[PodId] = frozenset()
) -> Json:
    if problem := template_problem(request):
        raise CannotQueue(problem)
    pods_by_set = group_into_pod_sets(request, wanted)
    label = request.volcano_queue_label
    running = {RUNNING_ANNOTATION: "true"} if request.uncharged else {}
    return {
        "metadata": {
            "labels": {VOLCANO_QUEUE_LABEL: label} if label else {},
            "annotations": {PODS_ANNOTATION: format_pods(pods_by_set)}
            | running
            | _ranks(request, pods_by_set),
        },
        "spec": {"queueName": request.queue, "podSets": pod_sets(request, pods_by_set, optional)},
    }


def patch_for(change: Change, request: QuotaRequest, now: float) -> Json:
    workload = change.workload
    match change.action:
        case Action.ADOPT:
            return {"metadata": {"annotations": _adopted(workload, request, now)}}
        case Action.UPDATE_SPEC:
            patch = workload_fields(request, change.pods, change.optional)
            patch["metadata"]["labels"].setdefault(VOLCANO_QUEUE_LABEL, None)
            for name in (RUNNING_ANNOTATION, ADOPTED_SHAPES_ANNOTATION, RANKS):
                patch["metadata"]["annotations"].setdefault(name, None)
            return patch
        case Action.COVER_ADMITTED | Action.SHRINK:
            return {"metadata": {"annotations": _covering(change, request)}}
        case Action.REMOVE_FINALIZER:
            finalizers = workload.obj["metadata"]["finalizers"]
            return {"metadata": {"finalizers": [f for f in finalizers if f != IN_USE_FINALIZER]}}
        case Action.UPDATE_STATUS:
            return {"status": _status(workload, request, now)}
        case Action.CLEAR_ADMISSION:
            return {"status": _without_admission(workload, now)}
        case _:
            return {"status": _finished(workload, request, now)}


def _covering(change: Change, request: QuotaRequest) -> Json:
    """Pods keep their ranks when others leave. After a partial admission, they get new ones."""
    workload = change.workload
    pods_by_set = {name: members & change.pods for name, members in workload.pods_by_set.items()}
    annotations: Json = {PODS_ANNOTATION: format_pods(pods_by_set)}
    if workload.has_topology_assignment and change.action is Action.SHRINK:
        annotations[RANKS] = format_pods(ranked_by_set(workload))
    elif workload.has_topology_assignment:
        annotations[RANKS] = _ranks(request, pods_by_set).get(RANKS)
    return annotations


def _ranks(request: QuotaRequest, pods_by_set: Mapping[str, Set[PodId]]) -> dict[str, str]:
    ranked = {name: in_whole_slices(request, name, pods) for name, pods in pods_by_set.items()}
    return {RANKS: format_pods(ranked)} if ranked != pods_by_set else {}


def _adopted(workload: JobWorkload, request: QuotaRequest, now: float) -> dict[str, str]:
    pods_by_set = dict(workload.pods_by_set)
    if not request.grows:  # An older Kueue leaves out a RayJob's submitter, yet it may run.
        for group in request.templates.keys() - pods_by_set.keys():
            pods_by_set[group] = PodIds(request.wanted).only(group)
    shapes = {group: shape_digest(template) for group, template in request.templates.items()}
    return {
        PODS_ANNOTATION: format_pods(pods_by_set),
        ADOPTED_SHAPES_ANNOTATION: orjson.dumps(shapes).decode(),
        ADOPTED_AT_ANNOTATION: format_time(now),
    }


def out_of_sync(workload: JobWorkload, why: str, now: float) -> Json:
    return {"status": _conditions(workload, now, (FINISHED, True, "OutOfSync", why))}


def _finished(workload: JobWorkload, request: QuotaRequest, now: float) -> Json:
    assert request.completion
    reason = "Succeeded" if request.completion.succeeded else "Failed"
    return _conditions(workload, now, (FINISHED, True, reason, request.completion.message))


def _status(workload: JobWorkload, request: QuotaRequest, now: float) -> Json:
    pods = [{"name": name, "count": count} for name, count in reclaimable(workload).items()]
    status: Json = {"reclaimablePods": pods or None}
    if request.ready and not workload.has(PODS_READY):
        conditions = workload.model.status.conditions
        recovered = any(each.reason == "WaitForRecovery" for each in conditions)
        reason = "Recovered" if recovered else "Started"
        status |= _conditions(workload, now, (PODS_READY, True, reason, "the job's pods are up"))
    elif workload.has(PODS_READY) and not request.ready:
        lost = (PODS_READY, False, "WaitForRecovery", "too few of the job's pods are up")
        status |= _conditions(workload, now, lost)
    return status


def _without_admission(workload: JobWorkload, now: float) -> Json:
    return {"admission": None, "reclaimablePods": None} | _conditions(
        workload,
        now,
        (QUOTA_RESERVED, False, "PendingEvaluation", workload.why_not_admitted()),
        (ADMITTED, False, "NoReservation", "the Workload holds no quota"),
        (PODS_READY, False, "WaitForStart", "the job's pods are gone"),
    )


def _conditions(workload: JobWorkload, now: float, *changes: tuple[str, bool, str, str]) -> Json:
    conditions = workload.model.status.conditions
    for change in changes:
        conditions = set_condition(conditions, *change, now)
    return {"conditions": [condition.to_json() for condition in conditions]}
