"""An event's cost follows what it changes. The work is counted, not timed."""

from collections import Counter

import pytest

from shared.admission import cohort_scheduler, line, nominations, snapshot
from tests.support import crowds
from workers.controllers.admission import reports

WORK = {
    "configurations built": (snapshot, "QueueConfig"),
    "evaluations": (snapshot.Snapshot, "evaluation"),
    "queues looked at": (snapshot.Snapshot, "line"),
    "places read": (line.Place, "may_fit"),
    "Workloads tried": (cohort_scheduler, "assign"),
    "candidates": (nominations, "Candidate"),
    "statuses built": (reports, "status_of"),
}


def work_for_one_event(build, size, monkeypatch):
    world, event = build(size)
    for _ in range(2):  # Each process has then read the configuration, and the line.
        event()
        world.settle(3)
    event()
    work, rows_read = Counter(), world.store.rows_read

    def counted(what, call):
        return lambda *args, **options: (work.update([what]), call(*args, **options))[1]

    with monkeypatch.context() as patches:
        for what, (owner, name) in WORK.items():
            patches.setattr(owner, name, counted(what, getattr(owner, name)))
        world.settle(3)
    return work + Counter(rows=world.store.rows_read - rows_read)


@pytest.mark.parametrize(
    "build",
    [crowds.among_empty_queues, crowds.before_blocked_workloads, crowds.among_running_workloads],
)
def test_what_an_event_does_not_touch_adds_no_work(build, monkeypatch):
    few, many = (work_for_one_event(build, size, monkeypatch) for size in (4, 18))

    assert few["Workloads tried"]
    assert many == few
