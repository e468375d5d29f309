"""What the command does once its flags are read."""

from collections.abc import Callable
from dataclasses import replace

from batchyard.cli.run.attach import attach
from batchyard.cli.run.manifests import RunSpec, config_map_manifests, job_manifest
from batchyard.cli.run.start import find_level, start
from batchyard.client.connection import Connection
from batchyard.client.text import note, show
from batchyard.install.yaml_stream import as_yaml


def launch(connection: Connection, run: RunSpec, *, detach: bool) -> int:
    """Returns the exit code."""
    run = replace(_with_level(lambda: connection, run), namespace=connection.namespace)
    job = start(connection, run)
    if detach:
        show(job.title)
        return 0
    note(f"{job.title} created")
    return attach(connection, job, has_one_pod=not run.array and run.nodes in (None, 1))


def print_objects(connect: Callable[[], Connection], run: RunSpec) -> None:
    """It needs a cluster only to look up a level's short name."""
    run = _with_level(connect, run)
    print(as_yaml([*config_map_manifests(run), job_manifest(run)]), end="")


def _with_level(connect: Callable[[], Connection], run: RunSpec) -> RunSpec:
    if run.same is None or "/" in run.same:
        return run
    return replace(run, same=find_level(connect(), run.same))
