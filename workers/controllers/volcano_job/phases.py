"""How a job moves from phase to phase when no action moves it."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

from shared.api.indexes import format_indexes
from shared.api.volcano.array import array_indexes
from shared.api.volcano.job_status import Phase
from shared.api.volcano.task import DependsOn
from workers.controllers.volcano_job.actions import finish
from workers.controllers.volcano_job.dependencies import failed_dependency, later_stages
from workers.controllers.volcano_job.pod_counts import PodCounts
from workers.controllers.volcano_job.pod_states import Pod
from workers.controllers.volcano_job.progress import Progress
from workers.controllers.volcano_job.triggers import describe_failure

_STOPPED = {
    Phase.ABORTING: Phase.ABORTED,
    Phase.TERMINATING: Phase.TERMINATED,
    Phase.COMPLETING: Phase.COMPLETED,
}

Verdict = tuple[Phase, str, str]


@dataclass(frozen=True)
class Phases:
    progress: Progress
    pods: Sequence[Pod]
    counts: PodCounts
    blocked: dict[str, DependsOn]

    def advance(self, *, more_to_come: bool) -> None:
        """`more_to_come` says that pods we created are not among `pods` yet."""
        progress = self.progress
        if progress.phase in _STOPPED:
            if not self.counts.terminating and not more_to_come:
                progress.enter(_STOPPED[progress.phase], progress.reason, progress.message)
                progress.announce()
        elif progress.phase is Phase.RESTARTING:
            self._leave_restarting()
        elif progress.phase in (Phase.PENDING, Phase.RUNNING):
            self._follow_pods()

    def _leave_restarting(self) -> None:
        progress = self.progress
        room = progress.total - self.counts.terminating >= progress.min_available
        if progress.restart_at and progress.now < progress.restart_at:
            progress.wake_at(progress.restart_at)
        # Clients wait to see this phase, so it is never left in the write that enters it.
        elif room and Phase.RESTARTING not in progress.entered:
            progress.restart_at = None
            progress.enter(Phase.PENDING, *self._reason_and_message())

    def _follow_pods(self) -> None:
        progress = self.progress
        if self._enough_have_started:
            progress.enter(Phase.RUNNING, *self._reason_and_message())
        verdict = (progress.phase is Phase.RUNNING and self._verdict()) or self._failed_dependency()
        # A failure whose policy has a timeout may still be retried.
        if verdict and not (verdict[0] is Phase.FAILED and progress.delays):
            finish(progress, *verdict)
        elif not self._enough_have_started:
            progress.enter(Phase.PENDING, *self._reason_and_message())

    @property
    def _needed(self) -> int:
        progress = self.progress
        later = sum(progress.tasks[t].spec.replicas for t in later_stages(progress, self.blocked))
        return min(progress.min_available, progress.total - later)

    @property
    def _enough_have_started(self) -> bool:
        everything_ended = 0 < self.progress.total == self.counts.ended
        return (self.progress.may_run or everything_ended) and self.counts.available >= self._needed

    def _verdict(self) -> Verdict | None:
        progress = self.progress
        succeeded, min_success = self.counts.by_phase["Succeeded"], progress.job.spec.min_success
        score = f"{succeeded} of {progress.total} pods succeeded"
        if min_success and succeeded >= min_success:
            return Phase.COMPLETED, "MinSuccessReached", f"{score}, and minSuccess is {min_success}"
        if not progress.total or self.counts.ended < progress.total:
            return None
        if progress.min_available >= progress.task_minimums:
            for name, task in progress.tasks.items():
                if len(task.succeeded) < task.min_available:
                    need = f"task {name} needs {task.min_available} of its pods to succeed"
                    shortfall = f"{need}, and {len(task.succeeded)} did"
                    return self._failure("TaskMinAvailableUnmet", shortfall, name)
        if min_success:
            return self._failure("MinSuccessUnmet", f"{score}, but minSuccess is {min_success}")
        if succeeded < progress.min_available:
            shortfall = f"{score}, but minAvailable is {progress.min_available}"
            return self._failure("MinAvailableUnmet", shortfall)
        return Phase.COMPLETED, "PodsSucceeded", score

    def _failed_dependency(self) -> Verdict | None:
        if not (found := failed_dependency(self.progress, self.blocked)):
            return None
        waiting, failed = found
        shortfall = f"task {waiting} depends on task {failed}, which can no longer succeed"
        return self._failure("DependencyFailed", shortfall, failed)

    def _failure(self, reason: str, shortfall: str, task: str = "") -> Verdict:
        tasks = self.progress.tasks.values()
        if failed := {index for each in tasks for index in array_indexes(each.spec, each.failed)}:
            named = textwrap.shorten(
                format_indexes(failed).replace(",", ", "), 200, placeholder=" ..."
            )
            shortfall += f"; failed indexes: {named}"
        pod = self._first([p for p in self.pods if p.phase == "Failed" and task in ("", p.task)])
        return Phase.FAILED, reason, f"{shortfall}; {describe_failure(pod)}" if pod else shortfall

    def _reason_and_message(self) -> tuple[str, str]:
        """The reason and message of a job that is Pending or Running."""
        progress = self.progress
        lowered = self._needed < progress.min_available
        need = f"this stage needs {self._needed}" if lowered else f"minAvailable is {self._needed}"
        notes = [f"{self.counts.available} of {progress.total} pods have started, and {need}"]
        if pod := self._first([pod for pod in self.pods if pod.problem and not pod.deleting]):
            failed = pod.phase == "Failed"
            notes.append(
                describe_failure(pod) if failed else f"pod {pod.name} waits: {pod.problem}"
            )
        for name, depends_on in list(self.blocked.items())[:1]:
            notes.append(f"task {name} waits for {', '.join(depends_on.name[:5])}")
        if progress.last_restart_cause:
            notes.append(f"last restarted because {progress.last_restart_cause}")
        reason = "MinAvailableReached" if self._enough_have_started else "WaitingForPods"
        return reason, "; ".join([*notes, *progress.warnings])

    def _first(self, pods: Sequence[Pod]) -> Pod | None:
        current = filter(self.progress.is_current, pods)
        return min(current, key=lambda pod: (pod.finished_at, pod.pod_id), default=None)
