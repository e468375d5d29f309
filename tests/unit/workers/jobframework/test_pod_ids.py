"""PodIds and Indexes behave as Python's own sets, also when they are mixed with those."""

import operator

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shared.api.indexes import Indexes
from workers.jobframework.pod_ids import PodIds, pod_ids

INDEXES = st.sampled_from([0, 1, 2, 3, 63, 64, 9_999])
PODS = st.tuples(st.sampled_from("ab"), INDEXES)
OPERATORS = ["or_", "and_", "sub", "xor", "le", "lt", "ge", "eq"]


@pytest.mark.parametrize(("kind", "members"), [(Indexes, INDEXES), (PodIds, PODS)])
@given(data=st.data())
def test_they_are_sets(kind, members, data):
    left, right = data.draw(st.frozensets(members)), data.draw(st.frozensets(members))

    for a, b in ((kind(left), kind(right)), (kind(left), right), (left, kind(right))):
        assert a.isdisjoint(b) == left.isdisjoint(right)
        for name in OPERATORS:
            result, expected = (getattr(operator, name)(*pair) for pair in ((a, b), (left, right)))
            assert (result if isinstance(result, bool) else set(result)) == expected, name
    assert len(kind(left)) == len(left)
    assert [each in kind(left) for each in right] == [each in left for each in right]
    assert set(kind.union_of([kind(left), right])) == left | right


def test_indexes_come_in_ascending_order():
    assert list(Indexes([64, 3]) | range(5, 7)) == [3, 5, 6, 64]


def test_a_group_without_pods_is_left_out():
    assert list((pod_ids({"a": 1, "b": 2, "c": 0}) - {("a", 0)}).by_group) == ["b"]
