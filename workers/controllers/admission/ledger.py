"""The scheduler's snapshot, kept from turn to turn, with the controller's own notes.

Redis holds the ledger as rows, which change only in a turn's commit. Each worker process also keeps
it parsed in memory, and reads only the rows that other processes have changed since. That memory is
a cache: a process that is too far behind, or whose last commit failed, reads all rows again.
"""

from collections.abc import Iterable
from operator import attrgetter
from typing import Any, Self, TypeVar

import orjson

from shared.admission.config import CONFIG_RESOURCES, AdmissionSettings
from shared.admission.entries import Consumption, Entry, EquivalenceClass, Record
from shared.admission.index import Index
from shared.admission.snapshot import Snapshot
from shared.api.events import Event
from shared.api.resources import LISTED, NAMESPACE, NODE, POD, Json, Resource
from shared.store.ledgers import LedgerReader, Row
from workers.controllers.admission.usage.spans import Spans

METRICS, USAGE = "metrics", "usage"
"""The tables that metrics are read from. `USAGE` follows from the entries, and is never loaded."""
_PROGRESS, _CLASSES, _ENTRIES = "progress", "classes", "entries"
_CONSUMPTION, _SPANS, UNSENT = "consumption", "spans", "unsent"
_RESOURCES = {resource.plural: resource for resource in (*CONFIG_RESOURCES, NAMESPACE)}
_INVENTORY = {resource.plural: resource for resource in (NODE, POD)}

Value = TypeVar("Value")


class QueueMetrics(Record):
    """A ClusterQueue as it was last reported, and what has happened in it."""

    state: str = "pending"
    cohort: str = ""
    pending: int = 0
    nominal: dict[str, int] = {}
    reservations: int = 0
    evictions: dict[str, int] = {}
    waits: dict[str, list[float]] = {}


class Fence(Record):
    """The admission ConfigMap, as this ledger last saw it."""

    uid: str
    version: str
    sequence: int
    digest: str
    written_at: float


class UnsentEvents(Record):
    """Those of one write to a Workload."""

    subject: Json
    events: list[Event]
    at: float


class Progress(Record):
    """What one turn leaves for the next."""

    fence: Fence | None = None
    settings: str = ""
    """Those of the last turn. If they differ from this turn's, everything is looked at again."""
    backlog: list[str] = []
    rechecks: dict[str, float] = {}
    sample_at: float | None = None
    usage_until: int | None = None
    """Usage before this time is in its record. None if that has not been read yet."""
    usage_due: float | None = None
    usage_relisted: bool = False
    """Mail may have been lost, and a relist sends none for the Workloads that have finished."""
    stale_statuses: list[tuple[str, str]] = []
    """The queues and cohorts whose status may be out of date, by plural and name, oldest first."""
    reported_at: float = 0
    busy_until: float = 0
    """When the writes so far would be done at a calm pace."""
    explained_at: float = 0
    events_due: float | None = None

    @property
    def timers(self) -> list[float | None]:
        return [self.sample_at, self.usage_due, self.events_due, *self.rechecks.values()]


