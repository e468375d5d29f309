"""Which queues' and cohorts' statuses are written, and when. Only those that changed are built."""

from collections import deque
from collections.abc import Sequence

from shared.api.kueue.cluster_queue import CLUSTER_QUEUE
from shared.api.kueue.cohort import COHORT
from shared.api.kueue.local_queue import LOCAL_QUEUE
from workers.controllers.admission.bursts import is_in_burst
from workers.controllers.admission.ledger import Ledger, QueueMetrics
from workers.controllers.admission.queue_status import pending_in, status_of
from workers.controllers.admission.writes import Write

REPORTED = (CLUSTER_QUEUE, LOCAL_QUEUE, COHORT)
REPORT_SECONDS = 1
"""Queues' counters are written at most this often."""
MOST_REPORTS, MOST_REPORTS_IN_A_BURST = 100, 16
"""The statuses that do not fit into one report come first in the next."""

_BY_PLURAL = {resource.plural: resource for resource in REPORTED}


def note_changed_queues(ledger: Ledger) -> None:
    """It must be called before the snapshot is marked clean."""
    snapshot, config = ledger.snapshot, ledger.snapshot.config
    if snapshot.all_dirty:
        for resource in REPORTED:
            ledger.note_stale(resource, snapshot.objects[resource])
        ledger.note_stale(CLUSTER_QUEUE, ledger.metrics)
        return
    behind = filter(None, map(config.cluster_queue_of, snapshot.dirty_local_queues))
    ledger.note_stale(CLUSTER_QUEUE, snapshot.dirty_queues | {queue.name for queue in behind})
    ledger.note_stale(LOCAL_QUEUE, snapshot.dirty_local_queues)
    if snapshot.settings.fair_sharing:  # Only a cohort's share depends on what is used below it.
        queues = filter(None, map(config.queues.get, snapshot.dirty_queues))
        ledger.note_stale(COHORT, {node.name for each in queues for node in each.node.path[1:]})


def next_report(ledger: Ledger) -> float | None:
    progress = ledger.progress
    return progress.reported_at + REPORT_SECONDS if progress.stale_statuses else None


def status_writes(
    ledger: Ledger, now: float, *, at_once: bool, skip: Sequence[Write]
) -> list[Write]:
    """The subjects of `skip` stay stale, as their resourceVersions are about to change."""
    if (due := next_report(ledger)) is None or not (at_once or now >= due):
        return []
    stale, snapshot = deque(ledger.progress.stale_statuses), ledger.snapshot
    for plural, name in stale:
        if plural == CLUSTER_QUEUE.plural:
            _note_metrics(ledger, name)
    most = MOST_REPORTS_IN_A_BURST if is_in_burst(ledger, now) else MOST_REPORTS
    changing = {write.subject["metadata"]["uid"] for write in skip}
    writes: list[Write] = []
    skipped = []
    while stale and len(writes) < most:
        plural, name = stale.popleft()
        resource = _BY_PLURAL[plural]
        if (obj := snapshot.objects[resource].get(name)) is None:
            continue
        if obj["metadata"]["uid"] in changing:
            skipped.append((plural, name))
        elif (status := status_of(snapshot, resource, obj, now)) != obj.get("status"):
            writes.append(Write(resource, obj, status))
    ledger.note(stale_statuses=[*stale, *skipped], reported_at=now)
    return writes


def _note_metrics(ledger: Ledger, name: str) -> None:
    if (queue := ledger.snapshot.config.queues.get(name)) is None:
        ledger.put_metrics(name, None)
        return
    state = "pending" if queue.inactive else "active"
    metrics = (ledger.metrics.get(name) or QueueMetrics()).but(
        state="terminating" if queue.is_deleted else state,
        cohort=queue.spec.parent_name or "",
        pending=pending_in(ledger.snapshot, queue),
        nominal={pair: quota.nominal for pair, quota in queue.node.quotas.items()},
    )
    ledger.put_metrics(name, metrics)
