"""The commands that work with jobs."""

import sys
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Exit, Option

from batchyard.cli.commands.options import (
    All,
    AllNamespaces,
    Connect,
    GetFormat,
    Labels,
    ObjectFormat,
    Phases,
    Queue,
    Watch,
    namespaced,
    read_flag,
)
from batchyard.cli.completion import names
from shared.errors import Problem

if TYPE_CHECKING:
    from batchyard.cli.selection import Selection

_JOB_HELP = "NAME, or KIND/NAME such as vcjob/train."
_JOB = Argument(metavar="JOB", help=_JOB_HELP, autocompletion=names.jobs)
_JOB_OR_SCHEDULE = Argument(metavar="JOB", help=_JOB_HELP, autocompletion=names.jobs_and_schedules)


@namespaced
def submit(
    connect: Connect,
    files: Annotated[
        list[str], Argument(metavar="FILE", help="YAML or JSON files, folders, or - for stdin.")
    ],
    wait: Annotated[
        bool,
        Option(
            "--wait",
            help="Show each phase, and exit with the outcome:"
            " 0 completed, 3 failed, 4 aborted or terminated, 5 deleted.",
        ),
    ] = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Have the server check each object, and store nothing.")
    ] = False,
    output: Annotated[
        ObjectFormat | None, Option("--output", "-o", help="Print the objects as stored.")
    ] = None,
) -> None:
    """Create jobs, and create or update the other objects that come with them."""
    from batchyard.cli.objects import show_objects
    from batchyard.cli.submit import submit
    from batchyard.cli.wait import wait_for_jobs
    from batchyard.client.kinds import kind_of
    from batchyard.client.manifests.reading import read_manifests

    if wait and dry_run:
        raise BadParameter("a dry run starts nothing to wait for: leave out --wait")
    manifests = read_manifests(files)
    if wait and not any(kind_of(each.obj) for each in manifests):
        raise Problem("there is no job that --wait can follow, so nothing was sent: leave it out")
    connection = connect()
    with redirect_stdout(sys.stderr if output else sys.stdout):
        submission = submit(connection, manifests, dry_run=dry_run)
        ended = wait_for_jobs(connection, submission.jobs) if wait else []
    if output:
        latest = {job.uid: job.obj for job, _ in ended}
        objects = [latest.get(obj["metadata"].get("uid"), obj) for obj in submission.objects]
        show_objects(objects, output, as_list=len(manifests) != 1)
    codes = (outcome.value for _, outcome in ended)
    raise Exit(1 if submission.refused else min(filter(None, codes), default=0))


@namespaced
def get(
    connect: Connect,
    jobs: Annotated[list[str] | None, _JOB] = None,
    watch: Watch = False,
    output: Annotated[
        GetFormat | None, Option("--output", "-o", help="More columns, names only, or objects.")
    ] = None,
    labels: Labels = None,
    queue: Queue = None,
    phases: Phases = None,
    all_namespaces: AllNamespaces = False,
) -> None:
    """List jobs, each with its phase and the reason for it."""
    from dataclasses import replace

    from batchyard.cli.get import get_jobs, watch_jobs

    if jobs and all_namespaces:
        raise BadParameter("a name means a job in one namespace: use -n, not -A")
    selection = _select(jobs, labels, queue, phases, every=not jobs)
    run = watch_jobs if watch else get_jobs
    if not run(connect(), replace(selection, everywhere=all_namespaces), output):
        raise Exit(1)


