"""Decides who is admitted, who is preempted, and why the others wait.

`schedule` reads nothing but its arguments, and leaves the snapshot as it found it. The admission
controller and `batchyard explain` both call it, so what people are told is what is done.
"""

from shared.admission.cohort_scheduler import CohortScheduler
from shared.admission.config import ClusterQueueInfo
from shared.admission.decisions import Budget, Decisions
from shared.admission.entries import Rank
from shared.admission.placement.lost_nodes import replace_lost_nodes
from shared.admission.placement.room import NodeRoom
from shared.admission.quota import QuotaNode
from shared.admission.snapshot import Snapshot
from shared.admission.spare import BackfillReservation

MOST_DECISIONS = 100
"""One call decides no more admissions and nominations, so that the first are written soon."""


def schedule(snapshot: Snapshot, now: float, limit: int = MOST_DECISIONS) -> Decisions:
    config, decisions, budget = snapshot.config, Decisions(), Budget(limit)
    budget.awaits_pods = bool(snapshot.unready.all())

    # 1. Count what earlier calls decided, and withdraw nominations in queues that are gone.
    for entry in (*snapshot.assumed.all(), *snapshot.nominated.all()):
        if decided := entry.assumed or entry.nomination:
            budget.deduct(decided)
        if entry.nomination and entry.nomination.reservation.queue not in config.queues:
            decisions.nominations[entry.uid] = None

    # 2. Say why Workloads wait whose LocalQueue leads to no ClusterQueue.
    for name in snapshot.local_usage if snapshot.all_dirty else snapshot.dirty_local_queues:
        if config.cluster_queue_of(name) is None:
            decisions.waiting |= {id: snapshot.evaluation(id) for id in snapshot.classes_of(name)}

    # 3. Replace lost nodes, before new Workloads take the spare ones.
    nodes = NodeRoom(snapshot.inventory) if config.levels else None
    if nodes and snapshot.knows_nodes:
        replace_lost_nodes(snapshot, nodes, decisions)

    # 4. Hand out the quota of each cohort tree in which something has changed.
    cut_short: list[str] = []
    on_nodes: list[BackfillReservation] = []
    decisions.rechecks = {name: at for name, at in snapshot.rechecks.items() if at > now}
    for root in _dirty_trees(snapshot, now):
        queues, had_no_turn = snapshot.busy_queues(root), budget.is_spent or budget.awaits_pods
        decisions.rechecks = {
            name: at
            for name, at in decisions.rechecks.items()
            if name not in config.queues or config.queues[name].node.root is not root
        }
        if not CohortScheduler(snapshot, queues, decisions, budget, now, nodes, on_nodes).run():
            (decisions.backlog if had_no_turn else cut_short).append(config.trees[root][0].name)

    decisions.backlog += cut_short
    decisions.interrupted = budget.count <= 0 and bool(decisions.backlog)
    return decisions


def _dirty_trees(snapshot: Snapshot, now: float) -> list[QuotaNode]:
    """Those that have waited longest come first. The one that used up the last call's budget comes
    last, so that it starves no other."""
    config, backlog = snapshot.config, snapshot.backlog
    behind = filter(None, map(config.cluster_queue_of, snapshot.dirty_local_queues))
    dirty = snapshot.dirty_queues | {queue.name for queue in behind}
    dirty |= {name for name, at in snapshot.rechecks.items() if at <= now}
    names = [*backlog, *sorted(config.queues if snapshot.all_dirty else dirty)]
    names = _with_their_neighbours(snapshot, names) if config.levels else names
    roots = dict.fromkeys(config.queues[name].node.root for name in names if name in config.queues)
    if snapshot.settings.block_admission:  # The last one may have had no turn at all.
        return list(roots)
    last = config.queues.get(backlog[-1]) if backlog else None
    return sorted(roots, key=lambda root: last is not None and root is last.node.root)


def _with_their_neighbours(snapshot: Snapshot, names: list[str]) -> list[str]:
    """Trees share nodes. So room that comes free is news to all that wait for any, and those that
    have nodes to keep, for a preemptor or by backfill, must go before the others."""
    inventory, nominated = snapshot.inventory, snapshot.nominated.all()
    if not (names or inventory.has_gained or (inventory.has_changed and nominated)):
        return names
    waiting = snapshot.waiting_for_nodes()
    first = [each for each in waiting if each.backfills or each.name in snapshot.nominated]
    if len(first) > 1:  # A reservation keeps its nodes only from the trees that come after it.
        first.sort(key=lambda each: (each.name not in snapshot.nominated, _head(snapshot, each)))
    woken = waiting if inventory.has_gained else []
    return [*(each.name for each in first), *names, *(each.name for each in woken)]


def _head(snapshot: Snapshot, queue: ClusterQueueInfo) -> list[Rank]:
    """The rank of its first Workload that could be admitted, if it has one."""
    admissible = (id for id in snapshot.classes_in(queue) if snapshot.evaluation(id).request)
    return sorted(entry.rank for id in admissible for entry in snapshot.members.get(id, 1))[:1]
