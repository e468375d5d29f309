"""Reviews one Workload: its next status, and when to look again."""

from dataclasses import dataclass

from shared.api.kueue.workload_status import (
    ADMITTED,
    DEACTIVATION_TARGET,
    EVICTED,
    PODS_READY,
    PREEMPTED,
    QUOTA_RESERVED,
    REQUEUED,
    RequeueState,
    WorkloadStatus,
)
from shared.api.objects import is_being_deleted
from shared.api.resources import Json
from shared.api.times import format_duration, format_time, parse_time
from workers.controllers.admission.entries import Seen
from workers.controllers.admission.evictions import (
    Draft,
    admit_if_checked,
    checks_in,
    describe_checks,
    evict,
    list_checks,
    note_restart,
    release_if_bare,
    reserve,
)
from workers.controllers.admission.queues import Cause, Policy, Queue, Route, Setup
from workers.controllers.admission.records import Entry, Line

_LONGEST_BACKOFF_SECONDS = 3600
_OUT_OF_TIME = "MaximumExecutionTimeExceeded"


@dataclass(frozen=True)
class Review:
    status: WorkloadStatus
    spec_changes: Json | None = None
    due: float | None = None
    evicted: Cause | None = None


def review(
    seen: Seen, entry: Entry, line: Line | None, preempted: Cause | None, setup: Setup, now: float
) -> Review:
    if seen.is_outside:
        return Review(seen.status)
    draft = Draft(seen, now, seen.status)
    due = None
    if entry.assumption:
        admission = entry.assumption.admission
        reserve(draft, admission, setup.queues.get(admission.cluster_queue))
    elif changes := _spec_changes(seen, setup):
        return Review(seen.status, changes)
    elif not seen.spec.active:
        _deactivate(draft)
    elif rejected := checks_in(seen.status, "Rejected"):
        message = f"it was rejected by the admission check {describe_checks(rejected)}"
        draft.set(DEACTIVATION_TARGET, True, "AdmissionCheck", message)
    elif entry.confirmed:
        queue = setup.queues.get(entry.confirmed.queue)
        route = setup.routes.get(entry.local_queue)
        due = _review_holder(draft, queue, route, preempted, setup.policy)
    elif line:
        _say_why_it_waits(draft, entry, line)
    elif entry.pending:
        due = _requeue_when_due(draft)
    return Review(draft.status, due=due, evicted=draft.evicted)


def _spec_changes(seen: Seen, setup: Setup) -> Json | None:
    if seen.spec.active and seen.since(DEACTIVATION_TARGET) is not None:
        return {"active": False}
    priority = setup.priorities.get(seen.spec.workload_priority_class or "", seen.spec.priority)
    return None if priority == seen.spec.priority else {"priority": priority}


def _deactivate(draft: Draft) -> None:
    seen, target = draft.seen, draft.condition(DEACTIVATION_TARGET)
    requeued = draft.condition(REQUEUED)
    if target and target.status == "True":
        cause = Cause(f"DeactivatedDueTo{target.reason}", f"deactivated, as {target.message}")
    elif requeued and requeued.status == "False" and requeued.reason.startswith("Deactivated"):
        cause = Cause(requeued.reason, requeued.message)
    else:
        cause = Cause("Deactivated", "deactivated, as its spec.active is false")
    if seen.status.admission and seen.since(EVICTED) is None:
        evict(draft, cause, target.reason if target else "")
    elif seen.status.admission:
        release_if_bare(draft)
    if target:
        draft.change(conditions=[each for each in draft.status.conditions if each != target])
        if target.reason == _OUT_OF_TIME:
            draft.set_executed_seconds(0)
    if checks_in(draft.status, "Rejected"):  # Or it would be deactivated again when reactivated.
        draft.change(admission_checks=[])
    draft.change(requeue_state=None)
    draft.set(REQUEUED, False, *cause)
    if draft.status.admission is None:
        draft.set(QUOTA_RESERVED, False, "Deactivated", cause.message)


def _review_holder(
    draft: Draft, queue: Queue | None, route: Route | None, preempted: Cause | None, policy: Policy
) -> float | None:
    admitted_at = draft.seen.since(ADMITTED)
    if draft.seen.since(EVICTED) is not None:
        release_if_bare(draft)
        return None
    list_checks(draft, queue)
    if checks_in(draft.status, "Retry"):
        _evict_for_retry(draft)
    elif stopped := _stopped(queue, route, admitted=admitted_at is not None):
        evict(draft, stopped)
    elif preempted:
        draft.set(PREEMPTED, True, *preempted)
        evict(draft, Cause("Preempted", preempted.message))
    elif admitted_at is None:
        admit_if_checked(draft)
    else:
        return _enforce_deadlines(draft, admitted_at, policy)
    return None


