"""Reads a list-watch in a thread, so that its stream's lease is renewed while nothing arrives."""

import queue
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import suppress

from shared.kube.listwatch import Changes, ListPage, Update

_PAUSE_SECONDS = 0.5
_GATHER_SECONDS = 0.02
_MOST_EVENTS = 200


class UpdateBatcher:
    def __init__(self, updates: Iterator[Update]) -> None:
        self._updates = updates
        self._handed: queue.Queue[Update | Exception] = queue.Queue(maxsize=4 * _MOST_EVENTS)
        self._abandoned = threading.Event()

    def updates(self) -> Generator[Update | None, None, None]:
        """Yields None whenever a pause passes with no update.

        A change after a lull comes at once. Those that follow it closely are gathered into one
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
                time.sleep(max(0.0, taken_at + _GATHER_SECONDS - time.monotonic()))
        finally:
            self._abandoned.set()

    def _take(self) -> list[Update | Exception]:
        taken: list[Update | Exception] = []
        with suppress(queue.Empty):
            taken.append(self._handed.get(timeout=_PAUSE_SECONDS))
            while isinstance(last := taken[-1], Changes) and len(last.events) < _MOST_EVENTS:
                item = self._handed.get_nowait()
                if isinstance(item, Changes):
                    taken[-1] = Changes([*last.events, *item.events], item.version)
                else:
                    taken.append(item)
        return taken

    def _read(self) -> None:
        try:
            for update in self._updates:
                if not self._hand(update):
                    return
                # Pages are large, so they do not pile up.
                while isinstance(update, ListPage) and not self._handed.empty():
                    if self._abandoned.wait(_GATHER_SECONDS / 2):
                        return
        except Exception as error:
            self._hand(error)

    def _hand(self, item: Update | Exception) -> bool:
        while not self._abandoned.is_set():
            with suppress(queue.Full):
                self._handed.put(item, timeout=_PAUSE_SECONDS)
                return True
        return False
