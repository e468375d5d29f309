"""Decides who is admitted, who is preempted, and why the others wait.

`schedule` reads nothing but its arguments, and leaves the snapshot as it found it. The admission
controller and `batchyard explain` both call it, so what people are told is what is done.
"""

from shared.admission.cohort_scheduler import CohortScheduler
from shared.admission.decisions import Budget, Decisions
from shared.admission.quota import QuotaNode
from shared.admission.snapshot import Snapshot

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

    # 3. Hand out the quota of each cohort tree in which something has changed.
    cut_short: list[str] = []
    decisions.rechecks = {name: at for name, at in snapshot.rechecks.items() if at > now}
    for root in _dirty_trees(snapshot, now):
        queues, had_no_turn = config.trees[root], budget.is_spent or budget.awaits_pods
        for queue in queues:
            decisions.rechecks.pop(queue.name, None)
        if not CohortScheduler(snapshot, queues, decisions, budget, now).run():
            (decisions.backlog if had_no_turn else cut_short).append(queues[0].name)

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
    roots = dict.fromkeys(config.queues[name].node.root for name in names if name in config.queues)
    if snapshot.settings.block_admission:  # The last one may have had no turn at all.
        return list(roots)
    last = config.queues.get(backlog[-1]) if backlog else None
    return sorted(roots, key=lambda root: last is not None and root is last.node.root)
