"""The logs of all of a job's pods."""

import re
import threading
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from batchyard.cli.logs.container import ContainerLog, ContainerRun, Line, latest_runs
from batchyard.cli.logs.ray_driver import explain_no_log, has_submitter_pod, show_driver_log
from batchyard.cli.logs.runs import explain_run_without_log, find_job_or_run, is_latest
from batchyard.cli.wait import summaries
from batchyard.client.connection import Connection
from batchyard.client.following import follow
from batchyard.client.kinds import Job
from batchyard.client.text import Styled, note, show, show_error
from shared.api.ray.job import RAY_JOB
from shared.api.resources import POD, Json
from shared.api.schedule import Run
from shared.api.volcano.array import ARRAY_INDEX_LABEL
from shared.errors import Problem
from shared.kube.errors import ApiError
from shared.merged import Merged

MAX_FOLLOWED = 500
"""Each takes a thread and a connection."""

_COLOURS = ("blue", "magenta", "cyan", "green", "yellow")


@dataclass(frozen=True)
class LogEnded:
    run: ContainerRun
    error: Problem | None = None


@dataclass(frozen=True)
class LogFilter:
    task: str | None = None
    index: int | None = None
    """One index of a sweep."""
    tail: int | None = None
    """How many of each container's earlier lines."""


_EVERYTHING = LogFilter()


@dataclass(frozen=True)
class _Pods:
    pods: list[Json]
    job_ended: bool = False


def show_logs(
    connection: Connection, reference: str, wanted: LogFilter, *, following: bool
) -> bool:
    """False if some container's log could not be read."""
    (job, run), task = find_job_or_run(connection, reference), wanted.task
    if job.kind.resource == RAY_JOB:
        if task is not None or wanted.index is not None:
            flag = "--index" if task is None else "--task"
            raise Problem(f"{job.title} has one log, its driver's: leave out {flag}")
        if run is None and not has_submitter_pod(job):
            if not show_driver_log(connection, job, wanted.tail, following=following):
                for line in explain_no_log(connection, job):
                    note(line)
            return True
    if run:
        return _show_run_log(connection, job, run, wanted, following=following)
    return _show_pod_logs(connection, job, wanted, following=following)


def _show_run_log(
    connection: Connection, schedule: Job, run: Run, wanted: LogFilter, *, following: bool
) -> bool:
    """For a run that has no job of its own: a RayJob runs in place, and old jobs are deleted."""
    if schedule.kind.resource == RAY_JOB:
        if show_driver_log(
            connection, schedule, wanted.tail, following=following, run_name=run.name
        ):
            return True
        if has_submitter_pod(schedule) and is_latest(schedule, run):
            return _show_pod_logs(connection, schedule, wanted, following=False)
    for line in explain_run_without_log(schedule, run):
        note(line)
    return True


def _show_pod_logs(connection: Connection, job: Job, wanted: LogFilter, *, following: bool) -> bool:
    task = wanted.task
    if task is not None and task not in (tasks := job.kind.tasks(job.obj)):
        raise Problem(f"{job.title} has no task {task}: it has {', '.join(tasks) or 'none'}")
    errors = []
    for each in (follow_logs if following else _read_logs)(connection, job, wanted):
        if isinstance(each, Line):
            show_line(each)
            continue
        errors.append(each.error)
        if each.error:
            show_error(f"{each.run.source}: {each.error}")
    if not errors:
        summary = job.summary()
        why = f": {summary.message}" if summary.message and not following else ""
        of_index = "" if wanted.index is None else f" for index {wanted.index}"
        note(f"{job.title} has no pod with a log{of_index}{why}")
    return not any(errors)


def show_line(line: Line) -> None:
    colour = _COLOURS[zlib.crc32(line.run.source.encode()) % len(_COLOURS)]
    show(Styled(f"[{line.run.title}] ", colour), line.text)


def follow_logs(
    connection: Connection, job: Job, wanted: LogFilter = _EVERYTHING
) -> Iterator[Line | LogEnded]:
    """Lines as they are written, by these pods and their replacements, until the job ends."""
    job_ended = threading.Event()
    logs: dict[tuple[str, str], ContainerLog] = defaultdict(lambda: ContainerLog(connection))
    started: set[tuple[str, str, int]] = set()
    reading, tail = 0, wanted.tail

    arrivals = Merged[_Pods | Line | LogEnded](
        [_pods(connection, job, wanted), _last_pods(connection, job, wanted)]
    )
    for arrival in arrivals:
        if isinstance(arrival, _Pods):
            runs = {run.identity: run for run in _runs(job, arrival.pods, tail)}
            tail = None  # A container that starts from now on is shown whole.
            new = [run for identity, run in runs.items() if identity not in started]
            started.update(runs)
            if (reading := reading + len(new)) > MAX_FOLLOWED:
                raise Problem(
                    f"--follow takes at most {MAX_FOLLOWED} containers at once:"
                    " leave it out, or choose fewer with --task"
                )
            for run in new:
                # Timestamps from two nodes cannot be compared.
                log = logs[run.source, run.pod["spec"].get("nodeName", "")]
                arrivals.add(_with_end_marker(run, log.follow(run, job_ended), Problem))
            if arrival.job_ended:
                job_ended.set()
        else:
            reading -= isinstance(arrival, LogEnded)
            yield arrival
        if job_ended.is_set() and not reading:
            return


def _pods(connection: Connection, job: Job, wanted: LogFilter) -> Iterator[_Pods]:
    for changes in follow(connection, POD, job.namespace, labels=_selector(job, wanted)):
        yield _Pods([change.obj for change in changes if not change.gone])


def _last_pods(connection: Connection, job: Job, wanted: LogFilter) -> Iterator[_Pods]:
    """The job may be seen to end before its last pod events arrive, so the pods are relisted."""
    for _ in summaries(connection, [job]):
        pass
    yield _Pods(next(_pods(connection, job, wanted)).pods, job_ended=True)


def _read_logs(connection: Connection, job: Job, wanted: LogFilter) -> Iterator[Line | LogEnded]:
    pods = connection.kube.list(POD, job.namespace, labels=_selector(job, wanted))
    for run in _runs(job, pods, wanted.tail):
        yield from _with_end_marker(run, ContainerLog(connection).read(run), ApiError)


def _with_end_marker(
    run: ContainerRun, lines: Iterable[Line], tolerated: type[Problem]
) -> Iterator[Line | LogEnded]:
    try:
        yield from lines
        yield LogEnded(run)
    except tolerated as error:
        yield LogEnded(run, error)


def _selector(job: Job, wanted: LogFilter) -> str:
    labels = ((job.kind.task_label, wanted.task), (ARRAY_INDEX_LABEL, wanted.index))
    terms = (f"{key}={value}" for key, value in labels if value is not None)
    return ",".join([job.kind.pod_selector(job.obj), *terms])


def _runs(job: Job, pods: Iterable[Json], tail: int | None) -> list[ContainerRun]:
    """By name, with worker-2 before worker-10."""

    def order(pod: Json) -> str:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(10), pod["metadata"]["name"])

    own = sorted((pod for pod in pods if job.kind.owns(job.obj, pod)), key=order)
    return [replace(run, tail=tail) for pod in own for run in latest_runs(pod)]
