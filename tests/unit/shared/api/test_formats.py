import pytest
from hypothesis import given
from hypothesis import strategies as st

from shared.api.indexes import Indexes, format_indexes, index_in, parse_indexes
from shared.api.resources import POD
from shared.api.times import format_duration
from shared.backoff import backoff_seconds
from shared.errors import Problem
from shared.store.keys import Key


def test_indexes_are_written_as_ranges():
    assert format_indexes({7, 0, 1, 2, 3, 9, 10}) == "0-3,7,9-10"


@given(st.sets(st.integers(0, 60)))
def test_indexes_read_back(indexes):
    assert parse_indexes(format_indexes(indexes)) == indexes
    assert format_indexes(Indexes(indexes)) == format_indexes(indexes)


def test_a_sweeps_indexes_are_written_however_high():
    assert format_indexes({1, 999_999_998, 999_999_999}) == "1,999999998-999999999"


@pytest.mark.parametrize(("text", "index"), [("99999", 99_999), ("100000", -1), ("x", -1)])
def test_an_index_that_a_pod_claims_is_bounded(text, index):
    assert index_in(text, -1) == index


@pytest.mark.parametrize("text", ["3-1", "1,1", "2,1", "1,", "-1", "0-999999", "٣", "1 "])
def test_bad_indexes_are_refused(text):
    with pytest.raises(Problem, match="range of indexes"):
        parse_indexes(text)


@pytest.mark.parametrize(
    ("seconds", "text"), [(0, "0s"), (-3, "0s"), (59.9, "59s"), (60, "1m0s"), (90005, "25h0m5s")]
)
def test_durations_are_written_as_go_does(seconds, text):
    assert format_duration(seconds) == text


@given(st.text(min_size=1))
def test_any_name_survives_in_a_key(name):
    key = Key("jobs", "ml", name, "uid")

    assert Key.parse(str(key)) == key
    assert len(str(key).split()) == 1


@pytest.mark.parametrize("name", ["../secrets/x", "a?watch=1", "a#b", "..", ""])
def test_a_name_cannot_lead_to_another_path(name):
    segment = POD.path("ml", name).removeprefix("/api/v1/namespaces/ml/pods/")

    assert segment.strip(".")
    assert not set(segment) & set("/?#")


def test_backoff_doubles_up_to_a_limit():
    assert [backoff_seconds(n) for n in (1, 2, 3, 8, 10**6)] == [0.25, 0.5, 1, 30, 30]
