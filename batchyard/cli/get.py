"""Lists jobs, once or as they change."""

import time
from collections.abc import Iterator, Sequence
from itertools import chain

from batchyard.cli.columns import cells, headings, starts_by_job, workloads_by_job
from batchyard.cli.commands.options import GetFormat
from batchyard.cli.objects import show_objects
from batchyard.cli.selection import Selection
from batchyard.client.connection import Connection
from batchyard.client.following import follow
from batchyard.client.job_kinds import Kind, Outcome, Summary
from batchyard.client.jobs import find_jobs, readable_kinds
from batchyard.client.kinds import KINDS, Job
from batchyard.client.text import Table, show
from shared.kube.mirror import Change
from shared.merged import Merged

_COST_TO_PAUSE = 10
"""An estimate reads the whole cluster, so a watch spends at most a tenth of its time on them."""


def get_jobs(connection: Connection, selection: Selection, output: GetFormat | None) -> bool:
    """False if a named job was not found."""
    jobs = selection.find(connection)
    if output in (GetFormat.JSON, GetFormat.YAML):
        show_objects([job.obj for job in jobs], output, as_list=len(selection.references) != 1)
    else:
        _Rows(connection, selection, output).show([(job, job.summary()) for job in jobs])
    return len(jobs) >= len(selection.references)


def watch_jobs(connection: Connection, selection: Selection, output: GetFormat | None) -> bool:
    """Returns only if a named job was not found.

    A job that leaves the chosen phases is shown once more, with the phase that it has entered.
    """
    rows = _Rows(connection, selection, output)
    shown: dict[str, Summary] = {}
    for batch in _batches(connection, selection):
        changed = []
        for job, change in batch:
            gone = Summary("Deleted", outcome=Outcome.DELETED)
            summary = gone if change.gone else job.summary()
            earlier, matches = shown.pop(job.uid, None), selection.matches(job)
            if matches and not change.gone:
                shown[job.uid] = summary
            if not (matches or earlier):
                continue
            if output in (GetFormat.JSON, GetFormat.YAML):
                show_objects([job.obj], output, as_list=False)
            elif earlier != summary:
                changed.append((job, summary))
        rows.show(changed)
    return False


def _batches(connection: Connection, selection: Selection) -> Iterator[list[tuple[Job, Change]]]:
    named = {(job.kind, job.name) for job in find_jobs(connection, selection.references)}
    if selection.references and not named:
        return
    namespace = selection.namespace(connection)
    kinds = {kind for kind, _ in named} or readable_kinds(connection, KINDS, namespace)

    def changes_of(kind: Kind) -> Iterator[list[tuple[Job, Change]]]:
        labels = kind.selector(selection.labels)
        for changes in follow(connection, kind.resource, namespace, labels=labels):
            jobs = ((Job(kind, c.obj), c) for c in changes if not kind.is_a_child(c.obj))
            yield [(job, change) for job, change in jobs if not named or (kind, job.name) in named]

    streams = list(map(changes_of, kinds))
    # What exists already is one batch, so that its columns line up.
    listed = [each for stream in streams for each in next(stream)]
    yield from chain([listed], Merged(streams))


class _Rows:
    def __init__(
        self, connection: Connection, selection: Selection, output: GetFormat | None
    ) -> None:
        self._connection, self._namespace = connection, selection.namespace(connection)
        self._names_only = output is GetFormat.NAME
        self._headings = headings(everywhere=selection.everywhere, wide=output is GetFormat.WIDE)
        self._table = Table(*self._headings)
        self._estimate_again_at = 0.0

    def show(self, summaries: Sequence[tuple[Job, Summary]]) -> None:
        jobs = [job for job, _ in summaries]
        if self._names_only:
            for job in jobs:
                show(job.title)
            return
        workloads, now = workloads_by_job(self._connection, self._namespace, jobs), time.time()
        starts = {}
        if now >= self._estimate_again_at:
            starts = starts_by_job(self._connection, workloads, now)
            self._estimate_again_at = now + _COST_TO_PAUSE * (time.time() - now)
        rows = (
            cells(j, summary, workloads[j.uid], now, starts.get(j.uid)) for j, summary in summaries
        )
        self._table.show([[row[heading] for heading in self._headings] for row in rows])
