import threading
from itertools import count

import pytest

from shared.merged import Merged


def test_it_ends_when_every_stream_has_ended_and_keeps_the_order_of_each():
    merged = Merged([range(100), [], "abc"], capacity=2)
    items = list(merged)
    assert [each for each in items if isinstance(each, int)] == list(range(100))
    assert [each for each in items if isinstance(each, str)] == list("abc")
    assert merged.peek() is None


def test_an_error_comes_after_the_items_before_it():
    merged = Merged([(1 // n for n in (1, 0))])
    assert merged.peek(60) == next(merged) == 1
    with pytest.raises(ZeroDivisionError):
        next(merged)


def test_closing_ends_the_threads_that_wait_for_room():
    before = set(threading.enumerate())
    merged = Merged([count() for _ in range(5)], capacity=1)
    readers = set(threading.enumerate()) - before
    next(merged)
    merged.close()
    for reader in readers:
        reader.join(60)
    assert len(readers) == 5
    assert not any(reader.is_alive() for reader in readers)
