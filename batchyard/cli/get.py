"""Lists jobs, once or as they change."""

import time
from collections.abc import Iterator, Sequence
from itertools import chain

from batchyard.client.connection import Connection
from batchyard.client.following import follow
from batchyard.client.job_kinds import Kind, Outcome, Summary
from batchyard.client.jobs import find_jobs, list_jobs, readable_kinds
from batchyard.client.kinds import KINDS, Job
from batchyard.client.text import Part, Table, format_age, note, show_json, show_list
from shared.api.times import parse_time
from shared.kube.mirror import Change
from shared.merged import Merged

_HEADINGS = ("NAME", "PHASE", "PODS", "RETRIES", "AGE", "REASON", "MESSAGE")


def get_jobs(
    connection: Connection, references: Sequence[str], *, everywhere: bool, as_json: bool
) -> bool:
    """False if a named job was not found."""
    namespace = None if everywhere else connection.namespace
    jobs = find_jobs(connection, references) if references else list_jobs(connection, namespace)
    if not as_json:
        _table(everywhere).show([_row(job, job.summary(), everywhere) for job in jobs])
        if not jobs and not references:
            note(f"No jobs in namespace {namespace}" if namespace else "No jobs")
    elif len(references) != 1:
        show_list([job.obj for job in jobs])
    elif jobs:
        show_json(jobs[0].obj)
    return len(jobs) >= len(references)


def watch_jobs(
    connection: Connection, references: Sequence[str], *, everywhere: bool, as_json: bool
) -> None:
    """Returns only if a named job was not found."""
    named = {(job.kind, job.name) for job in find_jobs(connection, references)}
    if references and not named:
        return
    namespace = None if everywhere else connection.namespace
    kinds = {kind for kind, _ in named} or readable_kinds(connection, KINDS, namespace)

    def changes_of(kind: Kind) -> Iterator[list[tuple[Job, Change]]]:
        for changes in follow(connection, kind.resource, namespace, labels=kind.required_label):
            jobs = ((Job(kind, change.obj), change) for change in changes)
            yield [(job, change) for job, change in jobs if not named or (kind, job.name) in named]

    streams = list(map(changes_of, kinds))
    # What exists already is one batch, so that its columns line up.
    listed = [each for stream in streams for each in next(stream)]
    table = _table(everywhere)
    shown: dict[str, Summary] = {}
    for batch in chain([listed], Merged(streams)):
        rows = []
        for job, change in batch:
            gone = Summary("Deleted", outcome=Outcome.DELETED)
            summary = gone if change.gone else job.summary()
            if as_json:
                show_json(job.obj)
            elif shown.pop(job.uid, None) != summary:
                rows.append(_row(job, summary, everywhere))
            if not change.gone:
                shown[job.uid] = summary
        table.show(rows)


def _table(everywhere: bool) -> Table:
    return Table("NAMESPACE", *_HEADINGS) if everywhere else Table(*_HEADINGS)


def _row(job: Job, summary: Summary, everywhere: bool) -> list[Part]:
    age = time.time() - parse_time(job.obj["metadata"]["creationTimestamp"])
    return [
        *([job.namespace] if everywhere else []),
        job.title,
        summary.styled_phase,
        summary.pods,
        str(summary.retries),
        format_age(age),
        summary.reason or "-",
        summary.message or "-",
    ]
