"""Follows objects for a command that waits, through outages of the API server."""

import queue
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Generic, TypeVar

from batchyard.client.connection import Connection
from batchyard.client.text import Styled, note, warn
from shared.api.resources import Json, Resource
from shared.errors import Problem
from shared.kube.errors import ApiError
from shared.kube.listwatch import Changes, ListEnded, ListPage, ListStarted, list_and_watch

T = TypeVar("T")

RETRY_SECONDS = 1
_STARTUP_SECONDS = 15
"""A server that is starting answers 401, 403 or 404 until it has read its roles and CRDs."""


@dataclass(frozen=True)
class Change:
    obj: Json
    gone: bool = False


def follow(
    connection: Connection,
    resource: Resource,
    namespace: str | None,
    *,
    labels: str | None = None,
    fields: str | None = None,
    known: Sequence[Json] = (),
) -> Iterator[list[Change]]:
    """Yields what exists, then its changes, for ever.

    Given `known` objects, oldest first, it yields every change since the first of them instead.
    """
    view = _View(known)
    outage = _Outage()
    while True:
        try:
            for update in list_and_watch(
                connection.kube,
                resource,
                view.version,
                namespace=namespace,
                labels=labels,
                fields=fields,
            ):
                if (changes := view.take(update)) is not None:
                    outage.end()
                    yield changes
        except Problem as error:
            if connection.closed:
                raise
            outage.endure(error)
            connection.reconnect()


def is_passing(error: Problem) -> bool:
    return not isinstance(error, ApiError) or error.code == 429 or error.code >= 500


class Merged(Generic[T]):
    """The items of several streams as they come. It raises what any of them raises."""

    def __init__(self, streams: Iterable[Iterable[T]]) -> None:
        # Bounded, so that a slow reader holds the streams back.
        self._arrivals: queue.Queue[tuple[T] | Exception | None] = queue.Queue(maxsize=1000)
        self._unfinished = 0
        for stream in streams:
            self.add(stream)

    def add(self, stream: Iterable[T]) -> None:
        self._unfinished += 1
        threading.Thread(target=self._drain, args=(stream,), daemon=True).start()

    @property
    def has_more(self) -> bool:
        """The next item has come already."""
        return not self._arrivals.empty()

    def __iter__(self) -> Iterator[T]:
        while self._unfinished:
            arrival = self._arrivals.get()
            if isinstance(arrival, Exception):
                raise arrival
            if arrival is None:
                self._unfinished -= 1
            else:
                yield arrival[0]

    def _drain(self, stream: Iterable[T]) -> None:
        try:
            for item in stream:
                self._arrivals.put((item,))
            self._arrivals.put(None)
        except Exception as error:
            self._arrivals.put(error)


class _View:
    """Remembers what exists, so that a new list shows what was deleted unseen."""

    def __init__(self, known: Sequence[Json]) -> None:
        self.version: str | None = known[0]["metadata"]["resourceVersion"] if known else None
        self._objects = {obj["metadata"]["uid"]: obj for obj in known}
        self._listed: dict[str, Json] = {}

    def take(self, update: ListStarted | ListPage | ListEnded | Changes) -> list[Change] | None:
        match update:
            case ListStarted():
                self.version, self._listed = None, {}
                return None
            case ListPage(objects):
                self._listed |= {obj["metadata"]["uid"]: obj for obj in objects}
                return None
            case ListEnded():
                old, new = self._objects, self._listed
                changes = [Change(obj, gone=True) for uid, obj in old.items() if uid not in new]
                changes += [Change(obj) for obj in new.values()]
            case Changes(events):
                changes = [Change(each["object"], each["type"] == "DELETED") for each in events]
        self.version = update.version
        for change in changes:
            self._objects[change.obj["metadata"]["uid"]] = change.obj
            if change.gone:
                del self._objects[change.obj["metadata"]["uid"]]
        return changes


class _Outage:
    """Says once that the server is away, and once that it is back, however many streams break."""

    _announced = threading.Lock()
    """Held from the one line to the other."""

    def __init__(self) -> None:
        self._last_unanswered: float | None = None

    def endure(self, error: Problem) -> None:
        last, now = self._last_unanswered, time.monotonic()
        if is_passing(error):
            if last is None and self._announced.acquire(blocking=False):
                warn(f"{error}; retrying")
            self._last_unanswered = now
        elif last is None or now - last > _STARTUP_SECONDS:
            raise error
        time.sleep(RETRY_SECONDS)

    def end(self) -> None:
        if self._last_unanswered is not None:
            with suppress(RuntimeError):  # Another stream has said it.
                self._announced.release()
                note(Styled("The API server answers again", "dim"))
        self._last_unanswered = None
