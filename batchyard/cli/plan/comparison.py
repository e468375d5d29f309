"""Compares the forecasts with and without the planned objects."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

from batchyard.cli.plan.applying import Applied, apply
from batchyard.cli.queues.estimates import ASKING_CPU_SECONDS, Estimate, Prediction
from batchyard.cli.queues.snapshot import snapshot_of
from shared.admission.entries import Entry
from shared.api.events import name_some
from shared.api.objects import full_name
from shared.api.resources import Json, Resource
from shared.api.times import format_span
from shared.kube.client import Kube


class Outcome(StrEnum):
    STARTS = "starts"
    WAITS = "waits"
    PREEMPTED = "preempted"
    EVICTED = "evicted"
    RUNS = "runs"
    BLOCKED = "blocked"
    """It will not start until a person changes something."""


@dataclass(frozen=True)
class Effect:
    """What would become of one job."""

    job: str
    outcome: Outcome
    message: str = ""
    is_new: bool = True
    workload: str = ""
    queue: str = ""
    start: Estimate | None = None
    """For one that is stopped, its next start."""
    stops_at: float | None = None
    preempted_by: str = ""


@dataclass(frozen=True)
class Plan:
    effects: list[Effect]
    remarks: list[str]


def make_plan(
    kube: Kube, listed: Mapping[Resource, Sequence[Json]], objects: Sequence[Json], now: float
) -> Plan:
    applied, stored = apply(kube, listed, objects, now), snapshot_of(kube, listed)
    before = Prediction(stored, now, ASKING_CPU_SECONDS)
    after = Prediction(applied.snapshot, now, ASKING_CPU_SECONDS, evicted=applied.evicted)
    describer, entries = _Describer(applied, before, after, now), applied.snapshot.entries
    effects = [describer.effect(entries[uid], is_new=True) for uid in applied.new if uid in entries]
    for title, starts, why, queue in applied.unqueued:
        outcome, start = (Outcome.STARTS, Estimate(now)) if starts else (Outcome.BLOCKED, None)
        effects.append(Effect(title, outcome, why, queue=queue, start=start))
    planned = set(applied.new)
    others = [e for e in entries.values() if e.uid not in planned and describer.is_affected(e.uid)]
    others.sort(key=lambda entry: (entry.reservation is None, entry.rank))
    effects += [describer.effect(entry, is_new=False) for entry in others]
    return Plan(effects, [*applied.remarks, *_remarks(applied, before, after, now)])


def _remarks(applied: Applied, before: Prediction, after: Prediction, now: float) -> Iterator[str]:
    if (horizon := min(before.horizon, after.horizon)) < float("inf"):
        yield f"so many Workloads wait that the plan looks only {format_span(horizon - now)} ahead"
    for resource, obj, error in applied.snapshot.config.unreadable:
        yield f"{resource.kind} {full_name(obj)} cannot be read: {error}"
    for queue in applied.snapshot.config.queues.values():
        yield from (f"ClusterQueue {queue.name}: {each}" for each in queue.invalid_annotations)
    for uid in applied.new:
        if uid not in applied.snapshot.entries:
            yield "a Workload is left out, as its namespace is not served or it cannot be read"


@dataclass
class _Describer:
    applied: Applied
    before: Prediction
    after: Prediction
    now: float

    def is_affected(self, uid: str) -> bool:
        """What lies beyond the nearer of the two horizons cannot be compared."""
        horizon = min(self.before.horizon, self.after.horizon)

        def fate(prediction: Prediction) -> object:
            start, stop = prediction.estimate(uid), prediction.preemptions.get(uid)
            times = start and start.at, stop and stop.at
            return start is None, [at if at is not None and at <= horizon else None for at in times]

        return uid in self.applied.evicted or fate(self.before) != fate(self.after)

    def effect(self, entry: Entry, *, is_new: bool) -> Effect:
        start, stop = self.after.estimate(entry.uid), self.after.preemptions.get(entry.uid)
        evicted = self.applied.evicted.get(entry.uid)
        outcome, said = self._outcome(entry, start)
        if evicted:
            outcome, said = Outcome.EVICTED, [evicted]
        elif stop and entry.reservation:
            outcome, said = Outcome.PREEMPTED, [f"by {stop.by.title}", self._again(start)]
        elif stop:
            said.append(f"preempted {Estimate(stop.at).short(self.now)} by {stop.by.title}")
        if not is_new and not entry.reservation:
            earlier = self.before.estimate(entry.uid)
            said.append(f"without this: {earlier.short(self.now) if earlier else 'blocked'}")
        stops_at = self.now if evicted else stop.at if stop else None
        queue, by = entry.local_queue.partition("/")[2], stop.by.title if stop else ""
        message = "; ".join(filter(None, said))
        return Effect(entry.title, outcome, message, is_new, entry.name, queue, start, stops_at, by)

    def _outcome(self, entry: Entry, start: Estimate | None) -> tuple[Outcome, list[str]]:
        if entry.reservation and not entry.reservation.releasing:
            was_preempted = entry.uid in self.before.preemptions
            return Outcome.RUNS, ["it is no longer preempted"] * was_preempted
        if start is None and entry.class_id:
            return Outcome.BLOCKED, [self.applied.snapshot.evaluation(entry.class_id).why.message]
        if start is None:
            return Outcome.BLOCKED, ["it is not in line: it is gated, deactivated or backing off"]
        if start.at is None:
            return Outcome.WAITS, [f"its start is {start.sentence(self.now)}"]
        outcome = Outcome.STARTS if start.at <= self.now else Outcome.WAITS
        return outcome, [self._gets(entry), self._victims(entry)]

    def _gets(self, entry: Entry) -> str:
        admission = self.after.starts[entry.uid].admission
        flavors = f"in flavor {', '.join(dict.fromkeys(admission.flavors))}" * bool(
            admission.flavors
        )
        asked = (
            self.applied.snapshot.classes[entry.class_id].shape.pod_sets if entry.class_id else []
        )
        got, wanted = (sum(s.count or 0 for s in e) for e in (admission.pod_set_assignments, asked))
        return f"{flavors}, with {got} of its {wanted} pods" if got < wanted else flavors

    def _victims(self, entry: Entry) -> str:
        entries, preemptions = self.applied.snapshot.entries, self.after.preemptions
        titles = [
            entries[uid].title for uid, each in preemptions.items() if each.by.uid == entry.uid
        ]
        return f"it preempts {name_some(titles[:3], len(titles))}" if titles else ""

    def _again(self, start: Estimate | None) -> str:
        if start and start.at is not None:
            return f"it starts again {start.short(self.now)}"
        return f"its next start is {start.sentence(self.now)}" if start else ""
