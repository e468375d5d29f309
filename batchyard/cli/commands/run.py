"""The command that runs a program as a job."""

import os
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Exit, Option

from batchyard.cli.commands.options import Context, Kubeconfig, Namespace, read_flag

_NEEDS, _MANY = "What it needs", "Several pods"


def _option(metavar: str, help: str, panel: str | None = None, **limits: Any) -> Any:
    return Option(metavar=metavar, help=help, rich_help_panel=panel, **limits)


def run(
    command: Annotated[
        list[str], Argument(metavar="-- COMMAND", help="Passed on as typed, with no shell.")
    ],
    name: Annotated[
        str | None, Option("--name", metavar="NAME", help="Default: the script's, with a suffix.")
    ] = None,
    image: Annotated[
        str, Option("--image", metavar="IMAGE", help="The embedded cluster ignores it.")
    ] = "docker.io/library/python:3.13-slim",
    workdir: Annotated[
        Path | None,
        _option(
            "DIR",
            "Run in a copy of this folder, less what git ignores. At most 2 MiB compressed.",
            exists=True,
            file_okay=False,
        ),
    ] = None,
    env: Annotated[
        list[str] | None,
        Option("--env", "-e", metavar="NAME=VALUE", help="A bare NAME passes on your own value."),
    ] = None,
    detach: Annotated[
        bool, Option("--detach", "-d", help="Print the job's name, and return at once.")
    ] = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Print the objects as YAML, and create nothing.")
    ] = False,
    queue: Annotated[str | None, _option("NAME", "The LocalQueue to wait in.", _NEEDS)] = None,
    priority: Annotated[str | None, _option("CLASS", "A WorkloadPriorityClass.", _NEEDS)] = None,
    gpus: Annotated[int, _option("N", "GPUs for each pod.", _NEEDS, min=0)] = 0,
    cpu: Annotated[str | None, _option("N", "CPUs for each pod: 4, or 500m.", _NEEDS)] = None,
    memory: Annotated[str | None, _option("SIZE", "Memory for each pod: 16Gi.", _NEEDS)] = None,
    time: Annotated[
        str | None, _option("LIMIT", "Fail after 90 (minutes), 1:30:00, 2-12 or 1h30m.", _NEEDS)
    ] = None,
    nodes: Annotated[
        int | None,
        _option("N", "A gang of N pods, with torchrun's variables set.", _MANY, min=1, max=10_000),
    ] = None,
    same: Annotated[
        str | None, _option("LEVEL", "Keep the gang in one rack, block or other level.", _MANY)
    ] = None,
    array: Annotated[
        str | None,
        _option(
            "INDEXES",
            "A sweep, such as 1,3,10-20:2, or 0-99%8 for eight at once."
            " Each pod gets $BATCHYARD_ARRAY_INDEX.",
            _MANY,
        ),
    ] = None,
    namespace: Namespace = None,
    context: Context = None,
    kubeconfig: Kubeconfig = None,
) -> None:
    """Run a command as a job, follow its log, and exit with its outcome."""
    import secrets

    from batchyard.cli.run import values
    from batchyard.cli.run.launch import launch, print_objects
    from batchyard.cli.run.manifests import RunSpec
    from batchyard.cli.run.workdir import pack
    from batchyard.client.connection import connect

    if nodes and array is not None:
        raise BadParameter("each index of --array is one pod, so leave out --nodes")
    if same is not None and not (nodes and queue):
        raise BadParameter("a queue places the pods of a gang, so --same needs --nodes and --queue")
    if "" in (queue, priority, image):
        raise BadParameter("--queue, --priority and --image cannot be empty")
    spec = RunSpec(
        name=read_flag("--name", values.read_name, name)
        or values.name_after(command, secrets.token_hex(3)),
        command=read_flag("COMMAND", lambda words: list(map(values.read_text, words)), command)
        or [],
        image=image,
        namespace=namespace,
        queue=queue,
        priority=priority,
        gpus=gpus,
        cpu=read_flag("--cpu", values.read_cpu, cpu),
        memory=read_flag("--memory", values.read_memory, memory),
        seconds=read_flag("--time", values.read_time, time),
        env=read_flag("--env", lambda given: values.read_env(given, os.environ), env) or {},
        nodes=nodes,
        same=same,
        array=read_flag("--array", values.read_array, array),
        archive=pack(workdir) if workdir else b"",
    )
    if dry_run:
        print_objects(lambda: connect(kubeconfig, context, namespace), spec)
    else:
        raise Exit(launch(connect(kubeconfig, context, namespace), spec, detach=detach))
