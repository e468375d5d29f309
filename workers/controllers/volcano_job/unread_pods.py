"""The pods that a turn knows only by index, from the last turn's summary."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from shared.api.indexes import Indexes, parse_indexes
from shared.api.volcano.job_status import JobStatus
from workers.controllers.volcano_job.pod_states import Pod
from workers.jobframework.pod_status import ENDED


class PodState(NamedTuple):
    """All that a decision asks of a healthy pod which the status has recorded."""

    task: str
    phase: str
    ready: bool
    has_problem: bool
    unschedulable: bool

    @classmethod
    def of(cls, pod: Pod) -> Self:
        return cls(pod.task, pod.phase, pod.ready, bool(pod.problem), pod.unschedulable)


@dataclass(frozen=True)
class UnreadPods:
    """Their indexes are needed only for counting. Whether any pod is in a state shows in the pods
    that were read, which include one in each."""

    by_state: Mapping[PodState, Indexes] = field(default_factory=dict)

    def live(self) -> Iterator[tuple[PodState, Indexes]]:
        return ((state, each) for state, each in self.by_state.items() if state.phase not in ENDED)

    def live_in(self, task: str) -> Indexes:
        return Indexes.union_of(indexes for state, indexes in self.live() if state.task == task)

    def are_kept_by(self, status: JobStatus) -> bool:
        """Whether the status still records them all. Deleting any needs its uid, and so a read."""
        records = status.batchyard.tasks
        return all(
            indexes <= parse_indexes(records[state.task].seen)
            for state, indexes in self.by_state.items()
        )
