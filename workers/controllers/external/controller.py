"""One turn of a queued batch/v1 Job. Each takes one step, and its echo brings the next."""

from collections.abc import Set

from shared.api.batch import BATCH_JOB
from shared.api.events import Event
from shared.api.kueue.common import QUEUE_LABEL
from shared.api.kueue.workload_status import FINISHED
from shared.api.objects import is_being_deleted, pick
from shared.api.resources import POD, Json
from shared.store.keys import Key
from workers.controllers.external import decide
from workers.jobframework.demand import Demand, Grant, Slot
from workers.jobframework.gate import Gate
from workers.jobframework.watch import workload_watch
from workers.runtime.controller import Controller, ReconcileContext, Result, Watch
from workers.runtime.objects import patch_subject

NAME = "batch"

_LIVE_PODS = "status.phase!=Succeeded,status.phase!=Failed"


def _trim(job: Json) -> Json:
    metadata = pick(job["metadata"], "name", "namespace", "uid", "resourceVersion", "labels")
    metadata |= pick(job["metadata"], "deletionTimestamp")
    metadata["annotations"] = {
        name: text
        for name, text in job["metadata"].get("annotations", {}).items()
        if name.startswith(("kueue.x-k8s.io/", "batchyard.io/"))
    }
    return {"metadata": metadata} | pick(job, "spec", "status")


JOB_WATCH = Watch(
    "batch/jobs",
    BATCH_JOB,
    _trim,
    lambda job: [Key.of(NAME, job)],
    labels=QUEUE_LABEL,
)
WORKLOAD_WATCH = workload_watch(NAME, BATCH_JOB)


def reconcile(ctx: ReconcileContext) -> Result:
    job = ctx.cached_object(JOB_WATCH)
    gate = Gate(ctx, WORKLOAD_WATCH, BATCH_JOB, job)
    if job is None or is_being_deleted(job):
        gate.release(set(), lambda _: not _live_pods(ctx))
        return Result(ctx.deletion_summary(JOB_WATCH), timer=gate.recheck_at)

    demand = decide.demand_of(job)
    if not demand.ending and (done := _steer(ctx, job, gate, demand)) is not None:
        return Result(done)
    ending = demand.ending if any(not each.has(FINISHED) for each in gate.tickets) else None
    gate.sync(demand, lambda freed: _pods_are_gone(ctx, job, gate, demand, freed))
    if gate.obstacle:
        ctx.send_event(BATCH_JOB, job, Event("CannotQueue", gate.obstacle, warning=True))
    phase = "Complete" if ending and ending.succeeded else "Failed"
    return Result(f"Running to {phase}: {ending.message}" if ending else "", timer=gate.recheck_at)


def _steer(ctx: ReconcileContext, job: Json, gate: Gate, demand: Demand) -> str | None:
    """Takes the next step towards running or stopped, if there is one, and returns its summary."""
    grant, status = gate.grant(demand), job.get("status", {})
    if not decide.is_suspended(job):
        kueues = next((each for each in gate.tickets if each.is_kueues and each.reserved), None)
        if kueues and not decide.is_started(job):
            patch = decide.adoption_patch(job, kueues.workload.spec.pod_sets[0])
            patch_subject(ctx, BATCH_JOB, job, patch)
            return "adopted from Kueue"
        if decide.is_started(job) and (not demand.wanted or _covers(grant, job, demand)):
            return None
        patch_subject(ctx, BATCH_JOB, job, {"spec": {"suspend": True}})
        _tell(ctx, job, "Stopped", grant.waiting)
        return f"Running to Suspended: {grant.waiting or 'it has no quota'}"
    if status.get("active") or status.get("terminating"):
        return None
    if "startTime" in status:  # Until it is cleared, the template cannot be changed.
        patch_subject(ctx, BATCH_JOB, job, {"status": {"startTime": None}}, "status")
    elif decide.is_started(job):
        patch_subject(ctx, BATCH_JOB, job, decide.restore_patch(job))
    elif grant.seats and demand.wanted:
        seat = next(iter(grant.seats.values()))
        template = gate.place(job["spec"]["template"], seat)
        patch_subject(
            ctx,
            BATCH_JOB,
            job,
            decide.start_patch(job, template, len(grant.seats), len(demand.wanted)),
        )
        _tell(ctx, job, "Started", f"admitted to queue {demand.queue}")
        return f"Suspended to Running: admitted to queue {demand.queue}"
    else:
        return None
    return ""


def _covers(grant: Grant, job: Json, demand: Demand) -> bool:
    return len(grant.seats) >= min(job["spec"]["parallelism"], len(demand.wanted))


def _pods_are_gone(
    ctx: ReconcileContext, job: Json, gate: Gate, demand: Demand, freed: Set[Slot]
) -> bool:
    if len(_live_pods(ctx)) > min(index for _, index in freed):
        return False
    if decide.is_suspended(job) and not demand.ending:
        # A stalled worker may be about to start the Job. After this write, it cannot.
        version = gate.tickets[0].obj["metadata"]["resourceVersion"]
        patch_subject(
            ctx,
            BATCH_JOB,
            job,
            {"metadata": {"annotations": {decide.RELEASED_ANNOTATION: version}}},
        )
    return True


def _live_pods(ctx: ReconcileContext) -> list[Json]:
    labels = f"batch.kubernetes.io/controller-uid={ctx.key.uid}"
    return ctx.kube.list(POD, ctx.key.namespace, labels=labels, fields=_LIVE_PODS)


def _tell(ctx: ReconcileContext, job: Json, reason: str, message: str) -> None:
    occasion = job["metadata"]["resourceVersion"]
    ctx.send_event(BATCH_JOB, job, Event(reason, message, occasion=occasion))


BATCH = Controller(NAME, BATCH_JOB, (JOB_WATCH, WORKLOAD_WATCH), reconcile)
