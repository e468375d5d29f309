"""What stands between a pending Workload and its quota, found by asking the real scheduler."""

import time
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import filterfalse

from batchyard.cli.queues.nodes import node_obstacles
from batchyard.client.text import format_age
from shared.admission.config import ClusterQueueInfo
from shared.admission.consumption import Consumptions
from shared.admission.decisions import Decisions, Postponement
from shared.admission.entries import Entry
from shared.admission.min_runtime import MIN_RUNTIME_ANNOTATION
from shared.admission.quota import FlavorResource, QuotaUsage, Usage, split_flavor_resource, total
from shared.admission.quota_request import QuotaRequest
from shared.admission.scheduler import schedule
from shared.admission.snapshot import Snapshot
from shared.admission.workloads import WorkloadInfo, entry_of, is_finished, trim_workload
from shared.api.events import name_some
from shared.api.quantities import format_amount
from shared.api.resources import Json
from shared.api.times import format_span, format_time

Fact = tuple[str, str]
"""A heading, and one line under it."""

_NAMED = 5


def why_it_waits(snapshot: Snapshot, entry: Entry) -> Iterator[Fact]:
    if not entry.class_id or (request := snapshot.evaluation(entry.class_id).request) is None:
        return
    queue = request.queue
    tree = snapshot.config.trees[queue.node.root]
    quota = snapshot.quota_usage(tree)
    decisions = schedule(snapshot, time.time(), limit=len(snapshot.entries))

    consumptions = Consumptions.of(snapshot, queue, time.time())
    waiting = in_line(snapshot, queue, time.time())
    ahead = waiting[: waiting.index(entry)]
    place = f"{len(ahead) + 1} of {len(waiting)} in ClusterQueue {queue.name}"
    yield "Place", place + (f", behind {_titles(ahead)}" if ahead else "")
    if consumptions:
        yield from _used_less(consumptions, entry, ahead)
    if snapshot.settings.fair_sharing and len(tree) > 1:
        yield "Share", _shares(quota, queue, tree)

    if entry.uid in decisions.reserved_for:
        yield (
            "Backfill",
            "it has its queue's reservation, so others pass only if they cannot delay it",
        )

    obstacles = node_obstacles(snapshot, entry, request, quota) if request.placing else []
    yield from (("Nodes", text) for text in obstacles)
    has_quota = (
        request.search(request.least_counts, partial(quota.available, queue.node)) is not None
    )
    if has_quota and not obstacles:
        why = _why_not_yet(snapshot, decisions, entry, queue, is_first=not ahead)
        yield "Lacks", f"nothing: enough is free, {why}"
        return
    lacking = {} if has_quota else _lacking(request, quota)
    for pair, (amount, free) in lacking.items():
        flavor, resource = split_flavor_resource(pair)
        short, needed, left = (format_amount(resource, n) for n in (amount - free, amount, free))
        yield "Lacks", f"{short} {resource} in flavor {flavor}: it needs {needed}, with {left} free"
    yield from _holders(snapshot, quota, queue, list(lacking))
    if (nomination := decisions.nominations.get(entry.uid)) and nomination.victims:
        yield "Preempts", _titles([snapshot.entries[uid] for uid in nomination.victims])
    if postponed := decisions.postponed.get(entry.uid):
        yield "Preempts", _once_they_have_run(snapshot, postponed)


def _used_less(consumptions: Consumptions, entry: Entry, ahead: Sequence[Entry]) -> Iterator[Fact]:
    ours = consumptions.score(entry.local_queue)
    scores = {each.local_queue: consumptions.score(each.local_queue) for each in ahead}
    if less := [f"{name} ({score:.3g})" for name, score in scores.items() if score < ours]:
        named, own = name_some(less[:_NAMED], len(less)), f"{entry.local_queue} ({ours:.3g})"
        yield "Usage", f"LocalQueues that have lately used less than {own} go first: {named}"


def _once_they_have_run(snapshot: Snapshot, postponed: Postponement) -> str:
    victims, until = _titles([snapshot.entries[uid] for uid in postponed.victims]), postponed.until
    when = f"in {format_age(until - time.time())}, at {format_time(until)}"
    return f"{victims}, once the {MIN_RUNTIME_ANNOTATION} of their ClusterQueue is over: {when}"


def in_line(snapshot: Snapshot, queue: ClusterQueueInfo, now: float) -> list[Entry]:
    """In the order in which the scheduler tries them: by usage if that counts, then by rank."""
    class_ids = [id for id in snapshot.classes_in(queue) if snapshot.evaluation(id).is_in_line]
    entries = (entry for class_id in class_ids for entry in snapshot.members.get(class_id))
    used = Consumptions.of(snapshot, queue, now)
    return sorted(entries, key=lambda e: (used.score(e.local_queue) if used else 0, e.rank))


