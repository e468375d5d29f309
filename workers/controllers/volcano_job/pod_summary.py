"""What a large job's turn leaves for the next, so that it need not read unchanged pods again."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Self

import orjson
from pydantic import BaseModel

from shared.api.indexes import Indexes, format_indexes, parse_indexes
from shared.api.volcano.job import Job, pod_name
from shared.api.volcano.policy import PolicyEvent
from workers.controllers.volcano_job.pod_states import Pod, ids_in_names
from workers.controllers.volcano_job.progress import Progress
from workers.controllers.volcano_job.unread_pods import PodState, UnreadPods
from workers.jobframework.pod_status import is_worth_summarizing


class PodSummary(BaseModel):
    records_digest: str
    """Of the status's task records. Under any others, a pod may no longer be current."""
    indexes: list[tuple[PodState, str]]
    others: list[str]
    """The names of the pods that every turn reads, such as those that are failing or stopping."""

    @classmethod
    def of(cls, job: Job, cached: Sequence[Pod], unread: UnreadPods) -> Self | None:
        """`job` has the status that is stored once this turn is over."""
        if not is_worth_summarizing(len(cached) + sum(map(len, unread.by_state.values()))):
            return None
        by_state = defaultdict(Indexes, unread.by_state)
        progress, others, is_timed = Progress(job, now=0), [], _times_pending_pods(job)
        for pod in cached:
            if _can_stay_unread(progress, pod) and not (is_timed and pod.phase == "Pending"):
                by_state[PodState.of(pod)] |= {pod.replica}
            else:
                others.append(pod.name)
        indexes = [(state, format_indexes(each)) for state, each in by_state.items()]
        return cls(records_digest=_digest(job), indexes=indexes, others=others)

    def holds_for(self, job: Job) -> bool:
        return self.records_digest == _digest(job)

    def names_to_read(self, job: Job, changed: Iterable[str]) -> list[str]:
        """Besides the changed pods. A state's lowest index is read, since the status names it."""
        name, unchanged = job.metadata.name, self._without(job, changed)
        lowest = (pod_name(name, s.task, next(iter(each))) for s, each in unchanged.items())
        return [*self.others, *lowest]

    def unread(
        self, job: Job, present: Sequence[Pod], gone: Sequence[Pod], in_cache: int
    ) -> UnreadPods | None:
        """None if the pod that was to stand for a state has changed meanwhile, or if the cache has
        lost a pod without mail, as it can when Redis is rolled back during a turn."""
        by_state = self._without(job, (pod.name for pod in (*present, *gone)))
        progress = Progress(job, now=0)
        shown = {PodState.of(pod) for pod in present if _can_stay_unread(progress, pod)}
        is_complete = len(present) + sum(map(len, by_state.values())) == in_cache
        return UnreadPods(by_state) if is_complete and by_state.keys() <= shown else None

    @cached_property
    def _by_state(self) -> dict[PodState, Indexes]:
        return {state: parse_indexes(text) for state, text in self.indexes}

    def _without(self, job: Job, names: Iterable[str]) -> dict[PodState, Indexes]:
        named = ids_in_names(job, names)
        rest = {state: each - named.in_group(state.task) for state, each in self._by_state.items()}
        return {state: each for state, each in rest.items() if each}


def _can_stay_unread(progress: Progress, pod: Pod) -> bool:
    is_healthy = not (
        pod.deleting or pod.disrupted or pod.restarts or pod.log or pod.phase == "Failed"
    )
    if not (is_healthy and progress.is_current(pod)):
        return False
    task = progress.tasks[pod.task]
    return (
        pod.replica in task.seen
        and (pod.phase != "Succeeded" or pod.replica in task.succeeded)
        and pod.name == pod_name(progress.job.metadata.name, pod.task, pod.replica)
        # Until the record has this, a late second copy of a pod looks like the first.
        and task.last_creation_time is not None
    )


def _times_pending_pods(job: Job) -> bool:
    events = {PolicyEvent.POD_PENDING, PolicyEvent.ANY}
    return any(each.timeout and each.all_events & events for each in job.spec.all_policies)


def _digest(job: Job) -> str:
    records = {name: record.to_json() for name, record in job.status.batchyard.tasks.items()}
    return hashlib.sha256(orjson.dumps(records, option=orjson.OPT_SORT_KEYS)).hexdigest()[:16]
