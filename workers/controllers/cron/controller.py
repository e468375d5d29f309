"""One turn of a cron object: observe, decide, record, act."""

from collections.abc import Sequence
from functools import partial

from shared.api.events import Event
from shared.api.objects import is_being_deleted
from shared.api.resources import Json
from shared.api.schedule import Run
from shared.cron.overdue import overdue_at
from workers.controllers.cron.decide import Observation, decide
from workers.controllers.cron.jobs import Job, job_manifest, trim_job
from workers.controllers.cron.kinds import RAY, VOLCANO, Cron, CronKind
from workers.jobframework.pods.memo import CACHE_LAG_SECONDS, Refusal
from workers.runtime.controller import Controller, ReconcileContext, Result, Watch
from workers.runtime.objects import (
    Refused,
    create_owned,
    delete_owned,
    find_owned,
    key_of_owner,
    key_of_subject,
    trim_subject,
    whole_subject,
)
from workers.runtime.run_metrics import count_runs
from workers.runtime.summary import State


def reconcile(kind: CronKind, crons: Watch, jobs: Watch, ctx: ReconcileContext) -> Result:
    subject = ctx.cached_object(crons)
    if subject is None or is_being_deleted(subject):
        return Result(ctx.deletion_summary(crons))  # The garbage collector removes its jobs.
    subject = whole_subject(ctx, kind.resource, subject)
    cron = kind.model.read(subject)
    refusal = Refusal.model_validate(ctx.memo) if ctx.memo else None
    present, gone = _observe_jobs(kind, ctx, cron, jobs)
    plan = decide(
        kind, Observation(cron, present, gone, refusal.message if refusal else ""), ctx.now
    )

    refusal = refusal if plan.create else None
    create = None if refusal and ctx.now < refusal.retry_at else plan.create
    if plan.status != cron.status:
        ctx.write_status(kind.resource, subject, plan.status.to_json())
        count_runs(kind.name, cron.status, plan.status)
    elif create or plan.delete:
        ctx.confirm(kind.resource, subject)
    for event in plan.events:
        ctx.send_event(kind.resource, subject, event)
    ctx.in_parallel(partial(_delete, kind, ctx), plan.delete)
    if create:
        refusal = _create(kind, ctx, subject, create, refusal)

    # A job that was created comes back as mail, and the turn that reads it records its start.
    retry_at = refusal.retry_at if refusal else ctx.now + CACHE_LAG_SECONDS
    return Result(
        memo=refusal.model_dump() if refusal else {},
        timer=retry_at if plan.create else None,
        tick=plan.next_tick,
        overdue=overdue_at(cron.metadata.creation_timestamp, cron.spec, plan.status),
    )


def _observe_jobs(
    kind: CronKind, ctx: ReconcileContext, cron: Cron, watch: Watch
) -> tuple[Sequence[Job], Sequence[Job]]:
    """The job of a run that is under way is looked up before it counts as absent."""
    present, departed = (list(map(Job.from_trimmed, each)) for each in ctx.members(watch))
    under_way = {run.name for run in cron.status.batchyard.runs if not run.has_ended}
    under_way.update(job.name for job in cron.status.active)  # Volcano's lack the watch's label.
    unproven = under_way - {job.name for job in present}
    found = list(filter(None, ctx.in_parallel(partial(_find, kind, ctx), unproven)))
    found_uids = {job.uid for job in found}
    return [*present, *found], [job for job in departed if job.uid not in found_uids]


def _find(kind: CronKind, ctx: ReconcileContext, name: str) -> Job | None:
    job = find_owned(ctx, kind.job_resource, name)
    if job is None:
        return None
    if kind.job_label not in job["metadata"].get("labels", {}):  # The watch cannot see it.
        labels = {kind.job_label: ctx.key.name}
        ctx.kube.patch(kind.job_resource, job, {"metadata": {"labels": labels}})
    return Job.from_trimmed(trim_job(kind, job))


def _create(
    kind: CronKind, ctx: ReconcileContext, subject: Json, run: Run, earlier: Refusal | None
) -> Refusal | None:
    try:
        create_owned(ctx, kind.job_resource, job_manifest(kind, subject, run))
    except Refused as refused:
        if not earlier or earlier.message != str(refused):
            event = Event("FailedCreate", str(refused), warning=True)
            ctx.send_event(kind.resource, subject, event)
        return Refusal.following(earlier, str(refused), ctx.now)
    return None


def _delete(kind: CronKind, ctx: ReconcileContext, job: Job) -> None:
    delete_owned(ctx, kind.job_resource, job.name, job.uid, "Background")


def _states(status: Json) -> list[State]:
    runs = status.get("batchyard", {}).get("runs", ())
    return [State(run["outcome"], run.get("message", ""), f"run {run['name']}") for run in runs]


def _controller(kind: CronKind) -> Controller:
    crons = Watch(
        f"{kind.name}/crons",
        kind.resource,
        trim_subject,
        partial(key_of_subject, kind.name),
    )
    jobs = Watch(
        f"{kind.name}/jobs",
        kind.job_resource,
        partial(trim_job, kind),
        partial(key_of_owner, kind.name),
        labels=kind.job_label,
    )
    return Controller(
        kind.name,
        kind.resource,
        (crons, jobs),
        partial(reconcile, kind, crons, jobs),
        states=_states,
    )


RAY_CRON_JOBS = _controller(RAY)
CRON_JOBS = _controller(VOLCANO)
