"""The commands that run the scheduler forward, and change nothing."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Exit, Option

from batchyard.cli.commands.options import Connect, Format, Output, namespaced
from shared.errors import Problem


class Policy(StrEnum):
    STRICT = "strict"
    BEST_EFFORT = "best-effort"
    BACKFILL = "backfill"


def _check_capacity(text: str | None) -> str | None:
    from shared.api.quantities import parse_quantity

    try:
        if text is not None and parse_quantity(text) <= 0:
            raise BadParameter("it must be more than 0")
    except Problem as problem:
        raise BadParameter(str(problem)) from None
    return text


@namespaced
def plan(
    connect: Connect,
    files: Annotated[
        list[str],
        Argument(
            metavar="FILE", help="Jobs, Workloads and queues: files, folders, or - for stdin."
        ),
    ],
    output: Output = None,
) -> None:
    """Say who would start, wait or be preempted if these were applied. It changes nothing."""
    from batchyard.cli.plan.showing import show_plan
    from batchyard.client.manifests.reading import read_manifests

    manifests = read_manifests(files)
    if not show_plan(connect(), manifests, as_json=output is Format.JSON):
        raise Exit(1)


def replay(
    trace: Annotated[
        str,
        Argument(
            metavar="TRACE", help="Jobs in the Standard Workload Format or as CSV, or - for stdin."
        ),
    ],
    capacity: Annotated[
        str | None,
        Option(metavar="N", help="Against one queue of this size.", callback=_check_capacity),
    ] = None,
    queues: Annotated[
        list[str] | None,
        Option(metavar="FILE", help="Against these manifests of queues. Repeat it to compare."),
    ] = None,
    policy: Annotated[
        list[Policy] | None,
        Option(help="Repeat it to compare. Default: all, or with --queues, each queue's own."),
    ] = None,
    resource: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="What --capacity, utilization and a trace's processors count."
            " Default: GPUs if the trace asks for any, else cpu.",
        ),
    ] = None,
    queue: Annotated[
        str, Option(metavar="NAME", help="With --queues, put every job in this LocalQueue.")
    ] = "",
    fair_sharing: Annotated[
        bool, Option("--fair-sharing", help="With --queues, share each cohort fairly.")
    ] = False,
    plot: Annotated[
        Path | None,
        Option(metavar="FILE", help="Draw use and waits in this SVG file.", dir_okay=False),
    ] = None,
    output: Output = None,
) -> None:
    """Run the scheduler over a trace of jobs, and compare policies. It needs no cluster."""
    from batchyard.cli.replay.compare import Comparison, compare

    if bool(capacity) == bool(queues):
        raise BadParameter("give either --capacity or --queues")
    if capacity and (queue or fair_sharing):
        raise BadParameter("--queue and --fair-sharing need --queues, as --capacity is one queue")
    if plot and (plot.suffix.lower() != ".svg" or not plot.parent.is_dir()):
        raise BadParameter("name a .svg file in a folder that exists", param_hint="--plot")
    policies = list(map(str, dict.fromkeys(policy or (Policy if capacity else ()))))
    asked = Comparison(capacity, queues or [], policies, resource, queue, fair_sharing)
    compare(trace, asked, plot, as_json=output is Format.JSON)