def _stopped(queue: Queue | None, route: Route | None, *, admitted: bool) -> Cause | None:
    """Any stop cancels a reservation that is not admitted yet. Only a drain evicts the rest."""
    evicting = ("HoldAndDrain",) if admitted else ("HoldAndDrain", "Hold")
    if route and route.stop_policy in evicting:
        return Cause("LocalQueueStopped", "evicted, as its LocalQueue was stopped")
    if queue and queue.spec.stop_policy in evicting:
        return Cause("ClusterQueueStopped", f"evicted, as ClusterQueue {queue.name} was stopped")
    if not admitted and (queue is None or is_being_deleted(queue.obj)):
        return Cause("ClusterQueueStopped", "evicted, as its ClusterQueue was deleted")
    return None


def _evict_for_retry(draft: Draft) -> None:
    checks = checks_in(draft.status, "Retry")
    requeue_at = max(
        parse_time(each.last_transition_time) + (each.requeue_after_seconds or 0) for each in checks
    )
    message = f"evicted, as the admission check {describe_checks(checks)} asked for a retry"
    evict(draft, Cause("AdmissionCheck", message))
    if requeue_at > draft.now:
        count = (draft.status.requeue_state or RequeueState()).count
        draft.change(requeue_state=RequeueState(count=count, requeue_at=format_time(requeue_at)))


def _enforce_deadlines(draft: Draft, admitted_at: float, policy: Policy) -> float | None:
    deadlines = []
    if limit := draft.seen.spec.maximum_execution_time_seconds:
        deadlines.append(admitted_at + limit - draft.executed_seconds)
        if deadlines[-1] <= draft.now:
            message = f"it ran for its maximum execution time of {format_duration(limit)}"
            draft.set(DEACTIVATION_TARGET, True, _OUT_OF_TIME, message)
            return None
    if (unready_at := _unready_since(draft, admitted_at)) and policy.pods_ready_timeout_seconds:
        deadlines.append(unready_at + policy.pods_ready_timeout_seconds)
        if deadlines[-1] <= draft.now:
            _back_off(draft, policy)
            return None
    return min(deadlines, default=None)


def _unready_since(draft: Draft, admitted_at: float) -> float | None:
    # Kueue may never have said whether the pods are ready, so the clock starts at the adoption.
    if "awaitsAdoption" in draft.seen.obj:
        return None
    if adopted_at := draft.seen.obj.get("adoptedAt"):
        admitted_at = max(admitted_at, parse_time(adopted_at))
    ready = draft.condition(PODS_READY)
    if ready is None:  # Without a controller, there is nobody to say that pods are ready.
        return admitted_at if draft.seen.has_controller else None
    if ready.status == "True":
        return None
    recovering = ready.reason == "WaitForRecovery"
    return max(admitted_at, parse_time(ready.last_transition_time)) if recovering else admitted_at


def _back_off(draft: Draft, policy: Policy) -> None:
    count = ((draft.status.requeue_state or RequeueState()).count or 0) + 1
    late = f"its pods were not ready within {format_duration(policy.pods_ready_timeout_seconds)}"
    if policy.requeue_limit is not None and count > policy.requeue_limit:
        message = f"{late}, and its {policy.requeue_limit} requeues are spent"
        draft.set(DEACTIVATION_TARGET, True, "RequeuingLimitExceeded", message)
        return
    phase = draft.seen.reason(PODS_READY, "False") or "WaitForStart"
    evict(draft, Cause("PodsReadyTimeout", f"evicted, as {late}"), phase)
    seconds = min(
        policy.requeue_backoff_seconds * 2 ** min(count - 1, 32), _LONGEST_BACKOFF_SECONDS
    )
    draft.change(
        requeue_state=RequeueState(count=count, requeue_at=format_time(draft.now + seconds))
    )


def _requeue_when_due(draft: Draft) -> float | None:
    if (draft.seen.reason(REQUEUED, "False") or "").startswith("Deactivated"):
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


def _say_why_it_waits(draft: Draft, entry: Entry, line: Line) -> None:
    if line.why is None:
        return
    reason, message = line.why
    if entry.claim:
        reason = "WaitingForPreemptedWorkloads"
        message = (
            f"its quota in ClusterQueue {entry.claim.holding.queue} is kept for it,"
            " while the Workloads that it preempts stop"
        )
    if not line.shape.may_preempt:
        message += "; it preempts nobody, as preemptionGates are not served"
    if line.why.reason not in ("Suspended", "Misconfigured"):
        note_restart(draft)
    draft.set(QUOTA_RESERVED, False, reason, _after_eviction(draft, message))
    draft.change(resource_requests=line.requests)


def _after_eviction(draft: Draft, message: str) -> str:
    evicted = draft.condition(EVICTED)
    if evicted and evicted.status == "True" and not evicted.reason.startswith("Deactivated"):
        return f"{evicted.message}; {message}"
    return message
