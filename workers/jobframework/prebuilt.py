"""A job may name a Workload that somebody else has made for it. This module does no I/O.

That Workload takes the place of the job's first. Its spec is never rewritten, so it serves the job
only for as long as it asks for what the job's pods need.
"""

from collections.abc import Set

import orjson

from shared.admission.pods import read_template
from shared.admission.requests import pod_requests
from shared.api.conditions import find_condition
from shared.api.kueue.annotations import (
    ADOPTED_AT_ANNOTATION,
    ADOPTED_SHAPES_ANNOTATION,
    PODS_ANNOTATION,
    RUNNING_ANNOTATION,
)
from shared.api.kueue.common import IN_USE_FINALIZER, JOB_UID_LABEL, PREBUILT_NAME
from shared.api.kueue.workload_status import FINISHED
from shared.api.resources import Json
from shared.api.times import format_time
from shared.errors import Problem
from workers.jobframework.decide import Action, Change
from workers.jobframework.job_labels import CannotQueue
from workers.jobframework.job_workload import JobWorkload, format_pods
from workers.jobframework.patches import out_of_sync
from workers.jobframework.pod_ids import PodId, PodIds
from workers.jobframework.pod_sets import shape_digest
from workers.jobframework.request import QuotaRequest


class OutOfSync(Exception):
    """The Workload does not stand for the job's pods."""


def named_by(job: Json) -> str:
    given = (job["metadata"].get(each, {}).get(PREBUILT_NAME) for each in ("annotations", "labels"))
    return next(filter(None, given), "")


def check_unfinished(workload: JobWorkload) -> None:
    end = find_condition(workload.model.status.conditions, FINISHED)
    if end and end.status == "True":
        raise CannotQueue(
            f"its prebuilt Workload {workload.name} has finished ({end.reason}: {end.message}):"
            " create that anew"
        )


def check_available(workload: JobWorkload, job_uid: str, queue: str) -> None:
    """One that has lost its owner may still be charged for that job's pods."""
    metadata = workload.obj["metadata"]
    controllers = [o["uid"] for o in metadata.get("ownerReferences", ()) if o.get("controller")]
    if {*controllers, workload.model.metadata.labels.get(JOB_UID_LABEL, job_uid)} != {job_uid}:
        raise CannotQueue(f"its prebuilt Workload {workload.name} is another job's: name another")
    if workload.deleting:
        raise CannotQueue(f"its prebuilt Workload {workload.name} is being deleted: create it anew")
    check_unfinished(workload)
    if (its_queue := workload.model.spec.queue_name) != queue:
        raise CannotQueue(
            f"its prebuilt Workload {workload.name} is in the queue {its_queue!r}, and the job in"
            f" {queue!r}: put both in one"
        )


def replaces(named: str, first: JobWorkload) -> bool:
    """A job that still waits may come to name a Workload, or to name another."""
    return first.name != named and first.part == 0 and not first.reserved


def claim(workload: JobWorkload, marks: Json, request: QuotaRequest, now: float) -> Json:
    """The patch that makes it the job's, with the metadata in `marks`, or that finishes it."""
    try:
        annotations = marks["annotations"] | _covering(workload, request, exactly=True)
    except OutOfSync as why:
        return out_of_sync(workload, str(why), now)
    annotations[ADOPTED_AT_ANNOTATION] = format_time(now)
    if request.uncharged:
        annotations[RUNNING_ANNOTATION] = "true"
    metadata = workload.obj["metadata"]
    owners = (*metadata.get("ownerReferences", ()), *marks.get("ownerReferences", ()))
    return {
        "metadata": {
            "labels": marks["labels"],
            "annotations": annotations,
            "finalizers": sorted({*metadata.get("finalizers", ()), IN_USE_FINALIZER}),
            "ownerReferences": list({each["uid"]: each for each in owners}.values()),
        }
    }


def instead_of(
    change: Change, named: str, request: QuotaRequest, now: float
) -> tuple[Change, Json | None]:
    """Where a job's own Workload would be rewritten or replaced, a prebuilt one is finished.

    Returns the change to make, and its patch if that is not the usual one. It may be empty.
    """
    workload = change.workload
    is_replaced = change.action is Action.DELETE and not workload.pods.isdisjoint(request.wanted)
    if workload.name != named or not (is_replaced or change.action is Action.UPDATE_SPEC):
        return change, None
    if workload.has(FINISHED):
        return Change(Action.REMOVE_FINALIZER, workload), None if workload.has_finalizer else {}
    finish = Change(Action.FINISH, workload)
    if is_replaced:
        return finish, out_of_sync(workload, "the job has changed since it got its quota", now)
    try:
        annotations = _covering(workload, request, exactly=False)
    except OutOfSync as why:
        return finish, out_of_sync(workload, str(why), now)
    is_current = annotations.items() <= workload.model.metadata.annotations.items()
    return change, {} if is_current else {"metadata": {"annotations": annotations}}


def _covering(workload: JobWorkload, request: QuotaRequest, *, exactly: bool) -> dict[str, str]:
    """The annotations that say which pods it stands for. Raises OutOfSync.

    A job that has run may want fewer pods than it began with, so `exactly` is for the first time.
    """
    if workload.model.spec.queue_name != request.queue:
        raise OutOfSync(f"the job has moved to the queue {request.queue}")
    wanted = PodIds(request.wanted)
    unused = {each.name: each for each in workload.model.spec.pod_sets if each.count}
    pods_by_set: dict[str, Set[PodId]] = {}
    for group in filter(wanted.in_group, request.templates):
        pods, charge = wanted.only(group), _charge_of(request.templates[group])
        fitting = [
            name
            for name, each in unused.items()
            if (each.count == len(pods) if exactly else each.count >= len(pods))
            and _charge_of(each.template) == charge
        ]
        if not fitting:
            raise OutOfSync(f"no pod set has the {len(pods)} pods of {group}, with their requests")
        pods_by_set[unused.pop(group if group in fitting else fitting[0]).name] = pods
    if exactly and unused:
        raise OutOfSync(f"the job has no pods for the pod set {min(unused)}")
    shapes = {group: shape_digest(template) for group, template in request.templates.items()}
    return {
        PODS_ANNOTATION: format_pods(pods_by_set),
        ADOPTED_SHAPES_ANNOTATION: orjson.dumps(shapes).decode(),
    }


def _charge_of(template: Json) -> object:
    """A LimitRange fills in each container, and a RuntimeClass adds overhead, so they count too."""
    try:
        pod = read_template(template)
        requests = pod_requests(pod, (), {})
    except Problem as problem:
        raise OutOfSync(str(problem)) from None
    containers = [
        sorted({*each.resources.requests, *each.resources.limits})
        for each in (*pod.init_containers, *pod.containers)
    ]
    return requests, containers, pod.runtime_class_name, bool(pod.resource_claims)
