"""A few seeds. tests/simulation/test_placement.py has more."""

from tests.support.placement_cases import compare_with_brute_force
from tests.support.placement_scenario import play


def test_a_pod_set_that_can_be_placed_is_placed_at_the_lowest_priority():
    assert set(map(compare_with_brute_force, range(40))) == {"placed", "preempts", "waits"}


def test_no_node_is_overbooked_and_every_domain_holds_through_faults():
    play(0)
