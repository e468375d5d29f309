"""The options that commands share, spelled as in kubectl."""

from collections.abc import Callable
from enum import StrEnum
from functools import partial, update_wrapper
from inspect import Signature, signature
from typing import TYPE_CHECKING, Annotated

from typer import Option

from batchyard.cli.completion import names

if TYPE_CHECKING:
    from batchyard.client.connection import Connection

Connect = Callable[[], "Connection"]

_PANEL = "Cluster"


class Format(StrEnum):
    JSON = "json"


Kubeconfig = Annotated[
    str | None,
    Option(
        "--kubeconfig",
        metavar="FILE",
        help="Default: KUBECONFIG, else a running embedded cluster, else ~/.kube/config.",
        rich_help_panel=_PANEL,
    ),
]
Context = Annotated[
    str | None,
    Option(
        "--context",
        metavar="NAME",
        help="The kubeconfig's context.",
        rich_help_panel=_PANEL,
        autocompletion=names.contexts,
    ),
]
Namespace = Annotated[
    str | None,
    Option(
        "--namespace",
        "-n",
        metavar="NAME",
        help="Default: the context's.",
        rich_help_panel=_PANEL,
        autocompletion=names.namespaces,
    ),
]
AllNamespaces = Annotated[
    bool, Option("--all-namespaces", "-A", help="Look in every namespace.", rich_help_panel=_PANEL)
]
Output = Annotated[Format | None, Option("--output", "-o", help="Print JSON, for scripts.")]
Watch = Annotated[bool, Option("--watch", "-w", help="Go on to print each change.")]


def namespaced(command: Callable[..., None]) -> Callable[..., None]:
    """Adds -n, --context and --kubeconfig to a command, whose first argument connects with them."""

    def run(
        namespace: Namespace = None,
        context: Context = None,
        kubeconfig: Kubeconfig = None,
        **arguments: object,
    ) -> None:
        from batchyard.client.connection import connect

        command(partial(connect, kubeconfig, context, namespace), **arguments)

    _connect, *own = signature(command).parameters.values()
    *added, _arguments = signature(run).parameters.values()
    run.__signature__ = Signature([*own, *added])  # type: ignore[attr-defined]
    return update_wrapper(run, command, assigned=("__name__", "__doc__"))
