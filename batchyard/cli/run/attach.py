"""Follows a run to its end: its log on standard output, and its phases on standard error."""

import sys
from collections.abc import Iterator

from batchyard.cli.logs.container import Line
from batchyard.cli.logs.job import follow_logs, show_line
from batchyard.cli.wait import note_failed_indexes, show_summary, summaries
from batchyard.client.connection import Connection
from batchyard.client.job_kinds import Outcome, Summary
from batchyard.client.kinds import Job
from batchyard.client.text import note, show, warn
from shared.errors import Problem
from shared.merged import Merged


def attach(connection: Connection, job: Job, *, has_one_pod: bool) -> Outcome:
    """The outcome is shown last, even if log lines arrive after it."""
    last = job, job.summary()
    try:
        for arrival in Merged[Line | tuple[Job, Summary]](
            [summaries(connection, [job]), _lines(connection, job)]
        ):
            if not isinstance(arrival, Line):
                last = arrival
                if last[1].outcome is None:
                    show_summary(*last, sys.stderr)
            elif has_one_pod:
                show(arrival.text)
            else:
                show_line(arrival)
    except KeyboardInterrupt:
        where = f"-n {job.namespace} {job.title}"
        note(f"{job.title} runs on. Follow it with `batchyard logs -f {where}`,")
        note(f"or end it with `batchyard delete {where}`")
        raise
    job, summary = last
    show_summary(job, summary, sys.stderr)
    note_failed_indexes(job)
    assert summary.outcome is not None
    return summary.outcome


def _lines(connection: Connection, job: Job) -> Iterator[Line]:
    """A log that cannot be read does not change the outcome, so it is only a warning."""
    try:
        for each in follow_logs(connection, job):
            if isinstance(each, Line):
                yield each
            elif each.error:
                warn(f"{each.run.source}: {each.error}")
    except Problem as problem:
        warn(f"no longer following the logs of {job.title}: {problem}")
