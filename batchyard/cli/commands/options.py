"""The options that commands share, spelled as in kubectl."""

from collections.abc import Callable
from enum import StrEnum
from functools import partial, update_wrapper
from inspect import Signature, signature
from typing import TYPE_CHECKING, Annotated, TypeVar

from typer import BadParameter, Option

from batchyard.cli.completion import names
from shared.errors import Problem

if TYPE_CHECKING:
    from batchyard.client.connection import Connection

T = TypeVar("T")
V = TypeVar("V")
Connect = Callable[[], "Connection"]

_PANEL = "Cluster"
_FILTERS = "Choose jobs without their names"


class Format(StrEnum):
    JSON = "json"


class ObjectFormat(StrEnum):
    JSON = "json"
    YAML = "yaml"


class GetFormat(StrEnum):
    JSON = "json"
    YAML = "yaml"
    WIDE = "wide"
    NAME = "name"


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
Labels = Annotated[
    str | None,
    Option(
        "--selector",
        "-l",
        metavar="LABELS",
        help="Those with these labels, as in kubectl: team=vision,size!=small.",
        rich_help_panel=_FILTERS,
    ),
]
Queue = Annotated[
    str | None,
    Option("--queue", metavar="NAME", help="Those in this queue.", rich_help_panel=_FILTERS),
]
Phases = Annotated[
    list[str] | None,
    Option(
        "--phase",
        metavar="PHASE",
        help="Those in this phase, or in one of several: Pending,Running.",
        rich_help_panel=_FILTERS,
    ),
]
All = Annotated[bool, Option("--all", help="Every job of the namespace.", rich_help_panel=_FILTERS)]


def read_flag(flag: str, read: Callable[[V], T], given: V | None) -> T | None:
    """A value that cannot be read is a wrong command line, with its exit code."""
    try:
        return None if given is None else read(given)
    except Problem as problem:
        raise BadParameter(str(problem), param_hint=flag) from None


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
