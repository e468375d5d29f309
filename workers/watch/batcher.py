"""Reads a list-watch in a thread, so that its stream's lease is renewed while nothing arrives."""

import queue
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import suppress

from shared.kube.listwatch import Changes, ListPage, Update

_PAUSE_SECONDS = 0.5
_BATCH_SECONDS = 0.02
_MAX_EVENTS = 200


class UpdateBatcher:
    def __init__(self, updates: Iterator[Update]) -> None:
        self._updates = updates
        self._queue: queue.Queue[Update | Exception] = queue.Queue(maxsize=4 * _MAX_EVENTS)
        self._closed = threading.Event()

    def updates(self) -> Generator[Update | None, None, None]:
        """Yields None whenever a pause passes with no update.

        The first change after a pause comes at once. Those that follow closely are merged into one
        update, since a post and a turn cost much the same for one change as for a hundred.
        """
        threading.Thread(target=self._read, name="read", daemon=True).start()
        try:
            while True:
                arrived = self._take()
                taken_at = time.monotonic()
                if not arrived:
                    yield None
                    continue
                for item in arrived:
                    if isinstance(item, Exception):
                        raise item
                    yield item
                time.sleep(max(0.0, taken_at + _BATCH_SECONDS - time.monotonic()))
        finally:
            self._closed.set()

    def _take(self) -> list[Update | Exception]:
        taken: list[Update | Exception] = []
        with suppress(queue.Empty):
            taken.append(self._queue.get(timeout=_PAUSE_SECONDS))
            while isinstance(last := taken[-1], Changes) and len(last.events) < _MAX_EVENTS:
                item = self._queue.get_nowait()
                if isinstance(item, Changes):
                    taken[-1] = Changes([*last.events, *item.events], item.version)
                else:
                    taken.append(item)
        return taken

    def _read(self) -> None:
        try:
            for update in self._updates:
                if not self._put(update):
                    return
                # A page is large, so wait until it has been taken before reading the next.
                while isinstance(update, ListPage) and not self._queue.empty():
                    if self._closed.wait(_BATCH_SECONDS / 2):
                        return
        except Exception as error:
            self._put(error)

    def _put(self, item: Update | Exception) -> bool:
        while not self._closed.is_set():
            with suppress(queue.Full):
                self._queue.put(item, timeout=_PAUSE_SECONDS)
                return True
        return False
