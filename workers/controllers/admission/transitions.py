"""The status of a Workload that gets its quota, and of one that loses it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from shared.admission.config import Cause, ClusterQueueInfo
from shared.admission.workloads import RESTART_REASONS, WorkloadInfo
from shared.api.conditions import Condition, find_condition, set_condition
from shared.api.kueue.backfill import BACKFILLED
from shared.api.kueue.workload_status import (
    ADMITTED,
    EVICTED,
    PREEMPTED,
    QUOTA_RESERVED,
    REQUEUED,
    Admission,
    CheckState,
    EvictionCount,
    SchedulingStats,
    WorkloadStatus,
)
from shared.api.resources import Json
from shared.api.times import format_time


@dataclass
class NextStatus:
    """A Workload's next status, and what else its review has found."""

    workload: WorkloadInfo
    now: float
    status: WorkloadStatus
    evicted: Cause | None = None
    moved: str = ""
    """Which of its nodes are replaced."""
    patch: Json | None = None
    """A change outside the status. It is written instead, and brings another review."""
    due: float | None = None

    def change(self, **fields: Any) -> None:
        self.status = self.status.model_copy(update=fields)

    def condition(self, type: str) -> Condition | None:
        return find_condition(self.status.conditions, type)

    def set(self, type: str, status: bool, reason: str, message: str) -> None:
        generation = self.workload.obj["metadata"].get("generation")
        conditions = self.status.conditions
        self.change(
            conditions=set_condition(
                conditions, type, status, reason, message, self.now, generation
            )
        )

    def set_executed_seconds(self, seconds: int) -> None:
        self.change(
            accumulated_past_execution_time_seconds=seconds,
            accumulated_past_exexcution_time_seconds=seconds,
        )


def reserve(draft: NextStatus, admission: Admission, queue: ClusterQueueInfo | None) -> None:
    message = f"quota is reserved in ClusterQueue {admission.cluster_queue}"
    if _is_unplaced(draft.workload, admission):
        message += ", without its topology request, as no flavor that it got has a Topology"
    draft.change(admission=admission, resource_requests=[])
    draft.set(QUOTA_RESERVED, True, "QuotaReserved", message)
    for type in (EVICTED, PREEMPTED):
        if (old := draft.condition(type)) and old.status == "True":
            draft.set(type, False, "QuotaReserved", f"earlier: {old.message}")
    note_restart(draft)
    _reset_checks(draft, keep="Ready")
    list_checks(draft, queue)
    admit_if_checked(draft)


def _is_unplaced(workload: WorkloadInfo, admission: Admission) -> bool:
    asks_as_a_whole = workload.locality.required or workload.locality.preferred
    return not workload.is_running and any(
        (asks_as_a_whole or asked.topology_request)
        and given.count
        and not given.topology_assignment
        for asked, given in zip(workload.spec.pod_sets, admission.pod_set_assignments, strict=False)
    )


def note_backfill(draft: NextStatus, passes: str) -> None:
    if passes:
        message = f"it passed {passes}, as its time limit ends it before that one can start"
        draft.set(BACKFILLED, True, "EndsInTime", message)
    elif draft.condition(BACKFILLED):
        draft.set(BACKFILLED, False, "QuotaReserved", "this admission does not rest on its limit")


def note_restart(draft: NextStatus) -> None:
    if restarted := RESTART_REASONS.get(draft.workload.reason(REQUEUED, "False") or ""):
        draft.set(REQUEUED, True, restarted, "its queue admits again")


def list_checks(draft: NextStatus, queue: ClusterQueueInfo | None) -> None:
    """Makes the Workload's checks those that its queue has for its flavors."""
    if queue and (admission := draft.status.admission):
        set_checks(draft, queue.checks_for(set(admission.flavors)))


def set_checks(draft: NextStatus, names: Sequence[str]) -> None:
    kept = {each.name: each for each in draft.status.admission_checks if each.name in names}
    added = [_pending(name, draft.now) for name in names if name not in kept]
    draft.change(admission_checks=[*kept.values(), *added])


def admit_if_checked(draft: NextStatus) -> None:
    if waiting := [each.name for each in draft.status.admission_checks if each.state != "Ready"]:
        message = f"waiting for the admission checks {', '.join(waiting)}"
        draft.set(ADMITTED, False, "UnsatisfiedAdmissionChecks", message)
    else:
        draft.set(ADMITTED, True, "Admitted", "it may run")


def checks_in(status: WorkloadStatus, state: str) -> list[CheckState]:
    return [each for each in status.admission_checks if each.state == state]


def describe_checks(checks: Sequence[CheckState]) -> str:
    return ", ".join(each.name + (f" ({each.message})" if each.message else "") for each in checks)


def evict(draft: NextStatus, cause: Cause, underlying: str = "") -> None:
    """The quota stays held until the job's controller has stopped it, and clears the admission."""
    draft.evicted = cause
    draft.set(EVICTED, True, *cause)
    draft.set(REQUEUED, cause.reason == "Preempted", *cause)
    _reset_checks(draft)
    if (admitted_at := draft.workload.since(ADMITTED)) is not None:
        draft.set_executed_seconds(
            draft.status.executed_seconds + max(0, int(draft.now - admitted_at))
        )
    stats = draft.status.scheduling_stats or SchedulingStats()
    counts = {(each.reason, each.underlying_cause): each.count for each in stats.evictions}
    counts[cause.reason, underlying] = counts.get((cause.reason, underlying), 0) + 1
    evictions = [
        EvictionCount(reason=reason, underlying_cause=below, count=count)
        for (reason, below), count in counts.items()
    ]
    draft.change(scheduling_stats=SchedulingStats(evictions=evictions))
    release_if_unowned(draft)


def release_if_unowned(draft: NextStatus) -> None:
    """A Workload without a controller has no job to stop, and nobody else would release it."""
    evicted = draft.condition(EVICTED)
    if evicted and not draft.workload.has_controller:
        release(draft, evicted.message)


def release(draft: NextStatus, message: str) -> None:
    """Only for a Workload under which no pod can be running."""
    draft.change(admission=None)
    draft.set(QUOTA_RESERVED, False, "PendingEvaluation", message)
    draft.set(ADMITTED, False, "NoReservation", "it holds no quota")
    _reset_checks(draft)


def _reset_checks(draft: NextStatus, keep: str = "") -> None:
    def reset(check: CheckState) -> CheckState:
        retries = (check.retry_count or 0) + (check.state == "Retry")
        return _pending(check.name, draft.now, retries)

    checks = draft.status.admission_checks
    draft.change(admission_checks=[c if c.state in ("Pending", keep) else reset(c) for c in checks])


def _pending(name: str, now: float, retries: int = 0) -> CheckState:
    return CheckState(
        name=name,
        state="Pending",
        message="",
        last_transition_time=format_time(now),
        retry_count=retries or None,
    )
