"""Brings a cluster up in a temporary folder, runs the scenarios, and removes it all."""

import signal
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from batchyard.client.connection import Connection
from batchyard.client.text import Styled, show
from batchyard.demo import placement, quota, ray, restart
from batchyard.demo.scenario import DemoContext, heading
from batchyard.local.cluster import Cluster
from batchyard.local.interrupts import interrupt_once
from shared.errors import Problem
from shared.kube.client import Kube

_SCENARIO_SECONDS = 180


def run_demo() -> None:
    reports: list[str] = []

    def report(line: str) -> None:
        reports.append(line)
        show(Styled(line, "dim"))

    interrupt_once()
    heading(
        "Starting a throwaway Kubernetes cluster",
        "The control plane is the real one. The nodes ignore images, and run each container's"
        " command on this machine.",
    )
    with (
        TemporaryDirectory(prefix="batchyard-demo-") as folder,
        Cluster(Path(folder, "cluster"), nodes=placement.NODES, report=report) as cluster,
        closing(Connection(Kube.connect(str(cluster.kubeconfig)), str(cluster.kubeconfig))) as link,
    ):
        reports.clear()
        try:
            for number, scenario in enumerate((restart.run, quota.run, placement.run, ray.run)):
                ctx = DemoContext(link, Path(folder, f"scenario-{number}"), not cluster.why_plain)
                ctx.folder.mkdir()
                _run(scenario, ctx, reports)
        finally:
            show()
            show(Styled("== Stopping the cluster, and removing its files", "bold"))
    show()
    show("Next: `batchyard up --detach`, then `batchyard submit FILE --wait`.")


def _run(scenario: Callable[[DemoContext], None], ctx: DemoContext, reports: list[str]) -> None:
    """Once a cluster is up, all that it reports is that one of its processes has died."""
    deadline = time.monotonic() + _SCENARIO_SECONDS

    def check(*_: object) -> None:
        if reports:
            raise Problem(f"the cluster is not healthy. {reports[0]}")
        if time.monotonic() > deadline:
            raise Problem(f"the scenario did not end within {_SCENARIO_SECONDS} s")

    show()
    signal.signal(signal.SIGALRM, check)
    signal.setitimer(signal.ITIMER_REAL, 1, 1)
    try:
        scenario(ctx)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
