"""The commands that start and stop an embedded cluster."""

import os
import shlex
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from batchyard.local.capacity import parse_capacity
from batchyard.local.interrupts import STOP_SIGNALS, interrupt_once
from batchyard.local.state import StateFolder, home, write_private
from shared.errors import Problem

if TYPE_CHECKING:
    from batchyard.local.nodes import Node

_STOP_SECONDS = 15
_INSTRUCTIONS = "directions"  # A running cluster of an earlier release has it under this name.


def demo() -> None:
    """Watch batchyard run jobs on a throwaway cluster, which is removed afterwards."""
    from batchyard.demo.run import run_demo

    run_demo()


def up(
    detach: Annotated[
        bool, typer.Option("--detach", "-d", help="Return once it is up, and leave it running.")
    ] = False,
    capacity: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=AMOUNT",
            help="What the node offers, such as cpu=16 or nvidia.com/gpu=4. Repeat it, or separate "
            "with commas. The default is this machine's CPUs and memory.",
        ),
    ] = None,
    nodes: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Node manifests, for several nodes with labels and make-believe GPUs. What "
            "--capacity gives is their default.",
        ),
    ] = None,
) -> None:
    """Start an embedded Kubernetes cluster with batchyard in it."""
    from batchyard.local.nodes import read_nodes

    state, amounts = home(), parse_capacity(capacity or [])
    described = read_nodes(nodes) if nodes else []
    if state.in_use() and (state.run / _INSTRUCTIONS).exists():
        if amounts or described:
            what = "nodes" if described else "capacity"
            raise Problem(
                f"the cluster is already up: to change its {what}, `batchyard down` first"
            )
        typer.echo(f"The cluster is already up.\n\n{(state.run / _INSTRUCTIONS).read_text()}")
        return

    _say("Images are ignored: each container's command runs on this machine, as you.")
    interrupt_once()
    with suppress(KeyboardInterrupt):
        _serve(state, amounts, described, _fork_daemon(state) if detach else None)
    _say("The cluster is down. Its state is kept.")


def down() -> None:
    """Stop the embedded cluster and its pods' processes. Its objects are kept for the next `up`."""
    state = home()
    if not state.in_use():
        typer.echo(f"No cluster is running in {state.path}.")
        return
    for number in (signal.SIGTERM, signal.SIGKILL):
        if owner := state.owner():
            with suppress(ProcessLookupError):
                os.kill(owner, number)
        deadline = time.monotonic() + _STOP_SECONDS
        while time.monotonic() < deadline:
            if not state.in_use():
                typer.echo(f"The cluster is down. Its state is kept in {state.path}.")
                return
            time.sleep(0.05)
    raise Problem(f"the cluster did not stop: `fuser -v {state.path / 'lock'}` lists its processes")


def _serve(
    state: StateFolder,
    capacity: dict[str, str],
    nodes: "list[Node]",
    go_to_background: Callable[[], None] | None,
) -> NoReturn:
    from batchyard.local.cluster import FLOWER_USER, Cluster

    with Cluster(state.path, capacity=capacity, nodes=nodes, report=_say) as cluster:
        instructions = (
            f"  kubectl  export KUBECONFIG={shlex.quote(str(cluster.kubeconfig))}\n"
            f'           export PATH="$PATH":{shlex.quote(str(cluster.kubectl.parent))}\n'
            f"  Flower   {cluster.flower_url}, as {FLOWER_USER}, with the password in\n"
            f"           {cluster.flower_password_file}\n"
            f"  Logs     {state.log('worker').parent}\n"
        )
        if cluster.why_plain:
            instructions += (
                f"\nThis machine does not allow user namespaces ({cluster.why_plain}), so pods run "
                "as plain processes. One that needs volumes, ports or service names will fail.\n"
            )
        write_private(state.run / _INSTRUCTIONS, instructions)
        stop = "`batchyard down`" if go_to_background else "Ctrl-C"
        typer.echo(f"The cluster is up. Stop it with {stop}.\n\n{instructions}")
        if go_to_background:
            go_to_background()
        while True:
            signal.pause()


def _fork_daemon(state: StateFolder) -> Callable[[], None]:
    """Returns in a child process, which keeps the terminal until it calls the returned function.

    The parent exits at that call, or with the child's exit code if the child fails before it.
    """
    reader, writer = os.pipe()
    if child := os.fork():
        os.close(writer)
        for number in STOP_SIGNALS:
            signal.signal(number, lambda *_: os.kill(child, signal.SIGTERM))
        if os.read(reader, 1):
            os._exit(0)
        os._exit(max(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), 1))
    os.close(reader)

    def go_to_background() -> None:
        os.setsid()
        os.chdir("/")
        with Path(os.devnull).open() as nothing, state.log("up").open("a") as log:
            for source, stream in ((nothing, sys.stdin), (log, sys.stdout), (log, sys.stderr)):
                os.dup2(source.fileno(), stream.fileno())
        os.write(writer, b".")
        os.close(writer)

    return go_to_background


def _say(line: str) -> None:
    with suppress(OSError):  # The terminal may be gone.
        typer.echo(line, err=True)
