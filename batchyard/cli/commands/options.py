"""The options that commands share, spelled as in kubectl."""

from enum import StrEnum
from typing import Annotated

from typer import Option

from batchyard.cli.completion import names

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
