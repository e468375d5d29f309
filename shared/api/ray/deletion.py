"""What is deleted after a RayJob has ended."""

from enum import StrEnum
from typing import Annotated, Literal

from pydantic import Field

from shared.api.model import CelRule, Count, Model


class DeletionPolicy(StrEnum):
    """From the least destructive to the most."""

    NONE = "DeleteNone"
    WORKERS = "DeleteWorkers"
    CLUSTER = "DeleteCluster"
    SELF = "DeleteSelf"

    @property
    def severity(self) -> int:
        return list(DeletionPolicy).index(self)


class DeletionCondition(Model):
    """When a rule applies."""

    job_status: Literal["SUCCEEDED", "FAILED"] | None = None
    """FAILED stands for every end other than success."""
    job_deployment_status: Literal["Failed"] | None = None
    ttl_seconds: Count = 0
    """How long after the job's end."""

    rules = (
        CelRule(
            "has(self.jobStatus) != has(self.jobDeploymentStatus)",
            "give exactly one of jobStatus and jobDeploymentStatus",
        ),
    )


class DeletionRule(Model):
    """One thing to delete, and when."""

    policy: DeletionPolicy
    condition: DeletionCondition


class OutcomePolicy(Model):
    """What to delete after ttlSecondsAfterFinished."""

    policy: DeletionPolicy


class DeletionStrategy(Model):
    """What to delete after the job has ended."""

    deletion_rules: Annotated[list[DeletionRule], Field(max_length=16)] = []
    """Of those that are due, the most destructive acts."""
    on_success: OutcomePolicy | None = None
    on_failure: OutcomePolicy | None = None

    rules = (
        CelRule(
            """has(self.onSuccess) == has(self.onFailure) &&
                has(self.onSuccess) != (has(self.deletionRules) && size(self.deletionRules) > 0)""",
            "give either deletionRules, or both onSuccess and onFailure",
        ),
    )

    @property
    def policies(self) -> set[DeletionPolicy]:
        parts = (*self.deletion_rules, self.on_success, self.on_failure)
        return {part.policy for part in parts if part}
