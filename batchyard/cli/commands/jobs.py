"""The commands that work with jobs."""

import sys
from contextlib import redirect_stdout
from typing import Annotated

from typer import Argument, BadParameter, Exit, Option

from batchyard.cli.commands.options import AllNamespaces, Connect, Format, Output, Watch, namespaced
from batchyard.cli.completion import names
from shared.errors import Problem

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
    output: Output = None,
) -> None:
    """Create jobs, and create or update the other objects that come with them."""
    from batchyard.cli.submit import submit
    from batchyard.cli.wait import wait_for_jobs
    from batchyard.client.kinds import kind_of
    from batchyard.client.manifests.reading import read_manifests
    from batchyard.client.text import show_json, show_list

    manifests = read_manifests(files)
    if wait and not any(kind_of(each.obj) for each in manifests):
        raise Problem("there is no job that --wait can follow, so nothing was sent: leave it out")
    connection = connect()
    with redirect_stdout(sys.stderr if output else sys.stdout):
        submission = submit(connection, manifests)
        ended = wait_for_jobs(connection, submission.jobs) if wait else []
    if output:
        latest = {job.uid: job.obj for job, _ in ended}
        objects = [latest.get(obj["metadata"].get("uid"), obj) for obj in submission.objects]
        if len(manifests) != 1:
            show_list(objects)
        elif objects:
            show_json(objects[0])
    codes = (outcome.value for _, outcome in ended)
    raise Exit(1 if submission.refused else min(filter(None, codes), default=0))


@namespaced
def get(
    connect: Connect,
    jobs: Annotated[list[str] | None, _JOB] = None,
    watch: Watch = False,
    output: Output = None,
    all_namespaces: AllNamespaces = False,
) -> None:
    """List jobs, each with its phase and the reason for it."""
    from batchyard.cli.get import get_jobs, watch_jobs

    if jobs and all_namespaces:
        raise BadParameter("a name means a job in one namespace: use -n, not -A")
    connection = connect()
    run = watch_jobs if watch else get_jobs
    if not run(connection, jobs or [], everywhere=all_namespaces, as_json=output is Format.JSON):
        raise Exit(1)


@namespaced
def logs(
    connect: Connect,
    job: Annotated[str, _JOB],
    follow: Annotated[
        bool, Option("--follow", "-f", help="Go on, across restarts, until the job ends.")
    ] = False,
    task: Annotated[
        str | None, Option("--task", "-t", metavar="NAME", help="Only this task's pods.")
    ] = None,
) -> None:
    """Print the logs of a job's pods, each line after its pod's name."""
    from batchyard.cli.logs.job import show_logs

    if not show_logs(connect(), job, task, following=follow):
        raise Exit(1)


@namespaced
def suspend(connect: Connect, jobs: Annotated[list[str], _JOB_OR_SCHEDULE]) -> None:
    """Stop jobs' pods and give back their quota, until they are resumed."""
    from batchyard.cli.suspend import change_all, suspend

    if not change_all(connect(), jobs, suspend):
        raise Exit(1)


@namespaced
def resume(connect: Connect, jobs: Annotated[list[str], _JOB_OR_SCHEDULE]) -> None:
    """Let suspended, aborted or deactivated jobs go on."""
    from batchyard.cli.suspend import change_all, resume

    if not change_all(connect(), jobs, resume):
        raise Exit(1)


@namespaced
def delete(connect: Connect, jobs: Annotated[list[str], _JOB_OR_SCHEDULE]) -> None:
    """Delete jobs, and with them their pods."""
    from batchyard.cli.delete import delete_jobs

    if not delete_jobs(connect(), jobs):
        raise Exit(1)
