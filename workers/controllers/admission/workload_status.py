"""Reviews one Workload: its next status, and when to look again."""

from shared.admission.config import (
    AdmissionSettings,
    Cause,
    ClusterQueueInfo,
    LocalQueueInfo,
    QueueConfig,
    finalizer_patch,
    has_finalizer,
)
from shared.admission.entries import Entry, EquivalenceClass
from shared.admission.placement.bookings import with_assignments
from shared.admission.snapshot import Snapshot
from shared.admission.workloads import WorkloadInfo
from shared.api.kueue.backfill import BACKFILLED
from shared.api.kueue.workload_status import (
    ADMITTED,
    DEACTIVATION_TARGET,
    EVICTED,
    PODS_READY,
    PREEMPTED,
    QUOTA_RESERVED,
    REQUEUED,
    RequeueState,
    WorkloadRecords,
)
from shared.api.resources import Json
from shared.api.times import format_duration, format_time, parse_time
from workers.controllers.admission.lost_nodes import mend_nodes, settling_patch
from workers.controllers.admission.transitions import (
    NextStatus,
    admit_if_checked,
    checks_in,
    describe_checks,
    evict,
    list_checks,
    note_backfill,
    note_restart,
    release,
    release_if_unowned,
    reserve,
    set_checks,
)

_STOPPING_SECONDS = 60
"""How long a backfilled job's own controller has to end it, once its deadline has passed."""
_OVERDUE = Cause(
    "InClusterQueue", "preempted, as it outlasted the deadline that it was backfilled with"
)
_OUT_OF_TIME = "MaximumExecutionTimeExceeded"


def review(
    workload: WorkloadInfo, entry: Entry, preempted: Cause | None, snapshot: Snapshot, now: float
) -> NextStatus:
    config, draft = snapshot.config, NextStatus(workload, now, workload.status)
    if workload.is_outside:
        return draft
    if entry.assumed and not entry.unsettled:
        nodes = entry.assumed.reservation.nodes
        admission = with_assignments(entry.assumed.admission, nodes, config, snapshot.inventory)
        reserve(draft, admission, config.queues.get(admission.cluster_queue))
        note_backfill(draft, entry.assumed.passes)
    elif patch := settling_patch(entry) or _patch(workload, config):
        draft.patch = patch
    elif not workload.spec.active:
        _deactivate(draft)
    elif rejected := checks_in(workload.status, "Rejected"):
        message = f"it was rejected by the admission check {describe_checks(rejected)}"
        draft.set(DEACTIVATION_TARGET, True, "AdmissionCheck", message)
    elif entry.confirmed:
        queue = config.queues.get(entry.confirmed.queue)
        local_queue = config.local_queues.get(entry.local_queue)
        overdue_at = _overdue_at(workload, entry.confirmed.ends_at)
        preempted = preempted or (_OVERDUE if overdue_at and overdue_at <= now else None)
        due = _review_holder(draft, queue, local_queue, preempted, snapshot.settings)
        draft.due = min(filter(None, (due, None if preempted else overdue_at)), default=None)
        mend_nodes(draft, entry, snapshot)
    elif workload.gated_by:
        message = f"it waits for as long as its admission-gated-by names {workload.gated_by}"
        draft.set(QUOTA_RESERVED, False, "AdmissionGated", message)
    elif entry.class_id:
        _say_why_it_waits(draft, entry, snapshot.classes[entry.class_id])
    elif entry.pending:
        draft.due = _requeue_when_due(draft)
    return draft


def _overdue_at(workload: WorkloadInfo, ends_at: float | None) -> float | None:
    """A job's author can raise its deadline after it has passed a reservation. A maximum execution
    time cannot be raised, and is enforced by itself."""
    has_passed = workload.since(BACKFILLED) is not None and "activeDeadline" in workload.obj
    return ends_at + _STOPPING_SECONDS if has_passed and ends_at else None


def _patch(workload: WorkloadInfo, config: QueueConfig) -> Json | None:
    if has_finalizer(workload.obj):  # Only an orphan's finalizers are cached.
        return finalizer_patch(workload.obj, wanted=False)
    if workload.spec.active and workload.since(DEACTIVATION_TARGET) is not None:
        return {"spec": {"active": False}}
    priority = config.priorities.get(
        workload.spec.workload_priority_class or "", workload.spec.priority
    )
    return None if priority == workload.spec.priority else {"spec": {"priority": priority}}


