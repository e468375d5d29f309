"""Brings a cluster up in a temporary folder, runs the scenarios, and removes it all."""

import signal
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from batchyard.client.connection import Connection
from batchyard.client.text import Styled, show, show_wrapped
from batchyard.demo.quota import QUOTA
from batchyard.demo.ray import RAY
from batchyard.demo.restart import RESTART
from batchyard.demo.scenario import DemoContext, Scenario
from batchyard.local.cluster import Cluster
from batchyard.local.interrupts import interrupt_once
from shared.errors import Problem
from shared.kube.client import Kube

SCENARIOS = (RESTART, QUOTA, RAY)

_SCENARIO_SECONDS = 180


def run_demo() -> None:
    reports: list[str] = []

    def report(line: str) -> None:
        reports.append(line)
        show(Styled(line, "dim"))

    interrupt_once()
    _heading(
        "Starting a throwaway Kubernetes cluster",
        "The control plane is the real one. The node ignores images, and runs each container's"
        " command on this machine.",
    )
    with (
        TemporaryDirectory(prefix="batchyard-demo-") as folder,
        Cluster(Path(folder, "cluster"), report=report) as cluster,
        closing(Connection(Kube.connect(str(cluster.kubeconfig)), str(cluster.kubeconfig))) as link,
    ):
        reports.clear()
        try:
            for number, scenario in enumerate(SCENARIOS):
                ctx = DemoContext(link, Path(folder, f"scenario-{number}"), not cluster.why_plain)
                ctx.folder.mkdir()
                _run(scenario, ctx, reports)
        finally:
            show()
            _heading("Stopping the cluster, and removing its files")
    show()
    show("Next: `batchyard up --detach`, then `batchyard submit FILE --wait`.")


def _run(scenario: Scenario, ctx: DemoContext, reports: list[str]) -> None:
    """Once a cluster is up, all that it reports is that one of its processes has died."""
    deadline = time.monotonic() + _SCENARIO_SECONDS

    def check(*_: object) -> None:
        if reports:
            raise Problem(f"the cluster is not healthy. {reports[0]}")
        if time.monotonic() > deadline:
            raise Problem(f"the scenario did not end within {_SCENARIO_SECONDS} s")

    show()
    _heading(scenario.title, scenario.description)
    signal.signal(signal.SIGALRM, check)
    signal.setitimer(signal.ITIMER_REAL, 1, 1)
    try:
        scenario.run(ctx)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def _heading(title: str, description: str = "") -> None:
    show(Styled(f"== {title}", "bold"))
    if description:
        show_wrapped(text=description)
        show()
