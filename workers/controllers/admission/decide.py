"""One turn of admission, without I/O: read what changed, hand out quota, and plan the writes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from shared.api.events import Event
from shared.api.kueue.workload import WORKLOAD
from shared.api.objects import is_being_deleted
from shared.api.resources import Json, Resource
from workers.controllers.admission.changes import notice_changes
from workers.controllers.admission.demand import Judgement, NamespaceLabels, judge
from workers.controllers.admission.entries import (
    Seen,
    enter,
    entry_of,
    is_finished,
    set_aside,
    title_of,
)
from workers.controllers.admission.ledger import Ledger
from workers.controllers.admission.lifecycle import review
from workers.controllers.admission.queues import (
    NONSENSE,
    Cause,
    Objects,
    Policy,
    Queue,
    Setup,
    has_finalizer,
)
from workers.controllers.admission.records import Entry
from workers.controllers.admission.reports import finalizer_writes, status_writes
from workers.controllers.admission.scheduler import Allowance, Scheduler
from workers.controllers.admission.tree import Node
from workers.controllers.admission.writes import Write, write_for

BATCH = 100
"""A turn makes at most this many promises, and about as many other writes."""
REPORT_SECONDS = 1
"""Queues' counters are written at most this often."""
_TELL_BATCH = 32


@dataclass(frozen=True)
class Observed:
    objects: Objects
    policy: Policy
    workloads: Callable[[Sequence[str]], Mapping[str, Json]]
    """Looks up trimmed Workloads by `namespace/name`."""
    namespace_labels: NamespaceLabels
    changed: Mapping[str, str] = field(default_factory=dict)
    """The Workloads that there is mail about: each uid, with its `namespace/name`."""
    namespaces_changed: bool = False
    queues_changed: bool = False


@dataclass(frozen=True)
class Plan:
    writes: list[Write]
    reports: list[Write]
    """Nothing waits for these."""
    complaints: list[tuple[Resource, Json, Event]]
    promised: int
    interrupted: bool
    """More could be admitted at once."""
    holds_a_deletion: bool


def decide(observed: Observed, ledger: Ledger, now: float) -> Plan:
    """Changes `ledger`, as if every write of the plan will succeed."""
    return _Turn(observed, ledger, now).decide()


