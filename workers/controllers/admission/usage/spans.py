"""When each Workload held what. No I/O.

The ledger keeps spans of time and not sums, so that the part that is already recorded can be cut
off, whoever recorded it. That is why nothing counts twice.
"""

from collections.abc import Iterable, Iterator

from shared.admission.entries import Record
from shared.admission.quota import split_flavor_resource
from shared.api.usage_records import UsageRow
from workers.controllers.admission.usage.runs import Run


class Span(Record):
    """A time in which a Workload held the same amounts. It includes its start, and not its end."""

    run: Run
    start: int
    end: int | None = None
    is_end_stated: bool = False
    """The Workload says when it finished. Any other end is only when admission noticed it."""


class Spans(Record):
    """Those of one Workload that are not wholly recorded yet, in order. Only the last is open."""

    items: list[Span] = []

    def seeing(self, run: Run | None, *, is_over: bool, now: int) -> "Spans":
        """`run` is what the Workload shows now, or showed last if it is finished or deleted."""
        spans = list(self.items)
        is_known = run and any(each.run.admitted_at == run.admitted_at for each in spans)
        is_open = bool(spans) and spans[-1].end is None
        if run and not is_known:
            spans = _then(spans, run, run.admitted_at)
        elif run and not is_over and not (is_open and spans[-1].run.usage == run.usage):
            spans = _then(spans, run.but(waited=None), now)
        if run and run.finished_at is not None:
            spans = _closed(spans, run.finished_at, is_stated=True)
        elif run is None or is_over:
            spans = _closed(spans, now)
        return Spans(items=spans)

    def after(self, time: int) -> "Spans":
        return Spans(items=[each for each in self.items if each.end is None or each.end >= time])

    def without_doubt(self, recorded_until: int) -> "Spans":
        """For a ledger that is behind the record. A Workload that it has only now found gone may
        have gone long before, and whoever wrote the record will have counted it until then."""
        return Spans(
            items=[
                each
                for each in self.items
                if each.end is None or each.is_end_stated or each.start >= recorded_until
            ]
        )

    def changes_from(self, time: int) -> bool:
        return any(each.start >= time or each.end is not None for each in self.after(time).items)


def _then(spans: list[Span], run: Run, start: int) -> list[Span]:
    spans = _closed(spans, start)
    return [*spans, Span(run=run, start=max(start, spans[-1].end or 0) if spans else start)]


def _closed(spans: list[Span], end: int, *, is_stated: bool = False) -> list[Span]:
    if not spans or spans[-1].end is not None:
        return spans
    return [*spans[:-1], spans[-1].but(end=max(end, spans[-1].start), is_end_stated=is_stated)]


def rows_between(spans: Iterable[Span], since: int, until: int) -> Iterator[UsageRow]:
    for span in spans:
        run = span.run
        seconds = min(until if span.end is None else span.end, until) - max(span.start, since)
        waited = run.waited if since <= run.admitted_at < until else None
        if seconds <= 0 and waited is None:
            continue
        amounts: dict[str, dict[str, float]] = {}
        for pair, amount in run.usage.items():
            flavor, resource = split_flavor_resource(pair)
            scale = 1000 if resource == "cpu" else 1
            amounts.setdefault(flavor, {})[resource] = amount * max(0, seconds) / scale
        namespace, _, local_queue = run.local_queue.partition("/")
        yield UsageRow(
            namespace=namespace,
            local_queue=local_queue,
            cluster_queue=run.cluster_queue,
            jobs=int(waited is not None),
            wait_seconds=waited or 0,
            longest_wait_seconds=waited or 0,
            resource_seconds=amounts,
        )
