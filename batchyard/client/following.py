"""Follows objects for a command that waits, through outages of the API server."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

from batchyard.client.connection import Connection
from batchyard.client.text import Styled, note, warn
from shared.api.resources import Json, Resource
from shared.errors import Problem
from shared.kube.errors import ApiError
from shared.kube.listwatch import list_and_watch
from shared.kube.mirror import Change, Mirror

RETRY_SECONDS = 1
_STARTUP_SECONDS = 15
"""A server that is starting answers 401, 403 or 404 until it has read its roles and CRDs."""


def follow(
    connection: Connection,
    resource: Resource,
    namespace: str | None,
    *,
    labels: str | None = None,
    fields: str | None = None,
    known: Sequence[Json] = (),
    relist: bool = False,
) -> Iterator[list[Change]]:
    """Yields what exists, then its changes, for ever.

    Given `known` objects, oldest first, it yields every change since the first of them instead.
    With `relist` it skips that history, and yields their present states.
    """
    mirror = Mirror(known)
    if relist:
        mirror.version = None
    outage = _Outage()
    while True:
        try:
            for update in list_and_watch(
                connection.kube,
                resource,
                mirror.version,
                namespace=namespace,
                labels=labels,
                fields=fields,
            ):
                if (changes := mirror.apply(update)) is not None:
                    outage.end()
                    yield changes
        except Problem as error:
            if connection.closed:
                raise
            outage.wait_or_raise(error)
            connection.reconnect()


def is_transient(error: Problem) -> bool:
    return not isinstance(error, ApiError) or error.code == 429 or error.code >= 500


class _Outage:
    """Says once that the server is away, and once that it is back, however many streams break."""

    _announced = threading.Lock()
    """Held from the warning until the note, so that only one stream prints each."""

    def __init__(self) -> None:
        self._last_unanswered: float | None = None

    def wait_or_raise(self, error: Problem) -> None:
        last, now = self._last_unanswered, time.monotonic()
        if is_transient(error):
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
