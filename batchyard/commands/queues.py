"""The commands that show quota."""

from typing import Annotated

from typer import Argument, Option

from batchyard.commands.options import Context, Format, Kubeconfig, Namespace


def queues(
    output: Annotated[
        Format | None, Option("--output", "-o", help="Print the tree as JSON.")
    ] = None,
    context: Context = None,
    kubeconfig: Kubeconfig = None,
) -> None:
    """Show the cohorts and ClusterQueues, with what is used, borrowed and pending."""
    from batchyard.connection import connect
    from batchyard.queues.overview import show_queues
    from batchyard.queues.survey import require_survey

    survey = require_survey(connect(kubeconfig, context).kube)
    show_queues(survey, as_json=output is Format.JSON)


def explain(
    job: Annotated[
        str, Argument(metavar="JOB", help="NAME, or KIND/NAME such as vcjob/train or workload/w.")
    ],
    namespace: Namespace = None,
    context: Context = None,
    kubeconfig: Kubeconfig = None,
) -> None:
    """Say why a job waits: its place in line, what it lacks, and who holds that."""
    from batchyard.connection import connect
    from batchyard.queues.explain import explain

    explain(connect(kubeconfig, context, namespace), job)