class Ledger:
    def __init__(self, settings: AdmissionSettings) -> None:
        self.snapshot = Snapshot(settings)
        self.progress = Progress()
        self.metrics: dict[str, QueueMetrics | None] = {}
        self.spans: dict[str, Spans] = {}
        self.unsent: dict[str, UnsentEvents] = {}
        self._due = Index(lambda entry: None if entry.due is None else "", attrgetter("due", "uid"))
        self._stale = Index(
            lambda entry: "" if entry.status_stale else None, attrgetter("queued_at", "name", "uid")
        )
        self._changed: dict[tuple[str, str], Record | Json | str | None] = {}
        self._left_classes: set[str] = set()

    @classmethod
    def load(
        cls, reader: LedgerReader, memory: dict[str, Any], settings: AdmissionSettings
    ) -> Self:
        """It is taken out of `memory`, so that a turn that fails leaves nothing half changed."""
        ledger: Self | None
        version, ledger = memory.pop("ledger", ("", None))
        is_current = ledger and ledger.snapshot.settings == settings
        rows = reader.rows_changed_since(version) if is_current else None
        if ledger is None or rows is None:
            ledger = cls(settings)
            tables = (_PROGRESS, METRICS, _CLASSES, _ENTRIES, _CONSUMPTION, _SPANS, UNSENT)
            rows = reader.rows([*_RESOURCES, *_INVENTORY, *tables])
        ledger._apply(rows)
        return ledger

    def save(self, reader: LedgerReader, memory: dict[str, Any]) -> list[Row]:
        """Returns the rows for the turn's commit."""
        for class_id in self._left_classes:
            if class_id not in self.snapshot.members:
                self.put_class(class_id, None)
        rows = [Row(table, name, _dump(value)) for (table, name), value in self._changed.items()]
        self._changed.clear()
        self._left_classes.clear()
        memory["ledger"] = reader.next_version, self
        return rows

    def due(self, now: float, count: int) -> list[Entry]:
        return [entry for entry in self._due.get("", count) if (entry.due or 0) <= now]

    def next_due(self) -> float | None:
        return next((entry.due for entry in self._due.get("", 1)), None)

    def stale(self, count: int) -> list[Entry]:
        return self._stale.get("", count)

    def put_entry(self, uid: str, entry: Entry | None) -> None:
        old = self.snapshot.entries.get(uid)
        if old == entry:
            return
        self._set_entry(uid, entry)
        self._changed[_ENTRIES, uid] = entry
        if old and old.class_id:
            self._left_classes.add(old.class_id)
        for each in (old, entry):
            if each and (held := each.reservation):
                self._changed[USAGE, held.queue] = self.snapshot.queue_usage.get(held.queue)

    def update(self, uid: str, **changes: object) -> None:
        if entry := self.snapshot.entries.get(uid):
            self.put_entry(uid, entry.but(**changes))

    def put_class(self, class_id: str, new: EquivalenceClass | None) -> None:
        self.snapshot.put_class(class_id, new)
        self._changed[_CLASSES, class_id] = new

    def put_object(self, resource: Resource, name: str, obj: Json | None) -> bool:
        """Returns whether that changes the queues' configuration."""
        self._changed[resource.plural, name] = obj
        return self.snapshot.put_object(resource, name, obj)

    def put_in_inventory(self, resource: Resource, name: str, trimmed: Json | None) -> None:
        if self.snapshot.inventory.put(resource, name, trimmed):
            row = {k: v for k, v in (trimmed or {}).items() if k != "metadata" or name == LISTED}
            # As text, since a list brings so many that their dictionaries would fill memory.
            self._changed[resource.plural, name] = _dump(row)

    def put_consumption(self, local_queue: str, new: Consumption | None) -> None:
        if self.snapshot.consumption.get(local_queue) != new:
            self.snapshot.put_consumption(local_queue, new)
            self._changed[_CONSUMPTION, local_queue] = new

    def put_spans(self, uid: str, spans: Spans) -> None:
        if self.spans.get(uid) != spans:
            kept = self._changed[_SPANS, uid] = spans if spans.items else None
            _put(self.spans, uid, kept)

    def put_unsent(self, name: str, unsent: UnsentEvents | None) -> None:
        self._changed[UNSENT, name] = unsent
        _put(self.unsent, name, unsent)

    def put_metrics(self, queue: str, metrics: QueueMetrics | None) -> None:
        if self.metrics.get(queue) != metrics:
            self.metrics[queue] = self._changed[METRICS, queue] = metrics

    def note(self, **changes: object) -> None:
        self.progress = self._changed[_PROGRESS, ""] = self.progress.but(**changes)

    def note_stale(self, resource: Resource, names: Iterable[str]) -> None:
        if new := [(resource.plural, name) for name in sorted(names)]:
            self.note(stale_statuses=list(dict.fromkeys([*self.progress.stale_statuses, *new])))

    def _set_entry(self, uid: str, entry: Entry | None) -> None:
        for index in (self._due, self._stale):
            index.replace(self.snapshot.entries.get(uid), entry)
        self.snapshot.put_entry(uid, entry)

    def _apply(self, rows: Iterable[Row]) -> None:
        snapshot = self.snapshot
        # What a Workload books depends on the configuration, so that is read first.
        for table, name, text in sorted(rows, key=lambda row: row.table not in _RESOURCES):
            if table == _ENTRIES:
                self._set_entry(name, Entry.parse(text))
            elif table == _CLASSES:
                snapshot.put_class(name, EquivalenceClass.parse(text))
            elif table == _CONSUMPTION:
                snapshot.put_consumption(name, Consumption.parse(text))
            elif table == _SPANS:
                _put(self.spans, name, Spans.parse(text))
            elif table == UNSENT:
                _put(self.unsent, name, UnsentEvents.parse(text))
            elif table == METRICS:
                self.metrics[name] = QueueMetrics.parse(text)
            elif table == _PROGRESS:
                self.progress = Progress.parse(text) or Progress()
            else:
                self._apply_object(table, name, orjson.loads(text) if text else None)
        snapshot.mark_clean()  # The turns that made these changes have acted on them.
        snapshot.backlog, snapshot.rechecks = self.progress.backlog, self.progress.rechecks

    def _apply_object(self, table: str, name: str, obj: Json | None) -> None:
        if table in _RESOURCES:
            self.snapshot.put_object(_RESOURCES[table], name, obj)
        elif table in _INVENTORY:
            self.snapshot.inventory.put(_INVENTORY[table], name, obj)


def _put(table: dict[str, Value], name: str, value: Value | None) -> None:
    table.pop(name, None)
    if value is not None:
        table[name] = value


def _dump(value: Record | Json | str | None) -> str | None:
    if isinstance(value, str):
        return value
    if isinstance(value, Record):
        return value.model_dump_json(exclude_defaults=True)
    return orjson.dumps(value).decode() if value else None
