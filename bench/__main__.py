import argparse
import os
import platform
import shlex
import tempfile
from pathlib import Path

from bench import admission, pods, schedules
from bench.rig import start_rig

MEASURES = {
    "pod-rate": pods.creation_rate,
    "pod-latency": pods.idle_latency,
    "admission-rate": admission.backlog_rate,
    "admission-latency": admission.idle_latency,
    "admission-cost": admission.cost_under_backlog,
    "shared-tick": schedules.shared_tick,
}


def main():
    parser = argparse.ArgumentParser(prog="python -m bench")
    parser.add_argument("measures", nargs="*", help=f"any of {', '.join(MEASURES)}; default: all")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--worker", default="", help="flags for the Celery worker")
    arguments = parser.parse_args()
    if unknown := set(arguments.measures) - set(MEASURES):
        parser.error(f"no such measure: {', '.join(sorted(unknown))}")

    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    with (
        tempfile.TemporaryDirectory() as folder,
        start_rig(Path(folder), shlex.split(arguments.worker), arguments.rounds) as rig,
    ):
        for name in arguments.measures or MEASURES:
            MEASURES[name](rig)


main()
