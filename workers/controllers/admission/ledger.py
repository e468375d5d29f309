"""Who holds quota and who waits for it, kept so that a turn reads only what it needs.

Entries are the one input. Tallies, lines and indexes follow from them, and only `put` and `drop`
change any of these.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from workers.controllers.admission.records import Entry, Figures, Line, Progress, Signature, Tally
from workers.controllers.admission.tables import Indexes, Source, Table
from workers.controllers.admission.tree import total

_DUE, _UNTOLD, _LEAVING, _ASSUMED, _CLAIMS = "due", "untold", "leaving", "assumed", "claims"
_NOTHING = Tally()
_READ_AHEAD = 32


class Ledger:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._indexes = Indexes(source)
        self._lines: dict[str, Table[Line]] = {}
        self._progress = Table(source, "progress", Progress)
        self.entries = Table(source, "entries", Entry)
        self.queue_tallies = Table(source, "cluster-queues", Tally)
        self.local_tallies = Table(source, "local-queues", Tally)
        self.signatures = Table(source, "signatures", Signature)
        self.figures = Table(source, "figures", Figures)
        # Where something has changed that could let a Workload in.
        self.stirred_queues: set[str] = set()
        self.stirred_local_queues: set[str] = set()

    @property
    def progress(self) -> Progress:
        return self._progress.get("turn") or Progress()

    def note(self, **changes: object) -> None:
        self._progress.put("turn", self.progress.but(**changes))

    def tally(self, queue: str) -> Tally:
        return self.queue_tallies.get(queue) or _NOTHING

    def lines(self, local_queue: str) -> Table[Line]:
        if local_queue not in self._lines:
            self._lines[local_queue] = Table(self._source, f"lines:{local_queue}", Line)
        return self._lines[local_queue]

    def load_heads(self, lines: Sequence[str]) -> None:
        self._indexes.load((f"line:{line}" for line in lines), 2)

    def head(self, line: str) -> str | None:
        """The place of the first in a line."""
        return next(iter(self._indexes.first(f"line:{line}", 1)), None)

    def in_line(self, line: str, count: int = 2**30) -> list[Entry]:
        return self._entries_at(self._indexes.first(f"line:{line}", count))

    def first_in(self, line: str) -> Entry:
        """Reads ahead, since the next ones are often admitted too."""
        places = self._indexes.first(f"line:{line}", _READ_AHEAD)
        if not self.entries.is_loaded(_uid_in(places[0])):
            self.entries.load(map(_uid_in, places))
        return self._entries_at(places[:1])[0]

    def holders(self, queue: str, count: int = 2**30) -> list[Entry]:
        return self._entries_at(self._indexes.first(f"holders:{queue}", count))

    def leaving(self) -> list[Entry]:
        return self._entries_at(self._indexes.all(_LEAVING))

    def assumed(self) -> list[Entry]:
        return self._entries_at(self._indexes.all(_ASSUMED))

    def claimants(self) -> list[Entry]:
        """The oldest claim comes first."""
        return self._entries_at(self._indexes.all(_CLAIMS))

    def untold(self, count: int) -> list[Entry]:
        return self._entries_at(self._indexes.first(_UNTOLD, count))

    def due(self, now: float, count: int) -> list[Entry]:
        members = self._indexes.first(_DUE, count)
        return self._entries_at([each for each in members if _time_in(each) <= now])

    def next_due(self) -> float | None:
        return next(map(_time_in, self._indexes.first(_DUE, 1)), None)

    def put(self, entry: Entry, line: Line | None = None) -> None:
        """`line` is needed when the entry may be the first of its shape."""
        self._replace(self.entries.get(entry.uid), entry, line)
        self.entries.put(entry.uid, entry)

    def update(self, uid: str, **changes: object) -> None:
        if entry := self.entries.get(uid):
            self.put(entry.but(**changes))

    def drop(self, uid: str) -> None:
        self._replace(self.entries.get(uid), None, None)
        self.entries.put(uid, None)

    def changes(self) -> tuple[list[tuple[str, str, str | None]], list[tuple[str, str, bool]]]:
        """For the commit: rows to write or delete, and members to add or remove."""
        tables: list[Table[Any]] = [self._progress, self.entries, self.signatures, self.figures]
        tables += [self.queue_tallies, self.local_tallies, *self._lines.values()]
        return [row for table in tables for row in table.changes()], list(self._indexes.changes())

    def _entries_at(self, members: Sequence[str]) -> list[Entry]:
        return self.entries.get_many([_uid_in(member) for member in members])

    def _replace(self, old: Entry | None, new: Entry | None, line: Line | None) -> None:
        before, after = set(_memberships(old)), set(_memberships(new))
        for index, member in before - after:
            self._indexes.remove(index, member)
        for index, member in after - before:
            self._indexes.add(index, member)
        if _standing(old) != _standing(new):
            if new:  # First, so that a line which it stays in is never empty.
                self._count(new, 1, line)
            if old:
                self._count(old, -1, None)

    def _count(self, entry: Entry, sign: int, first: Line | None) -> None:
        _add(self.local_tallies, entry.local_queue, entry, sign)
        self.stirred_local_queues.add(entry.local_queue)
        if entry.holding:
            _add(self.queue_tallies, entry.holding.queue, entry, sign)
            self.stirred_queues.add(entry.holding.queue)
        if entry.claim:
            self.stirred_queues.add(entry.claim.holding.queue)
        if entry.line:
            lines = self.lines(entry.local_queue)
            line = lines.get(entry.line) or first
            assert line is not None
            length = line.length + sign
            lines.put(entry.line, line.but(length=length) if length else None)


def _standing(entry: Entry | None) -> object:
    """What tallies, lines and decisions depend on."""
    return entry and (
        *(entry.local_queue, entry.priority, entry.queued_at, entry.pending),
        *(entry.line, entry.confirmed, entry.promise, entry.benched),
    )


def _memberships(entry: Entry | None) -> Iterator[tuple[str, str]]:
    """Each member ends in the entry's uid."""
    if entry is None:
        return
    if holding := entry.holding:
        yield f"holders:{holding.queue}", entry.place
        if holding.leaving:
            yield _LEAVING, entry.uid
    if entry.assumption:
        yield _ASSUMED, entry.uid
    elif entry.claim:
        yield _CLAIMS, f"{entry.claim.holding.since:017.6f} {entry.uid}"
    elif entry.line and not entry.benched:
        yield f"line:{entry.line}", entry.place
    if entry.due is not None:
        yield _DUE, f"{entry.due:018.6f} {entry.uid}"
    if entry.untold:
        yield _UNTOLD, entry.place


def _uid_in(member: str) -> str:
    return member.rpartition(" ")[2]


def _time_in(member: str) -> float:
    return float(member.partition(" ")[0])


def _add(tallies: Table[Tally], name: str, entry: Entry, sign: int) -> None:
    tally = tallies.get(name) or _NOTHING
    if holding := entry.holding:
        usage = {pair: sign * amount for pair, amount in holding.usage.items()}
        tally = tally.but(
            reserving=tally.reserving + sign,
            assumed=tally.assumed + sign * bool(entry.assumption),
            admitted=tally.admitted + sign * holding.admitted,
            reserved=total(tally.reserved, usage),
            in_use=total(tally.in_use, usage) if holding.admitted else tally.in_use,
            priorities=total(tally.priorities, {str(entry.priority): sign}),
        )
    else:
        tally = tally.but(pending=tally.pending + sign * entry.pending)
    tallies.put(name, tally if tally.pending or tally.reserving else None)