def _shares(quota: QuotaUsage, home: ClusterQueueInfo, tree: Sequence[ClusterQueueInfo]) -> str:
    others = sorted((quota.reported_share(q.node), q.name) for q in tree if q is not home)
    named = name_some([f"{name} has {share}" for share, name in others[:_NAMED]], len(others))
    ours = quota.reported_share(home.node)
    return f"its queue has {ours}, and {named}; with fair sharing, the lowest goes first"


def _why_not_yet(
    snapshot: Snapshot, decisions: Decisions, entry: Entry, queue: ClusterQueueInfo, is_first: bool
) -> str:
    if entry.uid in decisions.admissions:
        return "and it is about to start"
    if unready := snapshot.unready.all():
        return f"but blockAdmission holds it until the pods of {_titles(unready)} are ready"
    if not is_first and queue.is_strict:
        return "but those ahead go first"
    if (uid := decisions.held_back.get(str(entry.class_id))) is not None:
        return _reserved_for(snapshot.entries[uid], decisions.reserved_for[uid])
    postponed = [snapshot.entries[uid] for uid in decisions.postponed]
    if waiting := [each for each in postponed if _shares_tree(snapshot, each, queue)]:
        return f"but it is kept for {_titles(waiting)}, until a min-runtime lets that preempt"
    winners = [
        snapshot.entries[uid]
        for uid, decided in (decisions.nominations | decisions.admissions).items()
        if decided
        and snapshot.config.queues[decided.reservation.queue].node.root is queue.node.root
    ]
    return f"but it goes to {_titles(winners)}" if winners else "but that is kept for another"


def _reserved_for(other: Entry, at: float | None) -> str:
    kept = f"but backfill has reserved it for {other.title}"
    if at is None or (left := int(at - time.time())) < 1:
        return kept
    return f"{kept}: with a time limit under {format_span(left)}, it would pass"


def _shares_tree(snapshot: Snapshot, entry: Entry, queue: ClusterQueueInfo) -> bool:
    other = snapshot.config.cluster_queue_of(entry.local_queue)
    return other is not None and other.node.root is queue.node.root


def _lacking(request: QuotaRequest, quota: QuotaUsage) -> dict[FlavorResource, tuple[int, int]]:
    """What is needed and what is free, if all pod sets that can use a flavor did."""
    counts, node = request.least_counts, request.queue.node
    usage = total(*(g.usage(flavor, counts) for g in request.groups for flavor in g.flavors))
    amounts = {pair: (amount, quota.available(node, pair)) for pair, amount in usage.items()}
    return {pair: (amount, free) for pair, (amount, free) in amounts.items() if amount > free}


def _holders(
    snapshot: Snapshot, quota: QuotaUsage, home: ClusterQueueInfo, pairs: Sequence[FlavorResource]
) -> Iterator[Fact]:
    """In its own queue and in those that borrow, or else in the rest of the cohort."""
    holders = [
        (entry, reservation, held)
        for queue in snapshot.config.trees[home.node.root]
        for entry in snapshot.holders.get(queue.name)
        if (reservation := entry.reservation)
        if (held := {pair: reservation.usage[pair] for pair in pairs if pair in reservation.usage})
    ]
    queues = snapshot.config.queues
    borrowing = {name for name, queue in queues.items() if quota.borrows(queue.node, pairs)}
    holders = [each for each in holders if each[1].queue in {home.name, *borrowing}] or holders
    holders.sort(key=lambda holder: [-holder[2].get(pair, 0) for pair in pairs])
    for entry, reservation, held in holders[:_NAMED]:
        text = f"{entry.title}: {describe_usage(held)}"
        if reservation.queue != home.name:
            kind = "borrowing queue" if reservation.queue in borrowing else "queue"
            text += f", in the {kind} {reservation.queue}"
        text += f", at priority {entry.priority}, for {age(reservation.since)}"
        yield "Held by", text + ", and stopping" * reservation.releasing
    if len(holders) > _NAMED:
        yield "Held by", f"and {len(holders) - _NAMED} more"


def holders_in_namespace(workloads: Sequence[Json], local_queue: str) -> Iterator[Fact]:
    """For a person who can see only one namespace."""
    holders = []
    for trimmed in filterfalse(is_finished, map(trim_workload, workloads)):
        entry, _ = entry_of(WorkloadInfo.read(trimmed))
        if entry.reservation and entry.local_queue.endswith(f"/{local_queue}"):
            holders.append(f"{entry.title}: {describe_usage(entry.reservation.usage)}")
    yield from (("Held by", text) for text in holders[:_NAMED])
    others = "perhaps more Workloads" if holders else "Workloads"
    yield "Held by", f"{others} of other namespaces or queues, which you may not see"


def _titles(entries: Sequence[Entry]) -> str:
    return name_some([entry.title for entry in entries[:_NAMED]], len(entries))


def describe_usage(usage: Usage) -> str:
    parts = [
        f"{format_amount(resource, amount)} {resource} ({flavor})"
        for pair, amount in usage.items()
        for flavor, resource in [split_flavor_resource(pair)]
    ]
    return ", ".join(parts) or "no resources"


def age(since: float) -> str:
    return format_age(time.time() - since)
