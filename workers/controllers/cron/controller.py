"""One turn of a cron object: observe, decide, record, act."""

from collections.abc import Sequence
from functools import partial

from shared.api.objects import is_being_deleted
from shared.api.resources import Json
from shared.cron.overdue import overdue_at
from workers.controllers.cron.decide import Observation, decide
from workers.controllers.cron.jobs import Job, job_manifest, trim_job
from workers.controllers.cron.kinds import RAY, VOLCANO, Cron, CronKind
from workers.runtime.controller import Controller, ReconcileContext, Result, Watch
from workers.runtime.objects import key_of_object, key_of_owner, trim_without_secrets, untrimmed
from workers.runtime.owner import CACHE_LAG_SECONDS, Owner
from workers.runtime.run_metrics import count_runs
from workers.runtime.summary import State


def reconcile(kind: CronKind, crons: Watch, jobs: Watch, ctx: ReconcileContext) -> Result:
    obj = ctx.cached_object(crons)
    if obj is None or is_being_deleted(obj):
        return Result(ctx.deletion_summary(crons))  # The garbage collector removes its jobs.
    obj = untrimmed(ctx, kind.resource, obj)
    owner = Owner(ctx, kind.resource, obj)
    cron = kind.model.read(obj)
    present, gone = _observe_jobs(kind, owner, cron, jobs)
    plan = decide(kind, Observation(cron, present, gone, owner.backoff.message), ctx.now)

    create = plan.create if owner.should_create(plan.create is not None) else None
    if plan.status != cron.status:
        owner.write_status(plan.status.to_json())
        count_runs(kind.name, cron.status, plan.status)
    elif create or plan.delete:
        owner.confirm()
    owner.send_events(*plan.events)
    delete = partial(owner.delete, kind.job_resource, propagation="Background")
    ctx.in_parallel(lambda job: delete(job.name, job.uid), plan.delete)
    if create:
        with owner.backing_off_on_error():
            owner.create(kind.job_resource, job_manifest(kind, obj, create))

    # A job that was created comes back as mail, and the turn that reads it records its start.
    retry_at = owner.backoff.retry_at or ctx.now + CACHE_LAG_SECONDS
    return Result(
        memo=owner.backoff.model_dump(exclude_defaults=True),
        timer=retry_at if plan.create else None,
        tick=plan.next_tick,
        overdue=overdue_at(cron.metadata.creation_timestamp, cron.spec, plan.status),
    )


def _observe_jobs(
    kind: CronKind, owner: Owner, cron: Cron, watch: Watch
) -> tuple[Sequence[Job], Sequence[Job]]:
    """The job of a run that is under way is looked up before it counts as absent."""
    present, departed = (list(map(Job.from_trimmed, each)) for each in owner.ctx.members(watch))
    under_way = {run.name for run in cron.status.batchyard.runs if not run.has_ended}
    under_way.update(job.name for job in cron.status.active)  # Volcano's lack the watch's label.
    unproven = under_way - {job.name for job in present}
    found = list(filter(None, owner.ctx.in_parallel(partial(_find, kind, owner), unproven)))
    found_uids = {job.uid for job in found}
    return [*present, *found], [job for job in departed if job.uid not in found_uids]


def _find(kind: CronKind, owner: Owner, name: str) -> Job | None:
    job = owner.find(kind.job_resource, name, {kind.job_label: owner.ctx.key.name})
    return Job.from_trimmed(trim_job(kind, job)) if job else None


def _states(status: Json) -> list[State]:
    runs = status.get("batchyard", {}).get("runs", ())
    return [State(run["outcome"], run.get("message", ""), f"run {run['name']}") for run in runs]


def _controller(kind: CronKind) -> Controller:
    crons = Watch(
        f"{kind.name}/crons",
        kind.resource,
        trim_without_secrets,
        partial(key_of_object, kind.name),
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
