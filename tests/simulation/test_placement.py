"""Placement under random nodes, gangs and faults. PLACEMENT_SEEDS lengthens the run."""

import os
from collections import Counter

import pytest

from shared.admission.placement.inventory import Inventory
from tests.support.placement_cases import compare_with_brute_force
from tests.support.placement_scenario import play
from workers.controllers.admission import writes

SEEDS = int(os.environ.get("PLACEMENT_SEEDS", "24"))


@pytest.fixture(autouse=True)
def _quiet(monkeypatch):
    monkeypatch.setattr(writes, "log_retry", lambda problem: None)


def test_a_pod_set_that_can_be_placed_is_placed_at_the_lowest_priority():
    outcomes = Counter(map(compare_with_brute_force, range(50 * SEEDS)))
    assert min(outcomes[each] for each in ("placed", "preempts", "waits")) > 5 * SEEDS


@pytest.mark.parametrize("seed", range(SEEDS))
def test_no_node_is_overbooked_and_every_domain_holds_through_faults(seed):
    play(seed)


def _book_nothing(monkeypatch):
    monkeypatch.setattr(Inventory, "put_booking", lambda *_: None)


def _count_no_pods(monkeypatch):
    monkeypatch.setattr(Inventory, "_count_pod", lambda *_: None)


@pytest.mark.parametrize("sabotage", [_book_nothing, _count_no_pods])
def test_these_checks_catch_a_broken_scheduler(sabotage, monkeypatch):
    sabotage(monkeypatch)
    with pytest.raises(AssertionError, match="overbooked"):
        list(map(play, range(100)))