@namespaced
def logs(
    connect: Connect,
    job: Annotated[
        str,
        Argument(metavar="JOB", help=f"{_JOB_HELP} Or a run's name.", autocompletion=names.jobs),
    ],
    follow: Annotated[
        bool, Option("--follow", "-f", help="Go on, across restarts, until the job ends.")
    ] = False,
    task: Annotated[
        str | None, Option("--task", "-t", metavar="NAME", help="Only this task's pods.")
    ] = None,
    index: Annotated[
        int | None, Option(metavar="N", min=0, help="Only this index of a sweep.")
    ] = None,
    tail: Annotated[
        int, Option(metavar="N", min=-1, help="Only each container's last N lines. -1 means all.")
    ] = -1,
) -> None:
    """Print the logs of a job's pods, each line after its pod's name."""
    from batchyard.cli.logs.job import LogFilter, show_logs

    wanted = LogFilter(task, index, None if tail < 0 else tail)
    if not show_logs(connect(), job, wanted, following=follow):
        raise Exit(1)


@namespaced
def wait(
    connect: Connect,
    jobs: Annotated[list[str] | None, _JOB] = None,
    until: Annotated[
        str | None, Option("--for", metavar="PHASE", help="Wait only for this phase: Running.")
    ] = None,
    timeout: Annotated[
        str | None, Option(metavar="TIME", help="Give up with code 1 after 30s, or 1h30m.")
    ] = None,
    labels: Labels = None,
    queue: Queue = None,
    phases: Phases = None,
    every: All = False,
) -> None:
    """Wait for jobs to end, and exit with their outcome, as `submit --wait` does."""
    from batchyard.cli.wait import wait_until
    from shared.api.times import parse_duration

    selection = _select(jobs, labels, queue, phases, every=every)
    seconds = read_flag("--timeout", parse_duration, timeout)
    connection = connect()
    found = selection.find(connection)
    if not found or len(found) < len(selection.references):
        raise Exit(1)
    raise Exit(wait_until(connection, found, until, seconds))


@namespaced
def suspend(
    connect: Connect,
    jobs: Annotated[list[str] | None, _JOB_OR_SCHEDULE] = None,
    labels: Labels = None,
    queue: Queue = None,
    phases: Phases = None,
    every: All = False,
) -> None:
    """Stop jobs' pods and give back their quota, until they are resumed."""
    from batchyard.cli.suspend import change_all, suspend

    selection = _select(jobs, labels, queue, phases, every=every)
    if not change_all(connect(), selection, suspend):
        raise Exit(1)


@namespaced
def resume(
    connect: Connect,
    jobs: Annotated[list[str] | None, _JOB_OR_SCHEDULE] = None,
    labels: Labels = None,
    queue: Queue = None,
    phases: Phases = None,
    every: All = False,
) -> None:
    """Let suspended, aborted or deactivated jobs go on."""
    from batchyard.cli.suspend import change_all, resume

    selection = _select(jobs, labels, queue, phases, every=every)
    if not change_all(connect(), selection, resume):
        raise Exit(1)


@namespaced
def delete(
    connect: Connect,
    jobs: Annotated[list[str] | None, _JOB_OR_SCHEDULE] = None,
    labels: Labels = None,
    queue: Queue = None,
    phases: Phases = None,
    every: All = False,
) -> None:
    """Delete jobs, and with them their pods."""
    from batchyard.cli.delete import delete_jobs

    selection = _select(jobs, labels, queue, phases, every=every)
    if not delete_jobs(connect(), selection):
        raise Exit(1)


def _select(
    jobs: list[str] | None,
    labels: str | None,
    queue: str | None,
    phases: list[str] | None,
    *,
    every: bool,
) -> "Selection":
    from batchyard.cli.selection import Selection

    wanted = [phase.strip().lower() for each in phases or () for phase in each.split(",")]
    filters = [each for each in (labels, queue, *wanted) if each is not None]
    if not all(map(str.strip, filters)):  # An unset shell variable must not select every job.
        raise BadParameter("-l, --queue and --phase cannot be empty")
    if jobs and (filters or every):
        raise BadParameter("name the jobs, or choose them with -l, --queue, --phase or --all")
    if not (jobs or filters or every):
        raise BadParameter("name a job, or choose jobs with -l, --queue, --phase or --all")
    return Selection(jobs or (), labels, queue, frozenset(wanted))
