"""How a job moves from phase to phase when no action moves it."""

from collections.abc import Sequence

from shared.api.events import Event
from shared.api.volcano.job_status import Phase
from workers.jobs.actions import stop
from workers.jobs.census import Census
from workers.jobs.pod_states import Pod
from workers.jobs.progress import Progress
from workers.jobs.triggers import describe_failure

_STOPPED = {
    Phase.ABORTING: Phase.ABORTED,
    Phase.TERMINATING: Phase.TERMINATED,
    Phase.COMPLETING: Phase.COMPLETED,
}


def advance(progress: Progress, pods: Sequence[Pod], *, more_to_come: bool) -> None:
    """`more_to_come` says that pods we created are not among `pods` yet."""
    census = Census.take(progress, pods)
    if progress.phase in _STOPPED:
        if not census.terminating and not more_to_come:
            _announce(progress, _STOPPED[progress.phase], progress.reason, progress.message)
    elif progress.phase is Phase.RESTARTING:
        # Clients wait to see this phase, so it is never left in the write that enters it.
        room = progress.total - census.terminating >= progress.min_available
        if room and Phase.RESTARTING not in progress.entered:
            progress.enter(Phase.PENDING, *_standing(progress, census, pods))
    elif progress.phase in (Phase.PENDING, Phase.RUNNING):
        _follow_pods(progress, census, pods)


def _follow_pods(progress: Progress, census: Census, pods: Sequence[Pod]) -> None:
    enough = census.available >= progress.min_available
    if enough and progress.phase is Phase.PENDING:
        progress.enter(Phase.RUNNING, *_standing(progress, census, pods))
    if progress.phase is Phase.RUNNING and (verdict := _verdict(progress, census, pods)):
        stop(progress, *verdict)
        _announce(progress, *verdict)
    else:
        phase = Phase.RUNNING if enough else Phase.PENDING
        progress.enter(phase, *_standing(progress, census, pods))


def _verdict(
    progress: Progress, census: Census, pods: Sequence[Pod]
) -> tuple[Phase, str, str] | None:
    succeeded, min_success = census.by_phase["Succeeded"], progress.job.spec.min_success
    score = f"{succeeded} of {progress.total} pods succeeded"
    if min_success and succeeded >= min_success:
        return Phase.COMPLETED, "MinSuccessReached", f"{score}, and minSuccess is {min_success}"
    if not progress.total or census.ended < progress.total:
        return None

    def failure(reason: str, shortfall: str, task: str = "") -> tuple[Phase, str, str]:
        failed = (pod for pod in pods if pod.phase == "Failed" and task in ("", pod.task))
        first = min(filter(progress.is_current, failed), key=_finish_order, default=None)
        return (
            Phase.FAILED,
            reason,
            f"{shortfall}; {describe_failure(first)}" if first else shortfall,
        )

    if progress.min_available >= progress.task_minimums:
        for name, task in progress.tasks.items():
            if len(task.succeeded) < task.min_available:
                shortfall = f"task {name} needs {task.min_available} of its pods to succeed"
                return failure(
                    "TaskMinAvailableUnmet", f"{shortfall}, and {len(task.succeeded)} did", name
                )
    if min_success:
        return failure("MinSuccessUnmet", f"{score}, but minSuccess is {min_success}")
    if succeeded < progress.min_available:
        return failure(
            "MinAvailableUnmet", f"{score}, but minAvailable is {progress.min_available}"
        )
    return Phase.COMPLETED, "PodsSucceeded", score


def _standing(progress: Progress, census: Census, pods: Sequence[Pod]) -> tuple[str, str]:
    """The reason and message of a job that is Pending or Running."""
    notes = [
        f"{census.available} of {progress.total} pods have started,"
        f" and minAvailable is {progress.min_available}"
    ]
    troubled = (pod for pod in pods if pod.trouble and not pod.deleting)
    if pod := min(filter(progress.is_current, troubled), key=_finish_order, default=None):
        failed = pod.phase == "Failed"
        notes.append(describe_failure(pod) if failed else f"pod {pod.name} waits: {pod.trouble}")
    if progress.last_restart_cause:
        notes.append(f"last restarted because {progress.last_restart_cause}")
    enough = census.available >= progress.min_available
    return "MinAvailableReached" if enough else "WaitingForPods", "; ".join(notes)


def _announce(progress: Progress, phase: Phase, reason: str, message: str) -> None:
    progress.enter(phase, reason, message)
    progress.events.append(Event(phase, message, warning=phase is not Phase.COMPLETED))


def _finish_order(pod: Pod) -> tuple[str, str]:
    return pod.finished_at, pod.name
