import threading
from contextlib import nullcontext

import pytest

from shared.errors import Unreachable
from shared.kube.listwatch import Changes, ListEnded, ListPage, ListStarted
from workers.watch.batcher import in_batches


def test_changes_that_pile_up_become_one_update_and_nothing_is_reordered():
    first_taken, all_read = threading.Event(), threading.Event()

    def read():
        yield Changes([0], "0")
        first_taken.wait()
        yield from (Changes([1], "1"), Changes([], "2"), Changes([3], "3"), ListStarted())
        all_read.set()
        yield from (ListPage([4]), ListPage([5]), ListEnded("6"), Changes([7], "7"))
        raise Unreachable("gone")

    updates = in_batches(read(), nullcontext, 0.02)
    assert next(updates) == Changes([0], "0")
    first_taken.set()
    all_read.wait()

    assert [next(updates) for _ in range(6)] == [
        Changes([1, 3], "3"),
        ListStarted(),
        ListPage([4]),
        ListPage([5]),
        ListEnded("6"),
        Changes([7], "7"),
    ]
    with pytest.raises(Unreachable):
        next(updates)
