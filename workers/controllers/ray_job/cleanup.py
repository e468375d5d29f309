"""What is deleted once a job has ended, and when."""

from typing import NamedTuple

from shared.api.ray.deletion import DeletionCondition, DeletionPolicy
from shared.api.ray.job_status import FINAL_STATES, RayJobStatus, RayStatus
from shared.api.times import parse_time
from workers.controllers.ray_job.progress import Progress


class Cleanup(NamedTuple):
    due: DeletionPolicy = DeletionPolicy.NONE
    next_at: float | None = None


def cleanup_of(progress: Progress) -> Cleanup:
    end = progress.status.end_time
    if progress.state not in FINAL_STATES or end is None:
        return Cleanup()
    steps = [(parse_time(end) + delay, policy) for delay, policy in _steps(progress)]
    due = (policy for time, policy in steps if time <= progress.now)
    return Cleanup(
        max(due, key=lambda policy: policy.severity, default=DeletionPolicy.NONE),
        min((time for time, _ in steps if time > progress.now), default=None),
    )


def _steps(progress: Progress) -> list[tuple[int, DeletionPolicy]]:
    spec, status = progress.spec, progress.status
    strategy, ttl = spec.deletion_strategy, spec.ttl_seconds_after_finished
    if strategy is None:
        return [(ttl, DeletionPolicy.CLUSTER)] if spec.shutdown_after_job_finishes else []
    if chosen := strategy.on_success if _succeeded(status) else strategy.on_failure:
        return [(ttl, chosen.policy)]
    rules = (rule for rule in strategy.deletion_rules if _holds(rule.condition, status))
    return [(rule.condition.ttl_seconds, rule.policy) for rule in rules]


def _holds(condition: DeletionCondition, status: RayJobStatus) -> bool:
    if condition.job_status:
        return (condition.job_status == RayStatus.SUCCEEDED) == _succeeded(status)
    return condition.job_deployment_status == status.job_deployment_status


def _succeeded(status: RayJobStatus) -> bool:
    return status.job_status == RayStatus.SUCCEEDED
