"""When waiting Workloads will start, if nothing new arrives and all work uses its time limit."""

import math
import time
from collections.abc import Iterable, Set
from typing import NamedTuple

from batchyard.cli.queues.snapshot import take_snapshot
from shared.admission.entries import Entry
from shared.admission.forecast import Forecast, Moment
from shared.admission.quota import flavor_resource
from shared.admission.quota_request import QuotaRequest
from shared.admission.snapshot import Snapshot
from shared.api.kueue.workload_status import Admission
from shared.api.times import format_span, format_time
from shared.kube.client import Kube

LISTING_CPU_SECONDS = 0.5
"""How long a list of jobs may spend on looking ahead."""
ASKING_CPU_SECONDS = 5
"""The same for a command that is asked about particular jobs."""


class Estimate(NamedTuple):
    at: float | None = None
    after: float | None = None
    """The forecast was cut short at this time, before the Workload had started."""
    unknown_because: str = ""

    def short(self, now: float) -> str:
        if self.at is not None:
            return "now" if self.at <= now else f"in {format_span(math.ceil(self.at - now))}"
        return "unknown" if self.after is None else f"after {format_span(self.after - now)}"

    def sentence(self, now: float) -> str:
        if self.at is not None:
            return "now" if self.at <= now else f"{self.short(now)}, at {format_time(self.at)}"
        if self.after is not None:
            return f"after {format_time(self.after)}: too many wait to look further ahead"
        return f"unknown, because {self.unknown_because}"


class Started(NamedTuple):
    at: float
    admission: Admission


class Preempted(NamedTuple):
    at: float
    by: Entry


class Prediction:
    """What a forecast says of each Workload."""

    def __init__(
        self,
        snapshot: Snapshot,
        now: float,
        cpu_seconds: float,
        until_started: Set[str] | None = None,
        evicted: Iterable[str] = (),
    ) -> None:
        self.starts: dict[str, Started] = {}
        """By uid, its next start. For one that runs, that is after its preemption."""
        self.preemptions: dict[str, Preempted] = {}
        self.horizon = math.inf
        """Nothing is known of what happens after this."""
        self._causes: dict[str, str] = {}
        forecast = Forecast(snapshot, now, evicted)
        self._first, self._last, reached = snapshot, forecast.snapshot, None
        if until_started is not None:
            until_started = {uid for uid in until_started if _request_of(snapshot, uid)}
        deadline = time.process_time() + cpu_seconds
        for moment in forecast.run():
            if reached is not None and time.process_time() > deadline:
                self.horizon = reached
                break
            reached = moment.at
            self._note(moment)
            if until_started is not None and until_started <= self.starts.keys():
                break

    def _note(self, moment: Moment) -> None:
        for victim, preemptor in moment.preempted:
            self.preemptions.setdefault(victim.uid, Preempted(moment.at, preemptor))
        for entry, admission in moment.started:
            self.starts.setdefault(entry.uid, Started(moment.at, admission))

    def estimate(self, uid: str) -> Estimate | None:
        """None for a Workload that is not in line, or that cannot be admitted as things are."""
        if uid in self.starts:
            return Estimate(self.starts[uid].at)
        is_cut_short = self.horizon < math.inf
        snapshot = self._first if is_cut_short and uid not in self.preemptions else self._last
        if (request := _request_of(snapshot, uid)) is None:
            return None
        if is_cut_short:
            return Estimate(after=self.horizon)
        class_id = str(snapshot.entries[uid].class_id)
        if class_id not in self._causes:
            self._causes[class_id] = _why_unknown(self._last, class_id, request)
        return Estimate(unknown_because=self._causes[class_id])


def start_estimates(kube: Kube, uids: Set[str], now: float) -> dict[str, Estimate]:
    """By the Workloads' uids. It is empty for a person who may not see the whole cluster."""
    if not uids or (snapshot := take_snapshot(kube)) is None:
        return {}
    prediction = Prediction(snapshot, now, LISTING_CPU_SECONDS, uids)
    return {uid: found for uid in uids if (found := prediction.estimate(uid))}


def _request_of(snapshot: Snapshot, uid: str) -> QuotaRequest | None:
    entry = snapshot.entries.get(uid)
    return snapshot.evaluation(entry.class_id).request if entry and entry.class_id else None


def _why_unknown(last: Snapshot, class_id: str, request: QuotaRequest) -> str:
    """`last` is the end of a forecast, so whoever holds quota in it has no time limit."""
    if request.placing and not last.knows_nodes:
        return "you may not list the nodes and their pods"
    queue, [first] = request.queue, last.members.get(class_id, 1)
    for other in last.classes_in(queue) if queue.is_strict else ():
        evaluation, [head] = last.evaluation(other), last.members.get(other, 1)
        if evaluation.is_in_line and not evaluation.request and head.rank < first.rank:
            return f"{head.title} is ahead of it, and cannot be admitted"
    wanted = [flavor_resource(f, r) for g in request.groups for f in g.flavors for r in g.per_pod]
    tree = last.config.trees[queue.node.root]
    in_tree = {each.name for each in tree}
    lacks_only_nodes = request.placing and request.has_room(last.quota_usage(tree))

    def weight(holder: Entry) -> tuple[bool, bool, bool, float]:
        """Pods that must join their job's domain wait for that job before all others."""
        assert holder.reservation
        held, quota = holder.reservation, queue.node.root.subtree_quota
        share = max((held.usage.get(pair, 0) / (quota[pair] or 1) for pair in wanted), default=0)
        is_own = bool(request.shape.locality.extends) and holder.job == first.job
        is_rival = bool(held.nodes) if lacks_only_nodes else held.queue in in_tree
        return is_own, is_rival, share > 0, share

    if holders := last.holders.all():
        return f"{max(holders, key=weight).title} has no time limit"
    return "it does not fit even when nothing else runs"
