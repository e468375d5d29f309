"""Waits for jobs to end."""

import re
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TextIO

from batchyard.client import background
from batchyard.client.connection import Connection
from batchyard.client.following import follow
from batchyard.client.job_kinds import Kind, Outcome, Summary
from batchyard.client.kinds import Job
from batchyard.client.text import Styled, note, show_wrapped
from shared.api.events import name_some
from shared.api.indexes import format_indexes
from shared.api.resources import Json
from shared.api.volcano import job as volcano
from shared.api.volcano.array import failed_array_indexes
from shared.errors import Problem
from shared.merged import Merged


def summaries(
    connection: Connection, jobs: Sequence[Job], *, relist: bool = False
) -> Iterator[tuple[Job, Summary]]:
    """Yields each new phase or reason, until all the jobs have an outcome.

    It sees every change since the jobs were read, so even one that is deleted as soon as it ends
    shows its outcome. Jobs that are not new need `relist`: the changes since the oldest one's
    version include states that the others have left behind.
    """
    groups = defaultdict(list)
    for job in jobs:
        groups[job.kind, job.namespace].append(job)
    yield from Merged(_until_ended(connection, group, relist) for group in groups.values())


def wait_for_jobs(connection: Connection, jobs: Sequence[Job]) -> list[tuple[Job, Outcome]]:
    """Shows their phases, and returns each as it was when it ended."""
    ended = []
    for job, summary in summaries(connection, _until_up(jobs)):
        show_summary(job, summary)
        if summary.outcome is not None:
            note_failed_indexes(job)
            ended.append((job, summary.outcome))
    return ended


def wait_until(
    connection: Connection, jobs: Sequence[Job], phase: str | None, timeout: float | None
) -> int:
    """Until each job has ended, or is in `phase`. Returns the exit code."""
    waiting, codes = {job.uid: job.title for job in jobs}, []

    def follow_all() -> None:
        for job, summary in summaries(connection, jobs if phase else _until_up(jobs), relist=True):
            if job.uid not in waiting:
                continue
            show_summary(job, summary)
            if phase and summary.phase.lower() == phase.lower():
                del waiting[job.uid]
            elif summary.outcome is not None:
                note_failed_indexes(job)
                codes.append(summary.outcome.value)
                del waiting[job.uid]
            if not waiting:
                return

    try:
        background.start(follow_all).result(timeout)
    except TimeoutError:
        left = list(waiting.values())
        raise Problem(f"timed out waiting for {name_some(left[:5], len(left))}") from None
    return min(filter(None, codes), default=0)


def _until_up(jobs: Sequence[Job]) -> list[Job]:
    """A service never ends, so for a wait it has succeeded once all its replicas are ready."""

    def summary(kind: Kind, obj: Json) -> Summary:
        found = kind.summary(obj)
        return replace(found, outcome=Outcome.SUCCEEDED) if found.phase == "Running" else found

    serving = {job.kind for job in jobs if job.serves}
    awaited = {kind: replace(kind, summary=partial(summary, kind)) for kind in serving}
    return [Job(awaited[job.kind], job.obj) if job.serves else job for job in jobs]


def show_summary(job: Job, summary: Summary, stream: TextIO | None = None) -> None:
    phase = summary.styled_phase
    show_wrapped(
        Styled(time.strftime("%H:%M:%S "), "dim"),
        f"{job.title} ",
        Styled(f"{phase.text:<11} ", f"bold {phase.style}"),
        text=": ".join(filter(None, (summary.reason, summary.message))),
        stream=stream,
    )


def note_failed_indexes(job: Job) -> None:
    """A sweep's message may cut a long list short, and this line is for pasting."""
    if job.kind.resource != volcano.JOB:
        return
    if failed := failed_array_indexes(volcano.Job.read(job.obj)):
        note(f"To run the failed indexes of {job.title} again: --array {format_indexes(failed)}")


def _until_ended(
    connection: Connection, jobs: Sequence[Job], relist: bool
) -> Iterator[tuple[Job, Summary]]:
    waiting = {job.uid: _Shown() for job in jobs}
    for job, summary in _changes(connection, jobs, relist):
        if job.uid not in waiting or not summary.phase:
            continue
        if waiting[job.uid].is_news(summary):
            yield job, summary
        if summary.outcome is not None:
            del waiting[job.uid]
        if not waiting:
            return


class _Shown:
    """What has been said of one job, so that it is not said again with other numbers."""

    def __init__(self) -> None:
        self._said: set[tuple[str, int, str, str]] = set()

    def is_news(self, summary: Summary) -> bool:
        # A running sweep goes round the same few reasons, with a new Workload's name each time.
        goes_round = summary.phase == "Running"
        words = re.sub(r"\S*\d\S*" if goes_round else r"\d", "", summary.message)
        key = summary.phase, summary.retries, summary.reason, words
        if key in self._said and summary.outcome is None:
            return False
        self._said = {key, *(each for each in self._said if goes_round and each[:2] == key[:2])}
        return True


def _changes(
    connection: Connection, jobs: Sequence[Job], relist: bool
) -> Iterator[tuple[Job, Summary]]:
    """The jobs are of one kind and namespace, so one watch serves them all."""
    first = jobs[0]
    for job in jobs:
        yield job, job.summary()
    for changes in follow(
        connection,
        first.kind.resource,
        first.namespace,
        fields=f"metadata.name={first.name}" if len(jobs) == 1 else None,
        known=[job.obj for job in jobs],
        relist=relist,
    ):
        for change in changes:
            job = Job(first.kind, change.obj)
            yield job, job.summary(gone=change.gone)
