"""Decides, from one look at a schedule and its jobs, what to record and do. It does no I/O."""

from collections.abc import Sequence
from dataclasses import dataclass

from shared.api.events import Event
from shared.api.schedule import ActiveJob, CronStatus, Outcome, Run, ScheduleRecords
from shared.api.times import format_time
from shared.cron.history import RunHistory
from workers.controllers.cron.jobs import Job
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
    book = RunHistory.open(cron.metadata, cron.spec, cron.status, now)
    if not book.runs:
        _count_earlier_ticks(book, seen.jobs)
    _record_jobs(book, seen)
    review = kind.review(cron)
    book.advance(review.problem)
    create = None if book.problem else book.pending
    if create:
        book.problem = seen.refusal
    if cron.status == CronStatus() or (create and create not in cron.status.batchyard.runs):
        book.events += review.warnings

    living = [job for job in seen.jobs if not job.deleting]
    unwanted = [job for job in living if _is_unwanted(job, book.runs)]
    kept = [job for job in living if job not in unwanted]
    delete = [*unwanted, *_beyond_history(cron, kept)][:_MOST_DELETIONS]
    return Plan(_status(kind, cron, book), create, delete, book.events, book.next_tick)


def _count_earlier_ticks(book: RunHistory, jobs: Sequence[Job]) -> None:
    """The operator before us made a tick's job first, and may have stopped before recording it."""
    minutes = (job.name.removeprefix(f"{book.metadata.name}-") for job in jobs)
    ticks = (60 * int(text) for text in minutes if text.isdecimal())
    times = [format_time(tick) for tick in ticks if tick <= book.now]
    book.last_tick = max(filter(None, [book.last_tick, *times]), default=None)


def _record_jobs(book: RunHistory, seen: Observation) -> None:
    """A job that came and went unseen still counts as its run's start, so it is not made again."""
    jobs = [*seen.gone, *seen.jobs]
    if (pending := book.pending) and (job := {j.name: j for j in jobs}.get(pending.name)):
        book.start(pending, uid=job.uid, start_time=job.created)

    # Jobs from before batchyard served the schedule count for its concurrencyPolicy.
    recorded = {run.name for run in book.runs}
    for job in seen.jobs:
        if job.name not in recorded and not (job.ending or job.deleting):
            times = {"scheduled_time": job.created, "start_time": job.created}
            book.runs.append(Run(name=job.name, uid=job.uid, outcome=Outcome.RUNNING, **times))

    by_uid, present = {job.uid: job for job in jobs}, {job.uid for job in seen.jobs}
    for run in book.active:
        job = by_uid.get(run.uid)
        if job and job.ending:
            book.end(run, job.ending.outcome, job.ending.message, at=job.ending.time)
        elif run.uid not in present:
            book.end(run, Outcome.DELETED, "its job was deleted before it ended")


def _is_unwanted(job: Job, runs: Sequence[Run]) -> bool:
    """It was replaced, or a stale worker made it after its run had been settled otherwise."""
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


def _status(kind: CronKind, cron: Cron, book: RunHistory) -> CronStatus:
    successes = [run.end_time for run in book.runs if run.outcome == Outcome.SUCCEEDED]
    times = filter(None, [cron.status.last_successful_time, *successes])
    return CronStatus(
        **book.status_fields(),
        active=[
            ActiveJob(
                api_version=kind.job_resource.api_version,
                kind=kind.job_resource.kind,
                namespace=cron.metadata.namespace,
                name=run.name,
                uid=run.uid,
            )
            for run in book.active
        ],
        last_successful_time=max(times, default=None),
        batchyard=ScheduleRecords(**book.record_fields()),
    )
