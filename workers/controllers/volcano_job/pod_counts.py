"""Counts a job's pods."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from workers.controllers.volcano_job.pod_states import Pod
from workers.controllers.volcano_job.progress import Progress


@dataclass(frozen=True)
class PodCounts:
    by_task: dict[str, Counter[str]]
    by_phase: Counter[str]
    terminating: int

    @classmethod
    def of(cls, progress: Progress, pods: Sequence[Pod]) -> Self:
        """Ended pods are counted from the status, so they still count after they are deleted."""
        by_task = {
            name: Counter(Succeeded=len(task.succeeded), Failed=len(task.failed))
            for name, task in progress.tasks.items()
        }
        terminating = 0
        for pod in pods:
            if not progress.is_current(pod):
                terminating += 1
            elif progress.tasks[pod.task].has_ended(pod.replica):
                continue
            elif pod.deleting:
                terminating += 1
            else:
                by_task[pod.task][pod.phase] += 1
        return cls(by_task, sum(by_task.values(), Counter()), terminating)

    @property
    def ended(self) -> int:
        return self.by_phase["Succeeded"] + self.by_phase["Failed"]

    @property
    def available(self) -> int:
        return self.by_phase["Running"] + self.ended
