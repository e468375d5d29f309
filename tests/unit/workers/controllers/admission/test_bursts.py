"""In a burst, whatever only informs waits for the admissions. None of it is lost."""

from collections import Counter

from shared.api.kueue.workload import WORKLOAD
from shared.api.times import format_time
from tests.support.queues import cluster_queue, workload
from tests.support.quota_world import world_of
from workers.controllers.admission import bursts, events, reports

NAMES = [f"q{number}" for number in range(5)]


def in_a_burst(monkeypatch):
    """Five admissions are one, and two statuses may be written each second."""
    monkeypatch.setattr(bursts, "_CALM_WRITES_PER_SECOND", 1)
    monkeypatch.setattr(reports, "MOST_REPORTS_IN_A_BURST", 2)
    world = world_of(*(cluster_queue(name, cpu=99) for name in NAMES)).settle(5)
    for name in NAMES:
        world.add(workload(name, name))
    return world.settle()


def reported(world):
    queues = (world.get(name, kind) for name in NAMES for kind in ("ClusterQueue", "LocalQueue"))
    return sum(queue["status"]["reservingWorkloads"] > 0 for queue in queues)


def test_they_come_after_the_burst_and_events_keep_their_time(monkeypatch):
    world = in_a_burst(monkeypatch)
    admitted_at = format_time(world.api.now)
    assert (world.having("Admitted"), world.events, reported(world)) == (NAMES, [], 2)

    world.settle(5)

    assert reported(world) == 10
    assert Counter(event.reason for event in world.events) == {"QuotaReserved": 5, "Admitted": 5}
    sent = (event.manifest(WORKLOAD, world.get("q0"), world.api.now) for event in world.events)
    assert {each["firstTimestamp"] for each in sent} == {admitted_at}
    assert not world.store.tables["unsent"]


def test_a_burst_that_does_not_end_holds_nothing_up_for_ever(monkeypatch):
    monkeypatch.setattr(events, "LONGEST_WAIT_SECONDS", 6)
    world = in_a_burst(monkeypatch)

    for second in range(6):
        assert not world.events
        world.add(workload(f"later{second}", "q0"))
        world.settle(1)

    assert len(world.events) == 12
    assert reported(world) == 10


def test_only_a_few_are_told_why_they_wait_until_the_burst_is_over(monkeypatch):
    def told():
        return sum(world.condition(f"large{n}", "QuotaReserved")[0] is not None for n in range(4))

    monkeypatch.setattr(bursts, "MOST_STALE_IN_A_BURST", 1)
    world = in_a_burst(monkeypatch)
    for number in range(4):
        world.add(workload(f"large{number}", "q0", cpu=99))

    assert [world.settle(seconds) and told() for seconds in (0, 1, 1)] == [1, 2, 4]
