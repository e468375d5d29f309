"""What one call of `schedule` decides, and how much it may decide."""

from dataclasses import dataclass, field

from shared.admission.entries import AssumedAdmission, Nomination
from shared.admission.evaluation import Evaluation


@dataclass
class Decisions:
    admissions: dict[str, AssumedAdmission] = field(default_factory=dict)
    """By the Workload's uid, in the order in which they were decided."""
    nominations: dict[str, Nomination | None] = field(default_factory=dict)
    """The preemptors whose nominations are new or changed. None withdraws one."""
    waiting: dict[str, Evaluation] = field(default_factory=dict)
    """For each EquivalenceClass that was looked at, why the rest of its Workloads wait."""
    backlog: list[str] = field(default_factory=list)
    """A ClusterQueue of each cohort tree in which the scheduler had to stop before it was done."""
    interrupted: bool = False
    """Another call, with these decisions in the snapshot, could decide more at once."""


@dataclass
class Budget:
    """All assumed admissions and nominations must fit into one ConfigMap."""

    count: int
    assumed_bytes: int = 300_000
    nominated_bytes: int = 300_000

    def deduct(self, decided: AssumedAdmission | Nomination) -> None:
        size = len(decided.admission.model_dump_json(exclude_defaults=True)) + 500
        if isinstance(decided, AssumedAdmission):
            self.assumed_bytes -= size
        else:
            self.nominated_bytes -= size

    @property
    def is_spent(self) -> bool:
        return self.count <= 0 or self.assumed_bytes <= 0
