"""The node's process. Its arguments are the state folder and the capacity, as JSON."""

import asyncio
import json
import os
import resource
import sys
from pathlib import Path

from batchyard.local.node import isolation
from batchyard.local.node.agent import Agent
from batchyard.local.node.machine import Machine
from batchyard.local.node.network import Network, PodNetwork
from batchyard.local.node.storage import Storage
from batchyard.local.state import StateFolder
from shared.kube.client import Kube
from shared.logs import configure_logging


def main(state: StateFolder, capacity: dict[str, str]) -> None:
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
    machine = Machine(kube, network, storage, capacity, state.pods, memory, why_plain)
    asyncio.run(Agent(state, machine).run())


if __name__ == "__main__":
    main(StateFolder(Path(sys.argv[1])), json.loads(sys.argv[2]))
