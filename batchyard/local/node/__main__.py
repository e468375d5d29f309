"""The process that runs every node. Its argument is the state folder."""

import asyncio
import json
import os
import resource
import shutil
import sys
from pathlib import Path
from urllib.parse import urlsplit

from batchyard.local.node import isolation
from batchyard.local.node.discovery import Discovery
from batchyard.local.node.informer import start_informer
from batchyard.local.node.machine import Machine
from batchyard.local.node.network import Network, PodNetwork
from batchyard.local.node.pod import PodWorker
from batchyard.local.node.registration import keep_nodes_alive, register_nodes
from batchyard.local.node.server import serve_egress, start_server
from batchyard.local.node.storage import Storage
from batchyard.local.nodes import Node
from batchyard.local.state import StateFolder
from shared.api.resources import POD
from shared.kube.client import Kube
from shared.kube.mirror import Change
from shared.logs import configure_logging


def main(state: StateFolder) -> None:
    configure_logging()
    os.chdir(state.run)
    os.umask(0o022)
    # Each pod costs the node several files, and containers expect a generous limit too.
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 1 << 20), most))

    memory = state.run / "memory"
    memory.mkdir(exist_ok=True)
    why_plain = isolation.why_unavailable(memory)
    if not why_plain:
        isolation.enter(memory)
    network = Network() if why_plain else PodNetwork()
    kube = Kube.connect(str(state.kubeconfig))
    storage = Storage(kube, state.volumes)
    machine = Machine(kube, network, storage, state.pods, memory, why_plain)
    nodes = [Node(**each) for each in json.loads(state.nodes.read_text())]
    asyncio.run(_run(state, machine, nodes))


async def _run(state: StateFolder, machine: Machine, nodes: list[Node]) -> None:
    """Runs one worker for each pod that is bound to a node, and the services around them."""
    kube, network, tasks = machine.kube, machine.network, asyncio.TaskGroup()
    workers: dict[str, PodWorker] = {}
    capacities: dict[str, dict[str, str]] = {}

    def pod_changed(change: Change) -> None:
        if change.gone:
            if worker := workers.pop(change.uid, None):
                worker.forget()
        elif change.uid in workers:
            workers[change.uid].update(change.obj)
        elif capacity := capacities.get(change.obj["spec"]["nodeName"]):
            workers[change.uid] = PodWorker(machine, capacity, change.obj)
            tasks.create_task(workers[change.uid].run())

    async with tasks:
        if not machine.why_plain:
            api_port = urlsplit(kube.transport.credentials.server).port or 443
            await Discovery(network, api_port).start(kube, tasks)
        port = await start_server(state, network, workers.values())
        nodes = await register_nodes(machine, port, nodes)
        capacities |= {node.name: node.capacity for node in nodes}
        tasks.create_task(keep_nodes_alive(machine, port, nodes))
        await machine.storage.start(tasks)

        await start_informer(kube, POD, pod_changed, "spec.nodeName!=")
        for folder in machine.disk.iterdir():
            if folder.name not in workers:  # Its pod was deleted while the node was down.
                shutil.rmtree(folder, ignore_errors=True)
        await serve_egress(network)  # Last, because its socket tells `up` that we are ready.


if __name__ == "__main__":
    main(StateFolder(Path(sys.argv[1])))
