"""What one call of `schedule` decides, and how much it may decide."""

from dataclasses import dataclass, field
from typing import NamedTuple

from shared.admission.entries import AssumedAdmission, Nomination
from shared.admission.evaluation import Evaluation
from shared.admission.placement.records import Move


class Postponement(NamedTuple):
    """A preemption that waits for its victims to have run for their queues' min-runtime."""

    victims: list[str]
    until: float


@dataclass
class Decisions:
    admissions: dict[str, AssumedAdmission] = field(default_factory=dict)
    """By the Workload's uid, in the order in which they were decided."""
    nominations: dict[str, Nomination | None] = field(default_factory=dict)
    """The preemptors whose nominations are new or changed. None withdraws one."""
    moves: dict[str, Move] = field(default_factory=dict)
    """The admitted Workloads whose lost nodes are replaced."""
    stranded: dict[str, str] = field(default_factory=dict)
    """Those for which there is no room, with why they are evicted."""
    waiting: dict[str, Evaluation] = field(default_factory=dict)
    """By EquivalenceClass, why its Workloads wait, where its record may say otherwise."""
    postponed: dict[str, Postponement] = field(default_factory=dict)
    """By the preemptor's uid. Nothing stores these: each call finds them anew."""
    reserved_for: dict[str, float | None] = field(default_factory=dict)
    """By uid, the Workloads that backfill keeps room for, and from when, if that is known."""
    held_back: dict[str, str] = field(default_factory=dict)
    """By EquivalenceClass, the uid of a Workload whose reservation alone keeps it waiting."""
    rechecks: dict[str, float] = field(default_factory=dict)
    """By ClusterQueue, the next time at which a decision can change though nothing else does."""
    backlog: list[str] = field(default_factory=list)
    """A ClusterQueue of each cohort tree in which the scheduler had to stop before it was done."""
    interrupted: bool = False
    """Another call, with these decisions in the snapshot, could decide more at once."""

    def recheck(self, queue: str, at: float) -> None:
        self.rechecks[queue] = min(at, self.rechecks.get(queue, at))


@dataclass
class Budget:
    """All assumed admissions and nominations must fit into one ConfigMap."""

    count: int
    assumed_bytes: int = 300_000
    nominated_bytes: int = 300_000
    awaits_pods: bool = False
    """Under blockAdmission, nothing is admitted while an admitted Workload's pods are not ready."""

    def deduct(self, decided: AssumedAdmission | Nomination) -> None:
        size = len(decided.admission.model_dump_json(exclude_defaults=True)) + 500
        if isinstance(decided, AssumedAdmission):
            self.assumed_bytes -= size
        else:
            self.nominated_bytes -= size

    @property
    def is_spent(self) -> bool:
        return self.count <= 0 or self.assumed_bytes <= 0
