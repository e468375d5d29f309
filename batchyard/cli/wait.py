"""Waits for jobs to end."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence

from batchyard.client.connection import Connection
from batchyard.client.following import Merged, follow
from batchyard.client.kinds import Job, Outcome, Standing
from batchyard.client.text import Styled, show_wrapped


def standings(connection: Connection, jobs: Sequence[Job]) -> Iterator[tuple[Job, Standing]]:
    """Yields each new phase or reason, until all the jobs have an outcome.

    It sees every change since the jobs were read, so even one that is deleted as soon as it ends
    shows its outcome.
    """
    groups = defaultdict(list)
    for job in jobs:
        groups[job.kind, job.namespace].append(job)
    yield from Merged(_until_ended(connection, group) for group in groups.values())


def wait_for_jobs(connection: Connection, jobs: Sequence[Job]) -> list[tuple[Job, Outcome]]:
    """Shows their phases, and returns each as it was when it ended."""
    ended = []
    for job, standing in standings(connection, jobs):
        show_standing(job, standing)
        if standing.outcome is not None:
            ended.append((job, standing.outcome))
    return ended


def show_standing(job: Job, standing: Standing) -> None:
    phase = standing.styled_phase
    show_wrapped(
        Styled(time.strftime("%H:%M:%S "), "dim"),
        f"{job.title} ",
        Styled(f"{phase.text:<11} ", f"bold {phase.style}"),
        text=": ".join(filter(None, (standing.reason, standing.message))),
    )


def _until_ended(connection: Connection, jobs: Sequence[Job]) -> Iterator[tuple[Job, Standing]]:
    waiting: dict[str, Standing | None] = {job.uid: None for job in jobs}
    for job, standing in _changes(connection, jobs):
        if job.uid not in waiting or not standing.phase:
            continue
        if _is_worth_showing(standing, waiting[job.uid]):
            yield job, standing
        waiting[job.uid] = standing
        if standing.outcome is not None:
            del waiting[job.uid]
        if not waiting:
            return


def _is_worth_showing(new: Standing, old: Standing | None) -> bool:
    """A message in which only the numbers have changed is not shown again."""

    def without_counts(standing: Standing) -> tuple[str, str, int, str]:
        words = "".join(each for each in standing.message if not each.isdigit())
        return standing.phase, standing.reason, standing.retries, words

    return old is None or new.outcome is not None or without_counts(new) != without_counts(old)


def _changes(connection: Connection, jobs: Sequence[Job]) -> Iterator[tuple[Job, Standing]]:
    """The jobs are of one kind and namespace, so one watch serves them all."""
    first = jobs[0]
    for job in jobs:
        yield job, job.standing()
    for changes in follow(
        connection,
        first.kind.resource,
        first.namespace,
        fields=f"metadata.name={first.name}" if len(jobs) == 1 else None,
        known=[job.obj for job in jobs],
    ):
        for change in changes:
            job = Job(first.kind, change.obj)
            yield job, job.standing(gone=change.gone)