def _deactivate(draft: NextStatus) -> None:
    workload, target = draft.workload, draft.condition(DEACTIVATION_TARGET)
    requeued = draft.condition(REQUEUED)
    if target and target.status == "True":
        cause = Cause(f"DeactivatedDueTo{target.reason}", f"deactivated, as {target.message}")
    elif requeued and requeued.status == "False" and requeued.reason.startswith("Deactivated"):
        cause = Cause(requeued.reason, requeued.message)
    else:
        cause = Cause("Deactivated", "deactivated, as its spec.active is false")
    if workload.status.admission and workload.since(EVICTED) is None:
        evict(draft, cause, target.reason if target else "")
    elif workload.status.admission:
        release_if_unowned(draft)
    if target:
        draft.change(conditions=[each for each in draft.status.conditions if each != target])
        if target.reason == _OUT_OF_TIME:
            draft.set_executed_seconds(0)
    if checks_in(draft.status, "Rejected"):  # Else reactivating would deactivate it again.
        draft.change(admission_checks=[])
    draft.change(requeue_state=None)
    draft.set(REQUEUED, False, *cause)
    if draft.status.admission is None:
        draft.set(QUOTA_RESERVED, False, "Deactivated", cause.message)


def _review_holder(
    draft: NextStatus,
    queue: ClusterQueueInfo | None,
    local_queue: LocalQueueInfo | None,
    preempted: Cause | None,
    settings: AdmissionSettings,
) -> float | None:
    admitted_at = draft.workload.since(ADMITTED)
    if draft.workload.since(EVICTED) is not None:
        release_if_unowned(draft)
        return None
    list_checks(draft, queue)
    if checks_in(draft.status, "Retry"):
        _evict_for_retry(draft)
    elif stopped := _stopped(queue, local_queue, admitted=admitted_at is not None):
        if admitted_at is None and not draft.workload.is_running:
            release(draft, f"it lost its quota, as {stopped.message}")
        else:
            evict(draft, Cause(stopped.reason, f"evicted, as {stopped.message}"))
    elif preempted:
        draft.set(PREEMPTED, True, *preempted)
        evict(draft, Cause("Preempted", preempted.message))
    elif admitted_at is None:
        admit_if_checked(draft)
    else:
        return _enforce_deadlines(draft, admitted_at, settings)
    return None


def _stopped(
    queue: ClusterQueueInfo | None, local_queue: LocalQueueInfo | None, *, admitted: bool
) -> Cause | None:
    """Any stop cancels a reservation that is not admitted yet. Only a drain evicts the rest."""
    evicting = ("HoldAndDrain",) if admitted else ("HoldAndDrain", "Hold")
    if local_queue and local_queue.stop_policy in evicting:
        return Cause("LocalQueueStopped", "its LocalQueue was stopped")
    if queue and queue.spec.stop_policy in evicting:
        return Cause("ClusterQueueStopped", f"ClusterQueue {queue.name} was stopped")
    if not admitted and (queue is None or queue.is_deleted):
        return Cause("ClusterQueueStopped", "its ClusterQueue was deleted")
    if not admitted and local_queue is None:
        return Cause("LocalQueueStopped", "its LocalQueue was deleted")
    return None


def _evict_for_retry(draft: NextStatus) -> None:
    checks = checks_in(draft.status, "Retry")
    requeue_at = max(
        parse_time(each.last_transition_time) + (each.requeue_after_seconds or 0) for each in checks
    )
    message = f"evicted, as the admission check {describe_checks(checks)} asked for a retry"
    evict(draft, Cause("AdmissionCheck", message))
    if requeue_at > draft.now:
        count = (draft.status.requeue_state or RequeueState()).count
        draft.change(requeue_state=RequeueState(count=count, requeue_at=format_time(requeue_at)))


def _enforce_deadlines(
    draft: NextStatus, admitted_at: float, settings: AdmissionSettings
) -> float | None:
    if draft.workload.since(PODS_READY) is not None:
        draft.change(batchyard=None)  # Its flavors work after all.
    deadlines = []
    if limit := draft.workload.spec.maximum_execution_time_seconds:
        deadlines.append(admitted_at + limit - draft.status.executed_seconds)
        if deadlines[-1] <= draft.now:
            message = f"it ran for its maximum execution time of {format_duration(limit)}"
            draft.set(DEACTIVATION_TARGET, True, _OUT_OF_TIME, message)
            return None
    timeout = _pods_ready_timeout(draft, settings)
    if (unready_at := _unready_since(draft, admitted_at)) and timeout:
        deadlines.append(unready_at + timeout)
        if deadlines[-1] <= draft.now:
            _back_off(draft, settings)
            return None
    return min(deadlines, default=None)


