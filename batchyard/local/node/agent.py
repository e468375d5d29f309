"""Runs the node: one worker for each pod bound to it, and the services around them."""

import asyncio
import shutil
from urllib.parse import urlsplit

from batchyard.local.addresses import NODE_NAME
from batchyard.local.node.discovery import Discovery
from batchyard.local.node.egress import serve_egress
from batchyard.local.node.informer import start_informer
from batchyard.local.node.machine import Machine
from batchyard.local.node.pod import PodWorker
from batchyard.local.node.registration import Registration
from batchyard.local.node.server import start_server
from batchyard.local.state import StateFolder
from shared.api.resources import POD
from shared.kube.mirror import Change


class Agent:
    def __init__(self, state: StateFolder, machine: Machine) -> None:
        self._state = state
        self._machine = machine
        self._workers: dict[str, PodWorker] = {}
        self._tasks = asyncio.TaskGroup()

    async def run(self) -> None:
        kube, network = self._machine.kube, self._machine.network
        async with self._tasks as tasks:
            if not self._machine.why_plain:
                api_port = urlsplit(kube.transport.credentials.server).port or 443
                await Discovery(network, api_port).start(kube, tasks)
            port = await start_server(self._state, network, self._find)
            registration = Registration(self._machine, port)
            await registration.renew()
            tasks.create_task(registration.keep_alive())
            await self._machine.storage.start(tasks)

            await start_informer(kube, POD, self._pod_changed, f"spec.nodeName={NODE_NAME}")
            for folder in self._machine.disk.iterdir():
                if folder.name not in self._workers:  # Its pod was deleted while the node was down.
                    shutil.rmtree(folder, ignore_errors=True)
            await serve_egress(network)  # Last, because its socket tells `up` that we are ready.

    def _pod_changed(self, change: Change) -> None:
        uid, pod = change.uid, change.obj
        if change.gone:
            if worker := self._workers.pop(uid, None):
                worker.forget()
        elif uid in self._workers:
            self._workers[uid].update(pod)
        else:
            self._workers[uid] = PodWorker(self._machine, pod)
            self._tasks.create_task(self._workers[uid].run())

    def _find(self, namespace: str, name: str) -> PodWorker | None:
        for worker in self._workers.values():
            metadata = worker.pod["metadata"]
            if (metadata["namespace"], metadata["name"]) == (namespace, name):
                return worker
        return None
