"""What each step writes to a Workload."""

from collections.abc import Set

import orjson

from shared.api.conditions import set_condition
from shared.api.kueue.annotations import (
    ADOPTED_AT_ANNOTATION,
    ADOPTED_SHAPES_ANNOTATION,
    PODS_ANNOTATION,
    RUNNING_ANNOTATION,
)
from shared.api.kueue.common import IN_USE_FINALIZER
from shared.api.kueue.workload_status import ADMITTED, FINISHED, PODS_READY, QUOTA_RESERVED
from shared.api.resources import Json
from shared.api.times import format_time
from shared.api.volcano.queue import LONGEST_QUEUE_NAME, VOLCANO_QUEUE_LABEL
from workers.jobframework.decide import Step, Verb, reclaimable
from workers.jobframework.demand import Demand, Slot
from workers.jobframework.pod_sets import divide, pod_sets, shape_digest
from workers.jobframework.tickets import Ticket, format_division


def asking_for(demand: Demand, wanted: Set[Slot]) -> Json:
    division = divide(demand, wanted)
    named = demand.volcano_queue and len(demand.queue) <= LONGEST_QUEUE_NAME
    running = {RUNNING_ANNOTATION: "true"} if demand.uncharged else {}
    return {
        "metadata": {
            "labels": {VOLCANO_QUEUE_LABEL: demand.queue} if named else {},
            "annotations": {PODS_ANNOTATION: format_division(division)} | running,
        },
        "spec": {"queueName": demand.queue, "podSets": pod_sets(demand, division)},
    }


def patch_for(step: Step, demand: Demand, now: float) -> Json:
    ticket = step.ticket
    match step.verb:
        case Verb.ADOPT:
            return {"metadata": {"annotations": _adopted(ticket, demand, now)}}
        case Verb.REWRITE:
            patch = asking_for(demand, step.slots)
            patch["metadata"]["labels"].setdefault(VOLCANO_QUEUE_LABEL, None)
            for name in (RUNNING_ANNOTATION, ADOPTED_SHAPES_ANNOTATION):
                patch["metadata"]["annotations"].setdefault(name, None)
            return patch
        case Verb.NARROW:
            division = {name: members & step.slots for name, members in ticket.division.items()}
            return {"metadata": {"annotations": {PODS_ANNOTATION: format_division(division)}}}
        case Verb.LET_GO:
            finalizers = ticket.obj["metadata"]["finalizers"]
            return {"metadata": {"finalizers": [f for f in finalizers if f != IN_USE_FINALIZER]}}
        case Verb.REPORT:
            return {"status": _report(ticket, demand, now)}
        case Verb.VACATE:
            return {"status": _vacated(ticket, now)}
        case _:
            return {"status": _finished(ticket, demand, now)}


def _adopted(ticket: Ticket, demand: Demand, now: float) -> dict[str, str]:
    division = dict(ticket.division)
    if not demand.grows:  # An older Kueue leaves out a RayJob's submitter, which stops no job.
        for group in demand.templates.keys() - division.keys():
            division[group] = {slot for slot in demand.wanted if slot[0] == group}
    shapes = {group: shape_digest(template) for group, template in demand.templates.items()}
    return {
        PODS_ANNOTATION: format_division(division),
        ADOPTED_SHAPES_ANNOTATION: orjson.dumps(shapes).decode(),
        ADOPTED_AT_ANNOTATION: format_time(now),
    }


def _finished(ticket: Ticket, demand: Demand, now: float) -> Json:
    assert demand.ending
    reason = "Succeeded" if demand.ending.succeeded else "Failed"
    return _conditions(ticket, now, (FINISHED, True, reason, demand.ending.message))


def _report(ticket: Ticket, demand: Demand, now: float) -> Json:
    pods = [{"name": name, "count": count} for name, count in reclaimable(ticket).items()]
    status: Json = {"reclaimablePods": pods or None}
    if demand.ready and not ticket.has(PODS_READY):
        conditions = ticket.workload.status.conditions
        recovered = any(each.reason == "WaitForRecovery" for each in conditions)
        reason = "Recovered" if recovered else "Started"
        status |= _conditions(ticket, now, (PODS_READY, True, reason, "the job's pods are up"))
    elif ticket.has(PODS_READY) and not demand.ready:
        change = (PODS_READY, False, "WaitForRecovery", "too few of the job's pods are up")
        status |= _conditions(ticket, now, change)
    return status


def _vacated(ticket: Ticket, now: float) -> Json:
    return {"admission": None, "reclaimablePods": None} | _conditions(
        ticket,
        now,
        (QUOTA_RESERVED, False, "PendingEvaluation", ticket.why_not_admitted()),
        (ADMITTED, False, "NoReservation", "the Workload holds no quota"),
        (PODS_READY, False, "WaitForStart", "the job's pods are gone"),
    )


def _conditions(ticket: Ticket, now: float, *changes: tuple[str, bool, str, str]) -> Json:
    conditions = ticket.workload.status.conditions
    for change in changes:
        conditions = set_condition(conditions, *change, now)
    return {"conditions": [condition.to_json() for condition in conditions]}