def _pods_ready_timeout(draft: NextStatus, settings: AdmissionSettings) -> int:
    """0 is for ever. Without a timeout for starting, there is none for recovering either."""
    timeout, recovery = settings.pods_ready_timeout_seconds, settings.recovery_timeout_seconds
    is_recovering = draft.workload.reason(PODS_READY, "False") == "WaitForRecovery"
    return recovery if timeout and is_recovering and recovery is not None else timeout


def _unready_since(draft: NextStatus, admitted_at: float) -> float | None:
    # Kueue may never have said whether the pods are ready, so the clock starts at the adoption.
    if "awaitsAdoption" in draft.workload.obj:
        return None
    if adopted_at := draft.workload.obj.get("adoptedAt"):
        admitted_at = max(admitted_at, parse_time(adopted_at))
    ready = draft.condition(PODS_READY)
    if ready is None:  # Without a controller, there is nobody to say that pods are ready.
        return admitted_at if draft.workload.has_controller else None
    if ready.status == "True":
        return None
    recovering = ready.reason == "WaitForRecovery"
    return max(admitted_at, parse_time(ready.last_transition_time)) if recovering else admitted_at


def _back_off(draft: NextStatus, settings: AdmissionSettings) -> None:
    count = ((draft.status.requeue_state or RequeueState()).count or 0) + 1
    late = f"its pods were not ready within {format_duration(_pods_ready_timeout(draft, settings))}"
    if settings.requeue_limit is not None and count > settings.requeue_limit:
        message = f"{late}, and its {settings.requeue_limit} requeues are spent"
        draft.set(DEACTIVATION_TARGET, True, "RequeuingLimitExceeded", message)
        return
    assert draft.status.admission is not None
    flavors = draft.status.admission.flavors
    earlier = [each for each in draft.workload.timed_out_flavors if each not in flavors]
    draft.change(batchyard=WorkloadRecords(timed_out_flavors=[*earlier, *flavors]))
    phase = draft.workload.reason(PODS_READY, "False") or "WaitForStart"
    evict(draft, Cause("PodsReadyTimeout", f"evicted, as {late}"), phase)
    seconds = min(
        settings.requeue_backoff_seconds * 2 ** min(count - 1, 32),
        settings.requeue_backoff_max_seconds,
    )
    draft.change(
        requeue_state=RequeueState(count=count, requeue_at=format_time(draft.now + seconds))
    )


def _requeue_when_due(draft: NextStatus) -> float | None:
    if (draft.workload.reason(REQUEUED, "False") or "").startswith("Deactivated"):
        draft.set(REQUEUED, True, "Reactivated", "its spec.active is true again")
        return None
    state = draft.status.requeue_state or RequeueState()
    if state.requeue_at and (requeue_at := parse_time(state.requeue_at)) > draft.now:
        message = _after_eviction(draft, f"it goes back in line at {state.requeue_at}")
        draft.set(QUOTA_RESERVED, False, "PendingEvaluation", message)
        return requeue_at
    draft.change(requeue_state=RequeueState(count=state.count) if state.count else None)
    draft.set(REQUEUED, True, "BackoffFinished", "it is back in line")
    return None


def _say_why_it_waits(draft: NextStatus, entry: Entry, its_class: EquivalenceClass) -> None:
    if its_class.why is None:
        return
    reason, message = its_class.why
    if entry.nomination:
        reason = "WaitingForPreemptedWorkloads"
        message = (
            f"its quota in ClusterQueue {entry.nomination.reservation.queue} is kept for it,"
            " while the Workloads that it preempts stop"
        )
    if not its_class.shape.may_preempt:
        message += "; it preempts nobody, as preemptionGates are not served"
    if its_class.why.reason not in ("Suspended", "Misconfigured"):
        note_restart(draft)
    draft.set(QUOTA_RESERVED, False, reason, _after_eviction(draft, message))
    draft.change(resource_requests=its_class.requests)
    set_checks(draft, its_class.checks)


def _after_eviction(draft: NextStatus, message: str) -> str:
    evicted = draft.condition(EVICTED)
    if evicted and evicted.status == "True" and not evicted.reason.startswith("Deactivated"):
        return f"{evicted.message}; {message}"
    return message
