"""dependsOn: which tasks may have their pods created yet."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter

from shared.api.volcano.job import Job
from shared.api.volcano.task import DependsOn
from shared.errors import Problem
from workers.controllers.volcano_job.pod_states import Pod
from workers.controllers.volcano_job.progress import Progress, TaskProgress


def _graph(job: Job) -> dict[str, list[str]]:
    return {task.name: task.depends_on.name if task.depends_on else [] for task in job.spec.tasks}


def stages_of(job: Job) -> dict[str, int]:
    """For each task, the length of the longest chain of tasks that it waits for."""
    graph, stages = _graph(job), defaultdict[str, int](int)
    with suppress(CycleError):  # `check_dependencies` fails such a job.
        for name in TopologicalSorter(graph).static_order():
            stages[name] = max((stages[other] + 1 for other in graph.get(name, ())), default=0)
    return stages


def check_dependencies(job: Job) -> None:
    graph = _graph(job)
    for name, others in graph.items():
        if unknown := set(others) - graph.keys():
            raise Problem(f"task {name} depends on {min(unknown)!r}, which is not a task")
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        raise Problem(f"tasks depend on each other: {' -> '.join(error.args[1])}") from None


def blocked_tasks(progress: Progress, pods: Sequence[Pod]) -> dict[str, DependsOn]:
    """The tasks that still lack pods, and must wait before they get any."""
    waiting = {
        name: task.spec.depends_on
        for name, task in progress.tasks.items()
        if task.spec.depends_on and task.spec.depends_on.name and len(task.seen) < len(task.indexes)
    }
    up = (pod for pod in pods if pod.ready and not pod.deleting) if waiting else ()
    ready = Counter(pod.task for pod in up if progress.is_current(pod))
    for state, indexes in progress.unread.live():
        ready[state.task] += len(indexes) * state.ready

    def is_up(name: str) -> bool:
        task = progress.tasks[name]
        return ready[name] + len(task.succeeded) >= task.min_available

    def has_completed(name: str) -> bool:
        task = progress.tasks[name]
        return not (task.unfinished() or _cannot_succeed(task))

    def is_met(depends_on: DependsOn) -> bool:
        met = map(has_completed if depends_on.wait_for == "Completed" else is_up, depends_on.name)
        return any(met) if depends_on.iteration == "any" else all(met)

    return {name: depends_on for name, depends_on in waiting.items() if not is_met(depends_on)}


def failed_dependency(progress: Progress, blocked: dict[str, DependsOn]) -> tuple[str, str] | None:
    """A blocked task, and one that it would wait for in vain."""
    for name, depends_on in blocked.items():
        failed = [other for other in depends_on.name if _cannot_succeed(progress.tasks[other])]
        needed = len(depends_on.name) if depends_on.iteration == "any" else 1
        if len(failed) >= needed:
            return name, failed[0]
    return None


def later_stages(progress: Progress, blocked: dict[str, DependsOn]) -> set[str]:
    """The tasks that start only when another has finished, and so are not part of today's gang."""
    later = {name for name, depends_on in blocked.items() if depends_on.wait_for == "Completed"}
    while more := {n for n, each in blocked.items() if later.intersection(each.name)} - later:
        later |= more
    return later


def _cannot_succeed(task: TaskProgress) -> bool:
    return len(task.indexes) - len(task.failed) < task.min_available
