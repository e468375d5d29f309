"""What one turn of a job tells the next. Losing it costs a few requests, and nothing else."""

from workers.jobframework.pods.memo import PodExpectations


class JobMemo(PodExpectations):
    refusal_reason: str = "FailedCreate"
    status_due_at: float | None = None
    companions_set_up: str = ""
    """A digest of the companions, as they were when they were last made sure of."""
    quota_obstacle: str = ""
