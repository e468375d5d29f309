"""A few seeds. tests/simulation/test_placement.py has more, and faults too."""

from tests.support.placement_cases import compare_with_brute_force


def test_a_pod_set_that_can_be_placed_is_placed_at_the_lowest_priority():
    assert set(map(compare_with_brute_force, range(40))) == {"placed", "preempts", "waits"}
