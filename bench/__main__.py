import argparse
import os
import platform
import shlex
import tempfile
from functools import partial
from pathlib import Path

from bench import (
    admission,
    contention,
    crowds,
    idle,
    placement,
    plot,
    pods,
    report,
    requests,
    scale,
    schedules,
)
from bench.rig import start_rig

MEASURES = {
    "pod-rate": pods.creation_rate,
    "remote-pod-rate": pods.remote_rate,
    "large-job": pods.one_large_job,
    "pod-latency": pods.idle_latency,
    "workers": pods.growth_with_workers,
    "admission-rate": admission.backlog_rate,
    "admission-latency": admission.idle_latency,
    "admission-cost": admission.cost_under_backlog,
    "admission-queues": crowds.cost_by_queues,
    "admission-blocked": crowds.cost_by_blocked,
    "admission-running": crowds.cost_by_running,
    "contended-a": partial(contention.contended, contention.A),
    "contended-b": partial(contention.contended, contention.B),
    "placement-nodes": placement.cost_by_nodes,
    "placement-gang": placement.cost_by_gang,
    "placement-preemption": placement.cost_of_preemption,
    "placement-memory": placement.memory,
    "shared-tick": schedules.shared_tick,
    "event-cost": scale.event_cost,
    "lone-event-cost": partial(scale.lone_event_cost, "Volcano Job"),
    "lone-event-ray": partial(scale.lone_event_cost, "RayCluster"),
    "lone-event-group": partial(scale.lone_event_cost, "pod group"),
    "neighbours": scale.neighbours,
    "requests": scale.requests_per_job,
    "request-cost": requests.request_cost,
    "memory": scale.memory,
    "idle": idle.idle_cpu,
}
# A new control plane is quicker than deleting the thousands of objects that these leave.
_LITTERING = {
    "admission-cost",
    "contended-a",
    "contended-b",
    "shared-tick",
    "event-cost",
    "lone-event-cost",
    "lone-event-ray",
    "lone-event-group",
    "neighbours",
    "request-cost",
    "memory",
    "placement-memory",
}


def main():
    parser = argparse.ArgumentParser(prog="python -m bench")
    parser.add_argument("measures", nargs="*", help=f"any of {', '.join(MEASURES)}; default: all")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--worker", default="", help="flags for the Celery worker")
    parser.add_argument("--plot", type=Path, help="where to draw the ratios, as an SVG")
    arguments = parser.parse_args()
    if unknown := set(arguments.measures) - set(MEASURES):
        parser.error(f"no such measure: {', '.join(sorted(unknown))}")

    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    remaining = list(arguments.measures or MEASURES)
    while remaining:
        with (
            tempfile.TemporaryDirectory() as folder,
            start_rig(Path(folder), shlex.split(arguments.worker), arguments.rounds) as rig,
        ):
            while remaining:
                name = remaining.pop(0)
                MEASURES[name](rig)
                if arguments.plot:
                    arguments.plot.write_text(plot.draw(report.TARGETS))
                if name in _LITTERING:
                    break


main()
