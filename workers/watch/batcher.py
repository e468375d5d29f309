"""Reads a list-watch in a thread, so that its stream can be interrupted while nothing arrives."""

import time
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, closing
from functools import partial

from shared.kube.listwatch import Changes, ListPage, Update
from shared.merged import Merged

_PAGE_SECONDS = 0.01
_MAX_EVENTS = 200

Waiting = Callable[[Callable[[], None]], AbstractContextManager[None]]
"""Surrounds each wait for an update. It is given a function that ends the wait."""


def in_batches(
    updates: Iterator[Update], waiting: Waiting, seconds: float
) -> Generator[Update | None, None, None]:
    """Yields None whenever `waiting` ends a wait.

    The first change after a pause comes at once. Those of the next `seconds` are merged into one
    update, since a post and a turn cost much the same for one change as for a hundred.
    """
    with closing(Merged[Update | None]([], capacity=4 * _MAX_EVENTS)) as arrivals:
        arrivals.add(_one_page_at_a_time(updates, arrivals))
        while True:
            with waiting(partial(arrivals.offer, None)):
                arrivals.peek(seconds=None)
            next_batch_at = time.monotonic() + seconds
            yield (batch := _take_batch(arrivals))
            # After a list's page or a full batch, more is waiting already.
            if isinstance(batch, Changes) and len(batch.events) < _MAX_EVENTS:
                time.sleep(max(0.0, next_batch_at - time.monotonic()))


def _take_batch(arrivals: Merged[Update | None]) -> Update | None:
    batch = next(arrivals)
    while isinstance(batch, Changes) and len(batch.events) < _MAX_EVENTS:
        if not isinstance(later := arrivals.peek(), Changes):
            break
        next(arrivals)
        batch = Changes([*batch.events, *later.events], later.version)
    return batch


def _one_page_at_a_time(
    updates: Iterator[Update], arrivals: Merged[Update | None]
) -> Iterator[Update]:
    """A page is large, so the next is not read until this one has been taken."""
    for update in updates:
        yield update
        while isinstance(update, ListPage) and arrivals.has_more:
            time.sleep(_PAGE_SECONDS)
