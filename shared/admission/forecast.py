"""Runs the scheduler forward in time. Start estimates, `plan` and `replay` are all made from this.

It stands in for the rest of batchyard: pods are ready as soon as they are admitted, a victim stops
at once and waits again, and a Workload ends at its time limit, unless it is known to end sooner.
"""

import copy
import heapq
import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from shared.admission.config import READ_ERRORS
from shared.admission.consumption import Consumptions
from shared.admission.entries import Entry, Reservation
from shared.admission.quota import Usage
from shared.admission.scheduler import schedule
from shared.admission.snapshot import Snapshot
from shared.admission.workloads import WorkloadInfo, entry_of
from shared.api.kueue.workload_status import Admission
from shared.api.resources import Json
from shared.api.times import parse_time


class Start(NamedTuple):
    entry: Entry
    admission: Admission


class Eviction(NamedTuple):
    victim: Entry
    preemptor: Entry


@dataclass
class Moment:
    """All that happens at one time. Each entry has the reservation that it gets or loses."""

    at: float
    ended: list[Entry] = field(default_factory=list)
    preempted: list[Eviction] = field(default_factory=list)
    started: list[Start] = field(default_factory=list)


class Forecast:
    def __init__(self, snapshot: Snapshot, now: float, evicted: Iterable[str] = ()) -> None:
        """`evicted` are the uids of holders that admission evicts at the end of its next turn."""
        self._to_evict = list(evicted)
        self.snapshot = _copy(snapshot)
        """As it is after the last moment that was yielded."""
        self.now = now
        self._workloads = self.snapshot.workloads
        self._run_times: dict[str, float] = {}
        self._ends: list[tuple[float, str]] = []
        self._end_of: dict[str, float] = {}
        self._executed: Counter[str] = Counter()
        self._preemptions: Counter[str] = Counter()

    def run(self, arrivals: Iterable[tuple[Json, float]] = ()) -> Iterator[Moment]:
        """Goes on until nothing more can happen. `arrivals` are further Workloads, in order of
        creation, each with the time for which it would really run."""
        coming = ((parse_time(w["metadata"]["creationTimestamp"]), w, t) for w, t in arrivals)
        arrival = next(coming, None)
        for entry in self.snapshot.holders.all():
            self._note_usage(entry, {})
        for entry in self.snapshot.holders.all():
            self._take_over(entry)
        while self.now < math.inf:
            moment = Moment(self.now)
            self._end_due(moment)
            while arrival and arrival[0] <= self.now:
                self._arrive(*arrival[1:])
                arrival = next(coming, None)
            # Admission takes many turns in the time that a victim's pods need to stop.
            while self._decide(moment) or self._requeue_stopped():
                pass
            yield moment
            next_end = self._ends[0][0] if self._ends else math.inf
            next_arrival = arrival[0] if arrival else math.inf
            self.now = min(next_end, next_arrival, *self.snapshot.rechecks.values())

    def _take_over(self, entry: Entry) -> None:
        assert entry.reservation
        if entry.reservation.releasing:
            return
        if entry.reservation.admitted:
            self.snapshot.put_entry(entry.uid, entry.but(unready=False))
            self._expect_end(entry.uid, entry.reservation.ends_at)
        else:  # Its admission checks are taken to pass now.
            self._start(entry, entry.reservation)

    def _arrive(self, workload: Json, run_time: float) -> None:
        uid = workload["metadata"]["uid"]
        self._workloads[uid], self._run_times[uid] = workload, run_time
        self.snapshot.put_workload(*entry_of(WorkloadInfo.read(workload)))

    def _decide(self, moment: Moment) -> bool:
        """Returns whether anything was decided, as admission then takes another turn."""
        snapshot, entries = self.snapshot, self.snapshot.entries
        decisions = schedule(snapshot, self.now)
        snapshot.mark_clean()
        snapshot.backlog, snapshot.rechecks = decisions.backlog, decisions.rechecks
        for uid, assumed in decisions.admissions.items():
            entry = self._start(entries[uid], assumed.reservation)
            moment.started.append(Start(entry, assumed.admission))
        for uid, nomination in decisions.nominations.items():
            snapshot.put_entry(uid, entries[uid].but(nomination=nomination))
            for victim in nomination.victims if nomination else ():
                if (held := entries[victim].reservation) and not held.releasing:
                    moment.preempted.append(Eviction(entries[victim], entries[uid]))
                    self._preemptions[victim] += 1
                    self._evict(entries[victim])
        evicted, self._to_evict = self._to_evict, []
        for uid in filter(entries.__contains__, evicted):
            self._evict(entries[uid])
        return bool(decisions.admissions or decisions.nominations or evicted)

    def _start(self, entry: Entry, reservation: Reservation) -> Entry:
        ends_at, second = entry.end_if_started(self.now), int(self.now)  # As a status has them.
        entry = entry.but(
            confirmed=reservation.but(
                since=second, admitted=True, admitted_at=second, ends_at=ends_at
            ),
            **dict.fromkeys(("class_id", "nomination", "assumed")),
            pending=False,
            unready=False,
        )
        self.snapshot.put_entry(entry.uid, entry)
        self._note_usage(entry, reservation.usage)
        if entry.uid in self._run_times:
            ends_at = min(self.now + self._run_times[entry.uid], ends_at or math.inf)
        self._expect_end(entry.uid, ends_at)
        return entry

    def _note_usage(self, entry: Entry, admitted: Usage) -> None:
        snapshot, name = self.snapshot, entry.local_queue
        if found := Consumptions.of(snapshot, snapshot.config.cluster_queue_of(name), self.now):
            snapshot.put_consumption(name, found.updated(name, admitted))

    def _expect_end(self, uid: str, at: float | None) -> None:
        if at is not None:
            self._end_of[uid] = at
            heapq.heappush(self._ends, (at, uid))

    def _end_due(self, moment: Moment) -> None:
        while self._ends and self._ends[0][0] <= self.now:
            at, uid = heapq.heappop(self._ends)
            if self._end_of.get(uid) == at:  # Otherwise it was preempted before this end.
                moment.ended.append(self.snapshot.entries[uid])
                self.snapshot.put_entry(uid, None)
                self.snapshot.inventory.forget_pods(moment.ended[-1].name)
                self._note_usage(moment.ended[-1], {})
                for records in (self._end_of, self._workloads, self._run_times):
                    records.pop(uid, None)

    def _evict(self, entry: Entry) -> None:
        if (held := entry.reservation) is None or held.releasing:
            return
        self._end_of.pop(entry.uid, None)
        self._executed[entry.uid] += max(0, int(self.now - (held.admitted_at or held.since)))
        self.snapshot.put_entry(entry.uid, entry.but(confirmed=held.but(releasing=True)))

    def _requeue_stopped(self) -> bool:
        stopped = self.snapshot.releasing.all()
        for entry in stopped:
            self._requeue(entry)
        return bool(stopped)

    def _requeue(self, entry: Entry) -> None:
        uid = entry.uid
        self.snapshot.put_entry(uid, None)
        self.snapshot.inventory.forget_pods(entry.name)
        self._note_usage(entry, {})
        workload = _released(self._workloads[uid], self._executed[uid], self._preemptions[uid])
        try:
            self.snapshot.put_workload(*entry_of(WorkloadInfo.read(workload)))
        except READ_ERRORS:
            return  # Admission gives nothing more to a Workload that it cannot read.


def _released(workload: Json, executed_seconds: int, preemptions: int) -> Json:
    """The Workload once its pods have stopped."""
    status = workload["status"]
    executed = status.get("accumulatedPastExecutionTimeSeconds", 0) + executed_seconds
    evictions = status.get("schedulingStats", {}).get("evictions", [])
    further = {"reason": "Preempted", "underlyingCause": "", "count": preemptions}
    released = {
        "conditions": status.get("conditions", []),
        "accumulatedPastExecutionTimeSeconds": executed,
        "schedulingStats": {"evictions": [*evictions, further]},
    }
    return {name: part for name, part in workload.items() if name != "running"} | {
        "status": released
    }


def _copy(snapshot: Snapshot) -> Snapshot:
    """What these tables hold is replaced and never changed, so the copy shares it."""
    objects = chain.from_iterable(each.values() for each in snapshot.objects.values())
    tables = (
        snapshot.entries,
        snapshot.classes,
        snapshot.workloads,
        snapshot.inventory.nodes,
        snapshot.inventory.pods,
    )
    shared = chain(objects, *(table.values() for table in tables))
    return copy.deepcopy(snapshot, {id(each): each for each in shared})
