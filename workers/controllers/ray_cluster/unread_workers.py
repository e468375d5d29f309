"""The workers that a turn knows only by replica, from the last turn's summary."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Self

from shared.api.indexes import Indexes
from shared.api.ray.groups import pod_set_name
from workers.controllers.ray_cluster.pod_states import Pod
from workers.jobframework.pod_ids import PodIds


class WorkerState(NamedTuple):
    """All that a decision asks of a healthy worker which is a replica by itself."""

    group: str
    series: int
    phase: str
    ready: bool
    has_problem: bool

    @classmethod
    def of(cls, pod: Pod) -> Self:
        return cls(pod.group, pod.series, pod.phase, pod.ready, bool(pod.problem))


@dataclass(frozen=True)
class UnreadWorkers:
    """The lowest replica in each state is read, so only counts need these."""

    by_state: Mapping[WorkerState, Indexes] = field(default_factory=dict)

    @cached_property
    def ids(self) -> PodIds:
        return PodIds.union_of(
            PodIds.of({pod_set_name(state.group): each}) for state, each in self.by_state.items()
        )

    @property
    def count(self) -> int:
        return sum(map(len, self.by_state.values()))

    def are_represented_in(self, pods: Iterable[Pod]) -> bool:
        lowest = {state: next(iter(replicas)) for state, replicas in self.by_state.items()}
        states = ((WorkerState.of(pod), pod.replica) for pod in pods)
        return lowest.keys() <= {state for state, i in states if i < lowest.get(state, 0)}

    def in_group(self, group: str) -> Indexes:
        return self.ids.in_group(pod_set_name(group))