class _Turn:
    def __init__(self, observed: Observed, ledger: Ledger, now: float) -> None:
        self._observed = observed
        self._ledger = ledger
        self._now = now
        self._setup = Setup(observed.objects, observed.policy)
        self._seen: dict[str, Seen] = {}
        self._complaints: list[tuple[Resource, Json, Event]] = []

    def decide(self) -> Plan:
        observed, ledger = self._observed, self._ledger
        ledger.queue_tallies.all()  # One request, where each queue would make its own.
        new_setup = notice_changes(self._setup, ledger) or observed.namespaces_changed
        for unreadable in self._setup.unreadable if new_setup else ():
            self._complain(*unreadable)
        self._read_news()

        earlier = {entry.uid for entry in ledger.assumed()}
        allowance = Allowance(BATCH)
        self._schedule(allowance, everywhere=new_setup)
        interrupted = allowance.count <= 0 and bool(ledger.progress.backlog)
        writes = self._review_workloads(earlier, tell=not interrupted)

        writes += finalizer_writes(self._setup, ledger)
        if new_setup or observed.changed or observed.queues_changed or writes:
            ledger.note(unreported=True)
        guarded = (*observed.objects.cluster_queues, *observed.objects.flavors)
        return Plan(
            writes,
            self._report(at_once=new_setup, skip=writes),
            self._complaints,
            promised=sum(write.reserves for write in writes),
            interrupted=interrupted,
            holds_a_deletion=any(is_being_deleted(obj) and has_finalizer(obj) for obj in guarded),
        )

    def _read_news(self) -> None:
        ledger = self._ledger
        due = ledger.due(self._now, BATCH)
        names = {entry.uid: entry.name for entry in (*due, *ledger.untold(_TELL_BATCH))}
        names.update(self._observed.changed)
        ledger.entries.load(names)
        found = self._look_up(names)
        for uid in names:
            if uid not in found:
                ledger.drop(uid)
                continue
            try:
                self._seen[uid] = Seen.read(found[uid])
                read = entry_of(self._seen[uid])
            except NONSENSE as error:
                self._set_aside(found[uid], error)
            else:
                enter(ledger, *read)
        for entry in due:
            ledger.update(entry.uid, benched=False)

    def _look_up(self, names: Mapping[str, str]) -> dict[str, Json]:
        objects = self._observed.workloads(list(names.values())) if names else {}
        return {
            uid: obj
            for uid, name in names.items()
            if (obj := objects.get(name)) and obj["metadata"]["uid"] == uid and not is_finished(obj)
        }

    def _set_aside(self, obj: Json, error: Exception) -> None:
        self._seen.pop(obj["metadata"]["uid"], None)
        set_aside(self._ledger, obj)
        self._complain(WORKLOAD, obj, error)

    def _complain(self, resource: Resource, obj: Json, error: Exception) -> None:
        message = f"batchyard ignores this {resource.kind} until it is corrected: {error}"
        self._complaints.append((resource, obj, Event("Unreadable", message, warning=True)))

    def _schedule(self, allowance: Allowance, *, everywhere: bool) -> None:
        ledger, setup = self._ledger, self._setup
        for entry in (*ledger.assumed(), *ledger.claimants()):
            assert entry.promise is not None
            allowance.deduct(entry.promise)
            if entry.claim and entry.claim.holding.queue not in setup.queues:
                ledger.update(entry.uid, promise=None, untold=True)

        trees = self._stirred_trees(everywhere)
        for name in ledger.local_tallies.all():
            if (queue := setup.queue_behind(name)) and queue.node.root in trees:
                trees[queue.node.root][queue].update(self._judge(name))
            elif not queue and (everywhere or name in ledger.stirred_local_queues):
                self._judge(name)

        waiting: list[str] = []
        cut_short: list[str] = []
        for lines in trees.values():
            had_no_turn = allowance.is_spent
            scheduler = Scheduler(
                ledger, lines, allowance, fair=setup.policy.fair_sharing, now=self._now
            )
            if not scheduler.run():
                (waiting if had_no_turn else cut_short).append(next(iter(lines)).name)
        ledger.note(backlog=waiting + cut_short)
        ledger.stirred_queues.clear()
        ledger.stirred_local_queues.clear()

    def _stirred_trees(self, everywhere: bool) -> dict[Node, dict[Queue, dict[str, Judgement]]]:
        """Each tree in which something may be admitted, with room for its queues' lines."""
        ledger, setup = self._ledger, self._setup
        routes = (setup.routes.get(name) for name in ledger.stirred_local_queues)
        stirred = ledger.stirred_queues | {route.cluster_queue for route in routes if route}
        backlog = ledger.progress.backlog
        names = [*backlog, *sorted(setup.queues if everywhere else stirred)]
        roots = [setup.queues[name].node.root for name in names if name in setup.queues]
        # The tree that used up the last turn comes last, so that it starves no other.
        if backlog and backlog[-1] in setup.queues:
            roots.sort(key=lambda root: root is setup.queues[backlog[-1]].node.root)
        trees: dict[Node, dict[Queue, dict[str, Judgement]]] = {root: {} for root in roots}
        for queue in setup.queues.values():
            if queue.node.root in trees:
                trees[queue.node.root][queue] = {}
        return trees

    def _judge(self, local_queue: str) -> dict[str, Judgement]:
        ledger, judgements = self._ledger, {}
        tally = ledger.local_tallies.get(local_queue)
        lines = ledger.lines(local_queue)
        for name, line in lines.all().items() if tally and (tally.pending or tally.assumed) else ():
            judgement = judge(self._setup, local_queue, line.shape, self._observed.namespace_labels)
            judgements[name] = judgement
            judged = line.but(why=judgement.why, requests=list(judgement.requests))
            if judged != line:
                lines.put(name, judged)
                for entry in ledger.in_line(name):
                    ledger.update(entry.uid, untold=True)
        return judgements

    def _review_workloads(self, assumed_earlier: set[str], *, tell: bool) -> list[Write]:
        ledger = self._ledger
        due = [*ledger.due(self._now, BATCH), *(e for e in ledger.assumed() if e.due == 0)]
        unseen = {entry.uid: entry for entry in due if entry.uid not in self._seen}
        for uid, obj in self._look_up({uid: each.name for uid, each in unseen.items()}).items():
            # Of any other version there is mail, which the next turn will read.
            if obj["metadata"]["resourceVersion"] == unseen[uid].version:
                self._seen[uid] = Seen.read(obj)
        preempted = self._preempted()
        room = {True: BATCH, False: _TELL_BATCH if tell else 0}
        writes = []
        for entry in ledger.entries.get_many(list(self._seen)):
            seen = self._seen[entry.uid]
            line = ledger.lines(entry.local_queue).get(entry.line) if entry.line else None
            try:
                result = review(seen, entry, line, preempted.get(entry.uid), self._setup, self._now)
            except NONSENSE as error:
                self._set_aside(seen.obj, error)
                continue
            write = write_for(seen, entry, result, first=entry.uid not in assumed_earlier)
            if self._goes_now(entry, write, result.due, room) and write:
                writes.append(write)
        return writes

    def _goes_now(
        self, entry: Entry, write: Write | None, due: float | None, room: dict[bool, int]
    ) -> bool:
        """Notes when to come back. `room` counts the urgent writes left, and the others."""
        if entry.benched or (write and entry.failures and (entry.due or 0) > self._now):
            self._ledger.update(entry.uid, untold=False)  # It is backing off.
            return False
        if write and not write.first_attempt:
            urgent = bool(not entry.line or entry.promise or write.patch)
            if room[urgent] <= 0:
                self._ledger.update(entry.uid, due=0 if urgent else None, untold=not urgent)
                return False
            room[urgent] -= 1
        self._ledger.update(
            entry.uid, due=due, untold=False, failures=entry.failures if write else 0
        )
        return True

    def _preempted(self) -> dict[str, Cause]:
        claimants = [each for each in self._ledger.claimants() if each.claim and each.claim.victims]
        found = self._look_up({entry.uid: entry.name for entry in claimants})
        causes: dict[str, Cause] = {}
        for entry in claimants:
            assert entry.claim is not None
            who = title_of(found[entry.uid]) if entry.uid in found else f"Workload {entry.name}"
            queue = entry.claim.holding.queue
            message = f"preempted by {who}, of priority {entry.priority} in ClusterQueue {queue}"
            causes |= {uid: Cause(reason, message) for uid, reason in entry.claim.victims.items()}
        return causes

    def _report(self, *, at_once: bool, skip: Sequence[Write]) -> list[Write]:
        progress = self._ledger.progress
        is_time = self._now >= progress.reported_at + REPORT_SECONDS
        if not progress.unreported or not (at_once or is_time):
            return []
        self._ledger.note(unreported=False, reported_at=self._now)
        uncharged = Setup(self._observed.objects, self._observed.policy)
        changing = {write.subject["metadata"]["uid"] for write in skip}
        return [
            write
            for write in status_writes(uncharged, self._ledger, self._now)
            if write.subject["metadata"]["uid"] not in changing
        ]
