"""The commands that show quota."""

from typing import Annotated

from typer import Argument, Option

from batchyard.cli.commands.options import (
    AllNamespaces,
    Connect,
    Context,
    Format,
    Kubeconfig,
    Output,
    Watch,
    namespaced,
)
from batchyard.cli.completion import names


def queues(
    name: Annotated[
        str | None,
        Argument(metavar="NAME", help="A ClusterQueue or LocalQueue, to list its line in order."),
    ] = None,
    watch: Watch = False,
    output: Output = None,
    namespace: Annotated[
        str | None,
        Option(
            "--namespace",
            "-n",
            metavar="NAME",
            help="Only the queues that it can use, with their cohorts. Default: all.",
            rich_help_panel="Cluster",
            autocompletion=names.namespaces,
        ),
    ] = None,
    all_namespaces: AllNamespaces = False,
    context: Context = None,
    kubeconfig: Kubeconfig = None,
) -> None:
    """Show the cohorts and ClusterQueues, with what is used, borrowed and pending."""
    from batchyard.cli.queues.line import describe_line, show_line
    from batchyard.cli.queues.overview import show_queues
    from batchyard.cli.queues.snapshot import require_snapshot
    from batchyard.cli.queues.watch import watch_line, watch_queues
    from batchyard.client.connection import connect

    connection, as_json = connect(kubeconfig, context, namespace), output is Format.JSON
    namespace = None if all_namespaces else namespace
    if name is not None and watch:
        watch_line(connection, name, as_json=as_json)
    elif name is not None:
        line = describe_line(require_snapshot(connection.kube), name, connection.namespace)
        show_line(line, as_json=as_json)
    elif watch:
        watch_queues(connection, namespace, as_json=as_json)
    else:
        show_queues(require_snapshot(connection.kube, with_nodes=False), namespace, as_json=as_json)


@namespaced
def explain(
    connect: Connect,
    job: Annotated[
        str,
        Argument(
            metavar="JOB",
            help="NAME, or KIND/NAME such as vcjob/train or workload/w.",
            autocompletion=names.jobs,
        ),
    ],
    output: Output = None,
) -> None:
    """Say why a job waits: its place in line, what it lacks, and who holds that."""
    from batchyard.cli.queues.explain import explain

    explain(connect(), job, as_json=output is Format.JSON)


def nodes(
    name: Annotated[
        str | None, Argument(metavar="NAME", help="Only this node, or this rack or other domain.")
    ] = None,
    everything: Annotated[
        bool, Option("--all", help="List every node, also where there are many.")
    ] = False,
    output: Output = None,
    context: Context = None,
    kubeconfig: Kubeconfig = None,
) -> None:
    """Draw the racks and nodes, with what is used and by whom."""
    from batchyard.cli.nodes.command import show_nodes
    from batchyard.client.connection import connect

    kube = connect(kubeconfig, context).kube
    show_nodes(kube, name, everything=everything, as_json=output is Format.JSON)
