"""The commands that work with schedules."""

from typing import Annotated

from typer import Argument, BadParameter

from batchyard.cli.commands.options import (
    AllNamespaces,
    Context,
    Format,
    Kubeconfig,
    Namespace,
    Output,
)
from batchyard.cli.completion import names

_NAME = Argument(
    metavar="NAME",
    help="NAME, or KIND/NAME such as rayjob/nightly.",
    autocompletion=names.schedules,
)


def schedules(
    name: Annotated[str | None, _NAME] = None,
    output: Output = None,
    namespace: Namespace = None,
    all_namespaces: AllNamespaces = False,
    context: Context = None,
    kubeconfig: Kubeconfig = None,
) -> None:
    """List schedules with their next and last runs, or the recent runs of one."""
    from batchyard.cli.schedules import show_runs, show_schedules
    from batchyard.client.connection import connect

    if name and all_namespaces:
        raise BadParameter("a name means a schedule in one namespace: use -n, not -A")
    connection, as_json = connect(kubeconfig, context, namespace), output is Format.JSON
    if name:
        show_runs(connection, name, as_json=as_json)
    else:
        show_schedules(connection, everywhere=all_namespaces, as_json=as_json)


def trigger(
    name: Annotated[str, _NAME],
    namespace: Namespace = None,
    context: Context = None,
    kubeconfig: Kubeconfig = None,
) -> None:
    """Start one run of a schedule now, even if it is suspended."""
    from batchyard.cli.trigger import trigger_run
    from batchyard.client.connection import connect

    trigger_run(connect(kubeconfig, context, namespace), name)
