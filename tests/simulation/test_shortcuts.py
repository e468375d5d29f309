"""The scheduler decides exactly what it would if it took no shortcut, and looked at everything.

SHORTCUT_SEEDS lengthens the run.
"""

import os
from collections import Counter
from contextlib import ExitStack
from dataclasses import replace
from operator import attrgetter
from unittest.mock import patch

import pytest

from shared.admission import cohort_scheduler, heads, line, nominations, preemption
from shared.admission.scheduler import schedule
from shared.admission.snapshot import Snapshot
from shared.api.kueue.backfill import BACKFILL_ANNOTATION
from shared.api.kueue.configuration import AdmissionFairSharing
from tests.support.placement_scenario import PlacementScenario
from tests.support.quota_scenario import Scenario
from workers.controllers.admission import batches, writes

SEEDS = range(int(os.environ.get("SHORTCUT_SEEDS", "8")))
_SEARCH = preemption.Search._search


class EveryHead(heads.Heads):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        for place in list(self.line.behind(self._reached)):
            self._take(place)

    def in_order(self, worth_trying):
        while self._heap:
            yield self._heap[0]


def every_candidate(self, queue, reach):
    holders = self._as_candidates(self._snapshot.holders.get(queue.name))
    everyone = (*holders, *self._new_holders[queue], *self._nominees_in[queue])
    return iter(sorted(everyone, key=attrgetter("cost")))


def has_a_policy(self, queue, priority):
    policy = queue.spec.preemption
    return {policy.within_cluster_queue, policy.reclaim_within_cohort} != {"Never"}


def search_in_whole_lists(self, groups):
    lists = (sorted((c for n in g.nodes for c in g.at(n)), key=g.position) for g in groups)
    return _SEARCH(self, [preemption.Group.of(each) for each in lists])


def schedule_without_shortcuts(snapshot, now):
    with ExitStack() as stack:
        for owner, name, plain in (
            (snapshot, "_lines", {}),
            (Snapshot, "busy_queues", lambda self, root: self.config.trees[root]),
            (cohort_scheduler, "Heads", EveryHead),
            (nominations.Nominator, "_cheapest_first", every_candidate),
            (nominations.Nominator, "may_find_victims", has_a_policy),
            (preemption.Search, "_search", search_in_whole_lists),
            (preemption.Search, "_could_avoid_borrowing", lambda *_: True),
            (preemption.Search, "_reclaimable", lambda s, n: set(filter(s._may_reclaim_from, n))),
        ):
            stack.enter_context(patch.object(owner, name, plain))
        return schedule(snapshot, now)


@pytest.fixture(autouse=True)
def compared(monkeypatch):
    counts = Counter()

    def both(snapshot, now):
        decisions, expected = schedule(snapshot, now), schedule_without_shortcuts(snapshot, now)
        # One that lacks quota anyway is named as held back only if it is tried.
        assert decisions.held_back.items() <= expected.held_back.items()
        expected.held_back = decisions.held_back
        assert decisions == expected, "a shortcut has changed a decision"
        assert list(decisions.admissions) == list(expected.admissions)
        counts.update(name for name, decided in vars(decisions).items() if decided)
        return decisions

    monkeypatch.setattr(batches, "schedule", both)
    monkeypatch.setattr(writes, "log_retry", lambda problem: None)
    return counts


def with_every_feature(seed):
    """Backlogs build up in queues that backfill, have a min-runtime or admit by usage."""
    scenario = Scenario(seed)
    world, pick = scenario.world, scenario.random.choice
    by_usage = AdmissionFairSharing(usage_half_life_time="1m")
    world.settings = replace(world.settings, admission_fair_sharing=by_usage)
    for name in scenario.queues:
        annotations = pick(({}, {BACKFILL_ANNOTATION: "true"}, {"batchyard.io/min-runtime": "9s"}))
        scope = pick((None, None, None, {"admissionMode": "UsageBasedAdmissionFairSharing"}))
        metadata, spec = {"annotations": annotations}, {"admissionScope": scope}
        world.edit(name, "ClusterQueue", metadata=metadata, spec=spec)
    for _ in range(25):
        for _ in range(4):
            scenario.act()
        world.settle(pick((0, 0, 5)))


@pytest.mark.parametrize("kind", [Scenario, PlacementScenario])
def test_through_faults(kind, compared):
    for scenario in map(kind, SEEDS):
        scenario.storm()
        scenario.calm()
        scenario.check_against_a_recount()  # A rebuild looks at every tree and every status.

    assert compared["admissions"]
    assert compared["nominations"]


def test_with_backfill_min_runtime_and_usage(compared):
    for seed in SEEDS:
        with_every_feature(seed)

    assert all(compared[name] for name in ("nominations", "reserved_for", "postponed"))


@pytest.mark.parametrize(
    ("owner", "name", "broken"),
    [
        (line.Line, "fitting_behind", lambda *_: iter(())),
        (nominations.Nominator, "may_find_victims", lambda *_: False),
        (Snapshot, "_move_in_line", lambda *_: None),
    ],
)
def test_that_catches_a_wrong_shortcut(monkeypatch, owner, name, broken):
    def runs():
        for seed in range(50):
            with_every_feature(seed)

    monkeypatch.setattr(owner, name, broken)
    with pytest.raises(AssertionError, match="a shortcut has changed"):
        runs()
