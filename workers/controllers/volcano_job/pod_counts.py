"""Counts a job's pods."""

from collections import Counter
from collections.abc import Sequence

from workers.controllers.volcano_job.pod_states import Pod
from workers.controllers.volcano_job.progress import Progress


class PodCounts:
    def __init__(self, progress: Progress, pods: Sequence[Pod]) -> None:
        """Ended pods are counted from the status, so they still count after they are deleted."""
        self.by_task = {
            name: Counter(Succeeded=len(task.succeeded), Failed=len(task.failed))
            for name, task in progress.tasks.items()
        }
        self.terminating = 0
        for pod in pods:
            if not progress.is_current(pod):
                self.terminating += 1
            elif progress.tasks[pod.task].has_ended(pod.replica):
                continue
            elif pod.deleting:
                self.terminating += 1
            else:
                self.by_task[pod.task][pod.phase] += 1
        for state, indexes in progress.unread.live():
            self.by_task[state.task][state.phase] += len(indexes)
        self.by_phase = sum(self.by_task.values(), Counter[str]())
        self.ended = self.by_phase["Succeeded"] + self.by_phase["Failed"]
        self.available = self.by_phase["Running"] + self.ended
