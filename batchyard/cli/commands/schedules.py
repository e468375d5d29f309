"""The commands that work with schedules."""

from typing import Annotated

from typer import Argument, BadParameter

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
def trigger(connect: Connect, name: Annotated[str, _NAME]) -> None:
    """Start one run of a schedule now, even if it is suspended."""
    from batchyard.cli.trigger import trigger_run

    trigger_run(connect(), name)
