from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shared.errors import Problem, Unreachable
from shared.kube.client import parse_events
from shared.kube.errors import Expired

ADDED = b'{"type": "ADDED", "object": {"n": "\xc3\xa9"}}\n'
TOO_OLD = b'{"type": "ERROR", "object": {"code": 410, "message": "too old"}}\n'


@given(st.lists(st.integers(0, 3 * len(ADDED)), max_size=6))
def test_events_survive_being_split_anywhere(cuts):
    data, cuts = ADDED * 3 + ADDED[:9], [0, *sorted(cuts), None]
    chunks = (data[start:end] for start, end in pairwise(cuts))

    assert [e["object"] for batch in parse_events(chunks) for e in batch] == [{"n": "é"}] * 3


def test_only_the_events_before_an_error_are_delivered():
    batches = parse_events(iter([ADDED + TOO_OLD + ADDED]))

    assert len(next(batches)) == 1
    with pytest.raises(Expired, match="too old"):
        next(batches)


@pytest.mark.parametrize("line", [b"<html>\n", b"[]\n", b'{"type": "ADDED"}\n'])
def test_what_is_not_an_event_ends_the_watch(line):
    with pytest.raises(Unreachable):
        next(parse_events(iter([line])))


@given(st.lists(st.binary() | st.sampled_from([ADDED, TOO_OLD, b"\n"])))
def test_any_bytes_give_events_or_a_clear_error(chunks):
    try:
        events = [event for batch in parse_events(iter(chunks)) for event in batch]
    except Problem:
        return
    assert all(event["type"] == "ADDED" for event in events)
