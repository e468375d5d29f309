"""The commands that work with schedules."""

from typing import Annotated

from typer import Argument, BadParameter, Option

from batchyard.cli.commands.options import AllNamespaces, Connect, Format, Output, namespaced
from batchyard.cli.completion import names

_NAME = Argument(
    metavar="NAME",
    help="NAME, or KIND/NAME such as rayjob/nightly.",
    autocompletion=names.schedules,
)


@namespaced
def schedules(
    connect: Connect,
    name: Annotated[str | None, _NAME] = None,
    output: Output = None,
    all_namespaces: AllNamespaces = False,
) -> None:
    """List schedules with their next and last runs, or the recent runs of one."""
    from batchyard.cli.schedules import show_runs, show_schedules

    if name and all_namespaces:
        raise BadParameter("a name means a schedule in one namespace: use -n, not -A")
    connection, as_json = connect(), output is Format.JSON
    if name:
        show_runs(connection, name, as_json=as_json)
    else:
        show_schedules(connection, everywhere=all_namespaces, as_json=as_json)


@namespaced
def trigger(
    connect: Connect,
    name: Annotated[str, _NAME],
    at: Annotated[
        str | None,
        Option(metavar="TIME", help="Run this past tick again: 2027-01-31T02:30, or only its day."),
    ] = None,
    first: Annotated[
        str | None,
        Option("--from", metavar="TIME", help="Run each tick from then again, up to 500."),
    ] = None,
    last: Annotated[
        str | None, Option("--to", metavar="TIME", help="The last time or day. Default: now.")
    ] = None,
    cancel: Annotated[
        bool, Option("--cancel", help="Drop the ticks that still wait to run again.")
    ] = False,
) -> None:
    """Start one run of a schedule now, or run past ticks again, even if it is suspended.

    A time without an offset is in the schedule's time zone.
    """
    from batchyard.cli.rerun import cancel_reruns, rerun_ticks
    from batchyard.cli.trigger import trigger_run

    if (at is not None) + (first is not None) + cancel > 1:
        raise BadParameter("give only one of --at, --from and --cancel")
    if last is not None and first is None:
        raise BadParameter("--to needs --from")
    if at is not None:
        rerun_ticks(connect(), name, at, at, only_one=True)
    elif first is not None:
        rerun_ticks(connect(), name, first, last, only_one=False)
    elif cancel:
        cancel_reruns(connect(), name)
    else:
        trigger_run(connect(), name)
