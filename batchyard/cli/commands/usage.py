"""The command that shows what was used."""

from enum import StrEnum
from typing import Annotated

from typer import Option

from batchyard.cli.commands.options import AllNamespaces, Context, Kubeconfig
from batchyard.cli.completion import names


class UsageFormat(StrEnum):
    JSON = "json"
    CSV = "csv"


def usage(
    since: Annotated[
        str, Option(metavar="AGE|DATE", help="The first day, in UTC, such as 7d or 2026-01-01.")
    ] = "30d",
    until: Annotated[
        str | None, Option(metavar="AGE|DATE", help="The last day. Default: today.")
    ] = None,
    by: Annotated[
        str | None,
        Option(metavar="NAMES", help="Any of queue, namespace, local-queue, flavor, with commas."),
    ] = None,
    output: Annotated[
        UsageFormat | None, Option("--output", "-o", help="Print JSON, or CSV for a spreadsheet.")
    ] = None,
    namespace: Annotated[
        str | None,
        Option(
            "--namespace",
            "-n",
            metavar="NAME",
            help="Only what it has used. Default: all.",
            rich_help_panel="Cluster",
            autocompletion=names.namespaces,
        ),
    ] = None,
    all_namespaces: AllNamespaces = False,
    context: Context = None,
    kubeconfig: Kubeconfig = None,
) -> None:
    """Show GPU-hours, other resource-hours, jobs and waits, by queue, namespace and flavor."""
    from batchyard.cli.usage.show import show_usage
    from batchyard.client.connection import connect

    kube = connect(kubeconfig, context).kube
    show_usage(kube, since, until, by, None if all_namespaces else namespace, output or "")
