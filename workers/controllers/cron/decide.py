"""Decides, from a schedule and its jobs, what to record and do. It does no I/O."""

from collections.abc import Sequence
from dataclasses import dataclass

from shared.api.events import Event
from shared.api.schedule import ActiveJob, CronStatus, Outcome, Run, ScheduleRecords
from shared.api.times import format_time
from shared.api.unserved_metadata import KUEUE_PREFIXES, VOLCANO_PREFIXES, unserved, unserved_events
from shared.cron.history import RunHistory
from workers.controllers.cron.jobs import INHERITED_LABELS, Job
from workers.controllers.cron.kinds import Cron, CronKind

_MOST_DELETIONS = 100


@dataclass(frozen=True)
class Observation:
    cron: Cron
    jobs: Sequence[Job] = ()
    gone: Sequence[Job] = ()
    """The last states of deleted jobs. A recorded job that is in neither list is gone too."""
    refusal: str = ""
    """Why the last attempt to create the pending run's job failed."""


@dataclass(frozen=True)
class Plan:
    status: CronStatus
    create: Run | None
    delete: list[Job]
    events: list[Event]
    next_tick: int | None


def decide(kind: CronKind, seen: Observation, now: float) -> Plan:
    cron = seen.cron
    history = RunHistory(cron.metadata, cron.spec, cron.status, now)
    if not history.runs:
        _count_earlier_ticks(history, seen.jobs)
    _record_jobs(history, seen)
    checked = kind.check_template(cron)
    history.advance(checked.problem)
    create = None if history.problem else history.pending
    if create:
        history.problem = seen.refusal
    if cron.status == CronStatus() or (create and create not in cron.status.batchyard.runs):
        prefixes = KUEUE_PREFIXES + VOLCANO_PREFIXES
        ignored = unserved(cron.metadata.to_json(), prefixes, set(INHERITED_LABELS))
        history.events += [*checked.warnings, *unserved_events(ignored)]

    living = [job for job in seen.jobs if not job.deleting]
    unwanted = [job for job in living if _is_unwanted(job, history.runs)]
    kept = [job for job in living if job not in unwanted]
    delete = [*unwanted, *_beyond_history(cron, kept)][:_MOST_DELETIONS]
    return Plan(_status(kind, cron, history), create, delete, history.events, history.next_tick)


def _count_earlier_ticks(history: RunHistory, jobs: Sequence[Job]) -> None:
    """The previous operator created a tick's job before it recorded the tick, and may have
    stopped in between."""
    minutes = (job.name.removeprefix(f"{history.metadata.name}-") for job in jobs)
    ticks = (60 * int(text) for text in minutes if text.isdecimal())
    times = [format_time(tick) for tick in ticks if tick <= history.now]
    history.last_tick = max(filter(None, [history.last_tick, *times]), default=None)


def _record_jobs(history: RunHistory, seen: Observation) -> None:
    """A job that came and went unseen still counts as its run's start, so it is not made again."""
    jobs = [*seen.gone, *seen.jobs]
    if (pending := history.pending) and (job := {j.name: j for j in jobs}.get(pending.name)):
        history.start(pending, uid=job.uid, start_time=job.created)

    # Jobs from before batchyard served the schedule count for its concurrencyPolicy.
    recorded = {run.name for run in history.runs}
    for job in seen.jobs:
        if job.name not in recorded and not (job.ending or job.deleting):
            times = {"scheduled_time": job.created, "start_time": job.created}
            history.runs.append(Run(name=job.name, uid=job.uid, outcome=Outcome.RUNNING, **times))

    by_uid, present = {job.uid: job for job in jobs}, {job.uid for job in seen.jobs}
    for run in history.active:
        job = by_uid.get(run.uid)
        if job and job.ending:
            history.end(run, job.ending.outcome, job.ending.message, at=job.ending.time)
        elif run.uid not in present:
            history.end(run, Outcome.DELETED, "its job was deleted before it ended")


def _is_unwanted(job: Job, runs: Sequence[Run]) -> bool:
    """It was replaced, or a stale worker made it after its run had got another job or had ended."""
    run = next((run for run in runs if run.name == job.name), None)
    return run is not None and (run.outcome == Outcome.REPLACED or run.uid != job.uid)


def _beyond_history(cron: Cron, jobs: Sequence[Job]) -> list[Job]:
    limits = {
        Outcome.SUCCEEDED: cron.spec.successful_jobs_history_limit,
        Outcome.FAILED: cron.spec.failed_jobs_history_limit,
    }
    newest_first = sorted(jobs, key=lambda job: (job.created, job.name), reverse=True)
    return [
        job
        for outcome, limit in limits.items()
        for job in [j for j in newest_first if j.ending and j.ending.outcome == outcome][limit:]
    ]


def _status(kind: CronKind, cron: Cron, history: RunHistory) -> CronStatus:
    successes = [run.end_time for run in history.runs if run.outcome == Outcome.SUCCEEDED]
    times = filter(None, [cron.status.last_successful_time, *successes])
    return CronStatus(
        **history.status_fields(),
        active=[
            ActiveJob(
                api_version=kind.job_resource.api_version,
                kind=kind.job_resource.kind,
                namespace=cron.metadata.namespace,
                name=run.name,
                uid=run.uid,
            )
            for run in history.active
        ],
        last_successful_time=max(times, default=None),
        batchyard=ScheduleRecords(**history.record_fields()),
    )
