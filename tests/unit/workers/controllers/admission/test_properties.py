"""Admission under random trees, arrivals, deletions and faults. QUOTA_SEEDS lengthens the run."""

import os
from functools import partial

import pytest

from shared.admission import preemption, workloads
from shared.admission.scheduler import MOST_DECISIONS, schedule
from tests.support.quota_scenario import Scenario
from workers.controllers.admission import batches, fence, writes

SEEDS = range(int(os.environ.get("QUOTA_SEEDS", "10")))
CIRCULAR_SEED = 177


@pytest.fixture(autouse=True)
def _every_victim_is_needed(monkeypatch):
    search = preemption.Search.victims

    def checked(self, *arguments):
        def fits_without(victims):
            with self._capacities.released(victim.candidate.allocation for victim in victims):
                allocation = self._allocation
                return self._quota.fits(allocation), self._quota.borrowing_level(allocation)

        victims = search(self, *arguments)
        if victims is not None:
            fits, level = fits_without(victims)
            assert fits
            for spared in victims:
                still_fits, new_level = fits_without([v for v in victims if v is not spared])
                assert not still_fits or new_level > level == 0, "a victim is not needed"
        return victims

    monkeypatch.setattr(preemption.Search, "victims", checked)
    monkeypatch.setattr(writes, "log_retry", lambda problem: None)


@pytest.mark.parametrize("batch_size", [MOST_DECISIONS, 1])
@pytest.mark.parametrize("seed", SEEDS)
def test_limits_hold_through_faults_and_everything_settles(monkeypatch, seed, batch_size):
    monkeypatch.setattr(batches, "schedule", partial(schedule, limit=batch_size))
    scenario = Scenario(seed)
    scenario.storm()
    scenario.calm()
    scenario.check_against_a_recount()
    scenario.drain()
    queues = scenario.world.api.objects["ClusterQueue"].values()
    assert not any("deletionTimestamp" in queue["metadata"] for queue in queues)


@pytest.mark.parametrize("seed", sorted({*SEEDS, CIRCULAR_SEED}))
def test_preemption_comes_to_an_end(seed):
    scenario = Scenario(seed)
    for _ in range(8):
        for _ in range(3):
            scenario.arrive()
        scenario.calm()


def test_that_seed_goes_round_in_circles_unless_its_losers_are_restrained(monkeypatch):
    monkeypatch.setattr(workloads, "_PREEMPTIONS_BEFORE_RESTRAINT", 10**6)

    with pytest.raises(AssertionError, match="in circles"):
        test_preemption_comes_to_an_end(CIRCULAR_SEED)


def _forget_on_a_timeout(monkeypatch):
    def settle(ledger, write, result, now):
        failed = result is not writes.WriteResult.WRITTEN
        writes.settle(ledger, write, writes.WriteResult.REFUSED if failed else result, now)

    monkeypatch.setattr(batches, "settle", settle)


def _remove_the_fence(monkeypatch):
    monkeypatch.setattr(fence, "record_if_needed", lambda *arguments: None)


@pytest.mark.parametrize("sabotage", [_forget_on_a_timeout, _remove_the_fence])
def test_these_checks_catch_a_broken_engine(monkeypatch, sabotage):
    def storms():
        for seed in range(200):
            Scenario(seed).storm()

    sabotage(monkeypatch)
    with pytest.raises(AssertionError, match=r"a limit is exceeded|no queue"):
        storms()
