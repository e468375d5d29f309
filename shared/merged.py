"""Reads iterators that block, such as watches and logs, each in a thread of its own."""

import threading
from collections import deque
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


class Merged(Iterator[T]):
    """The items of several streams as they come. It raises what any of them raises."""

    def __init__(self, streams: Iterable[Iterable[T]], capacity: int = 1000) -> None:
        """The streams wait while `capacity` items are unread, so a slow reader holds them back."""
        self._entries: deque[T | Exception] = deque()
        self._arrived = threading.Semaphore(0)
        self._room = threading.Semaphore(capacity)
        self._unfinished = 0
        self._closed = False
        for stream in streams:
            self.add(stream)

    def add(self, stream: Iterable[T]) -> None:
        self._unfinished += 1
        threading.Thread(target=self._read, args=(iter(stream),), daemon=True).start()

    @property
    def has_more(self) -> bool:
        """The next item has come already."""
        return bool(self._entries) and not self._closed

    def offer(self, item: T) -> None:
        """Adds an item from outside the streams, unless there is no room. It never waits."""
        if self._room.acquire(blocking=False):
            self._entries.append(item)
            self._arrived.release()

    def peek(self, seconds: float | None = 0) -> T | Exception | None:
        """The next item or error, which stays unread. None if nothing comes within `seconds`."""
        if not self._arrived.acquire(timeout=seconds):
            return None
        self._arrived.release()
        return self._entries[0]

    def __next__(self) -> T:
        while self._unfinished:
            self._arrived.acquire()
            entry = self._entries.popleft()
            self._room.release()
            if not isinstance(entry, Exception):
                return entry
            if not isinstance(entry, StopIteration):
                raise entry
            self._unfinished -= 1
        raise StopIteration

    def close(self) -> None:
        """Each thread ends when its stream next yields."""
        self._closed = True
        for _ in range(self._unfinished):
            self._room.release()

    def _read(self, stream: Iterator[T]) -> None:
        try:
            while not self._closed:
                self._put(next(stream))
        except Exception as error:  # StopIteration too, which marks the stream's end.
            self._put(error)

    def _put(self, entry: T | Exception) -> None:
        self._room.acquire()
        self._entries.append(entry)
        self._arrived.release()
