"""What the command does once its flags are read."""

from collections.abc import Callable
from dataclasses import replace

from batchyard.cli.run.attach import attach
from batchyard.cli.run.manifests import RunSpec, config_map_manifests, job_manifest
from batchyard.cli.run.start import find_level, is_whole_label, start
from batchyard.client.connection import Connection
from batchyard.client.text import note, show
from batchyard.install.yaml_stream import as_yaml


def launch(connection: Connection, run: RunSpec, *, detach: bool) -> int:
    """Returns the exit code."""
    level = None if run.same is None else find_level(connection, run.same)
    run = replace(run, same=level, namespace=connection.namespace)
    job = start(connection, run)
    if detach:
        show(job.title)
        return 0
    note(f"{job.title} created")
    return attach(connection, job, has_one_pod=not run.array and run.nodes in (None, 1))


def print_objects(connect: Callable[[], Connection], run: RunSpec) -> None:
    """It needs a cluster only to look up a level's short name."""
    if run.same is not None and not is_whole_label(run.same):
        run = replace(run, same=find_level(connect(), run.same))
    print(as_yaml([*config_map_manifests(run), job_manifest(run)]), end="")
