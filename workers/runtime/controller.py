"""What a controller declares: the kinds it watches, and how it reconciles a key."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass, field
from typing import Any, TypeVar

from prometheus_client.core import Metric

from shared.api.events import Event
from shared.api.resources import EVENT, Json, Resource
from shared.errors import Problem
from shared.kube.client import Kube
from shared.kube.errors import AlreadyExists, Conflict, NotFound
from shared.logs import log
from shared.store.keys import Key
from shared.store.leases import Change, KeyLease, Members
from shared.store.ledgers import LedgerReader, Row
from workers.runtime.summary import State

_PARALLEL_REQUESTS = 16
_CACHE_LAG_SECONDS = 10

# Its threads start on first use, which is after Celery has forked.
_requests = ThreadPoolExecutor(_PARALLEL_REQUESTS, thread_name_prefix="request")

Item = TypeVar("Item")
Returned = TypeVar("Returned")


@dataclass(frozen=True)
class Watch:
    stream: str
    """Unique among all controllers, and without spaces."""
    resource: Resource
    trim: Callable[[Json], Json]
    """Keeps the fields that the controller reads. A change to no such field sends no mail."""
    keys: Callable[[Json], Sequence[Key]]
    """The keys that a trimmed object belongs to."""
    labels: str | None = None
    carry_over: Callable[[Json, Json], Json] | None = None
    """For an object being deleted: given its last and new trimmed states, the one to cache."""
    in_every_namespace: bool = False
    """Also in those that batchyard does not serve."""
    optional: bool = False
    """Its CRD is another's, which may come and go. While it is absent, there are no objects."""
    batch_seconds: float = 0.02
    """How long changes that follow each other closely are gathered."""


@dataclass(frozen=True)
class Result:
    """What a turn leaves for the next. Each field replaces what the last turn left."""

    summary: str = ""
    """For Flower: what the turn did, besides writing a status. Empty if it did nothing."""
    memo: Json = field(default_factory=dict)
    """Kept in Redis for the next turn, only to save work. It may be lost at any moment."""
    timer: float | None = None
    """A time at which a watch process wakes the key."""
    tick: float | None = None
    """A time at which beat wakes the key."""
    overdue: float | None = None
    """For a schedule: the time from which metrics count it as having no recent success."""
    again: bool = False
    """There is more to do, after the keys that are already waiting."""
    ledger: Sequence[Row] | None = None
    """Unlike the other fields, it changes only the rows that it names."""
    relist: bool = False
    """The cache may be stale. The controller's kinds are listed again before its next turn."""
    background_call: Callable[[], Json | None] | None = None
    """A slow call to make once the turn is over. What it returns is a later turn's `reply`. It may
    be lost, so set a timer too."""


class Outdated(Exception):
    """The cache is behind the API server. The turn keeps its mail, and is retried."""


class Postponed(Exception):
    """The turn has done nothing. It keeps its mail until `until`, or until more mail comes."""

    def __init__(self, until: float) -> None:
        self.until = until


class ReconcileContext:
    """What a controller may read and do during one turn."""

    def __init__(self, lease: KeyLease, kube: Kube, memory: dict[str, Any]) -> None:
        self._lease = lease
        self._replaced: Json = {}
        self.kube = kube
        self.key = lease.key
        self.mail = lease.mail
        self.ledger = lease.ledger
        self.memory = memory
        """Lasts as long as this process. It is for what many turns can share."""
        self.now = lease.acquired_at
        self.woken_at = lease.woken_at
        """A time at which the key already had mail, if that is known."""
        self.memo: Json = lease.memo.get("controller", {})
        self.status_writes: list[tuple[Json, Json]] = []
        """Each status before and after."""
        self.events_sent: list[Event] = []
        self.member_counts: dict[str, int] = {}
        """By stream, how many objects the key had, if any were read."""

    def members(self, watch: Watch) -> Members:
        members = self._lease.members(watch.stream)
        self.member_counts[watch.stream] = len(members.present)
        return members

    def changed_members(self, watch: Watch, also: Sequence[str]) -> Members:
        """Those that have mail by now, and those that are named, as `namespace/name`."""
        self.member_counts[watch.stream], members = self._lease.changed_members(watch.stream, also)
        return members

    def look_up(self, watch: Watch, names: Sequence[str]) -> dict[str, Json]:
        """Cached objects by `namespace/name`, whichever keys they belong to."""
        return self._lease.look_up(watch.stream, names)

    def last_states(self, changes: Sequence[Change]) -> dict[str, Json]:
        """By uid, those of the objects in this mail that have left the key, as they last were."""
        return self._lease.last_states(changes)

    def cached_names(self, watch: Watch) -> Iterator[str]:
        """Whichever keys they belong to. It costs as much as there are objects."""
        return self._lease.cached_names(watch.stream)

    def reply(self) -> Json | None:
        return self._lease.reply()

    def cached_object(self, watch: Watch) -> Json | None:
        """The cached object that the key names, unless we know that we have written a newer one."""
        present = self.members(watch).present
        obj = next((obj for obj in present if obj["metadata"]["uid"] == self.key.uid), None)
        replaced = self._lease.memo.get("replaced", {})
        if obj and replaced.get(obj["metadata"]["resourceVersion"], 0) > self.now:
            raise Outdated
        return obj

    def deletion_summary(self, watch: Watch) -> str:
        """Only one of the turns that follow a deletion reports it."""
        return "Deleted" if self.members(watch).departed else ""

    def write_status(self, resource: Resource, obj: Json, status: Json) -> None:
        """Records a decision, and confirms that it was made on the object's latest version."""
        try:
            written = self.kube.replace_status(resource, obj, status)
        except (Conflict, NotFound):
            raise Outdated from None
        if status.get("batchyard") and "batchyard" not in written.get("status", {}):
            raise Problem(f"the CRD {resource.name} drops our records: run `batchyard install`")
        self.status_writes.append((obj.get("status", {}), status))
        version = obj["metadata"]["resourceVersion"]
        if written["metadata"]["resourceVersion"] != version:
            self._replaced = {version: self.now + _CACHE_LAG_SECONDS}

    def confirm(self, resource: Resource, obj: Json) -> None:
        """For a turn that acts and has no status to write: is this the latest version?"""
        cached = obj["metadata"]
        live = self.kube.get(resource, cached.get("namespace"), cached["name"])
        if not live or any(
            live["metadata"][name] != cached[name] for name in ("uid", "resourceVersion")
        ):
            raise Outdated

    def send_event(self, resource: Resource, obj: Json, event: Event) -> None:
        """Events are best effort, so one that cannot be sent does not fail the turn."""
        try:
            self.kube.create(EVENT, event.manifest(resource, obj, self.now))
            self.events_sent.append(event)
        except AlreadyExists:
            pass
        except Problem as problem:
            log.warning("an Event was not sent", error=str(problem))

    def in_parallel(
        self, call: Callable[[Item], Returned], items: Iterable[Item]
    ) -> list[Returned]:
        """Returns, or raises the first error, only when no call is under way any more."""
        items = list(items)
        if len(items) == 1:
            return [call(items[0])]
        futures = [_requests.submit(copy_context().run, call, item) for item in items]
        try:
            return [future.result() for future in futures]
        finally:
            for future in [future for future in futures if not future.cancel()]:
                future.exception()

    def memo_to_store(self, result: Result) -> Json:
        parts = {"controller": result.memo, "replaced": self._replaced}
        return {name: part for name, part in parts.items() if part}


@dataclass(frozen=True)
class Controller:
    name: str
    resource: Resource
    """The kind that its keys name. A key that keeps failing is reported on that object."""
    watches: Sequence[Watch]
    reconcile: Callable[[ReconcileContext], Result]
    metrics: Callable[[LedgerReader], Iterable[Metric]] | None = None
    """For a controller with one key: reads metrics from that key's ledger."""
    states: Callable[[Json], list[State]] = lambda _: []
    """Reads from a status the states whose changes Flower shows."""
    kinds: Mapping[str, "Controller"] = field(default_factory=dict)
    """For one that serves several kinds: the part of it for each `Key.kind`. A key waits only for
    its own part's streams, so a kind that cannot be listed holds up no other."""

    def for_key(self, key: Key) -> "Controller":
        return self.kinds.get(key.kind, self)

    @property
    def required_streams(self) -> list[str]:
        return [watch.stream for watch in self.watches if not watch.optional]

    @property
    def streams(self) -> list[str]:
        return [watch.stream for watch in self.watches]
