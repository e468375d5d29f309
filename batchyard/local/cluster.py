"""The whole embedded cluster: the control plane, the nodes, batchyard and Flower."""

import json
import os
import secrets
import socket
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict, replace
from pathlib import Path

from batchyard.local.addresses import EGRESS_SOCKET, NODE, NODE_NAME, PLAIN_PROCESSES
from batchyard.local.capacity import machine_capacity
from batchyard.local.component import PYTHON_MODULE, Component, free_port
from batchyard.local.control_plane import ControlPlane
from batchyard.local.nodes import Node
from batchyard.local.state import write_private
from shared.errors import Problem

FLOWER_USER = "admin"

_FILE_VARIABLES = ("BATCHYARD_JOB_KINDS", "BATCHYARD_KUEUE_CONFIG")
_SERVICES = {
    "watch": ["batchyard", "watch"],
    "worker": ["celery", "-A", "workers", "worker"],
    "beat": ["celery", "-A", "beat", "beat"],
}
_RESTART_SECONDS = 5


class Cluster(ControlPlane):
    """Entering starts everything and waits until pods can run. Leaving stops every process.

    `report` gets a line at each step of the start, and whenever a component has to be restarted.
    """

    def __init__(
        self,
        state_dir: Path,
        *,
        capacity: Mapping[str, str] | None = None,
        nodes: Sequence[Node] = (),
        report: Callable[[str], None] = lambda _: None,
    ) -> None:
        super().__init__(state_dir, report=report)
        self.flower_password_file = self.state.run / "flower-password"
        self._capacity, self._nodes = capacity or {}, nodes

    def _start_all(self, stack: ExitStack) -> None:
        super()._start_all(stack)
        node = node_component(self, self._capacity, self._nodes)
        services = [*map(self._service, _SERVICES, _SERVICES.values()), self._flower()]
        for component in (node, *services):
            self.components[component.name] = component
            stack.callback(component.stop)

        given = self.components["watch"].environment.items()
        settings = {name: text for name, text in given if name.startswith("BATCHYARD_")}
        write_private(self.state.settings, json.dumps(settings))

        self._report("Installing batchyard's CRDs")
        node.start()
        self._install(stack)
        self._report("Starting the node, the workers and Flower")
        for component in services:
            component.start()
        self.start_controllers()
        for component in (node, *services):
            component.wait_until_ready()
        self.why_plain = why_plain(self)
        self._keep_running(stack)

    def _service(self, name: str, arguments: list[str]) -> Component:
        # Celery and Flower let these override everything, and they are meant for another app.
        foreign = ("CELERY_", "FLOWER_")
        environment = {key: text for key, text in os.environ.items() if not key.startswith(foreign)}
        environment |= {"KUBECONFIG": str(self.kubeconfig), "BATCHYARD_REDIS_URL": self.redis_url}
        environment["TMPDIR"] = str(self.state.run)  # A killed worker leaves its files behind.
        for variable in filter(environment.get, _FILE_VARIABLES):  # It runs in another folder.
            environment[variable] = str(Path(environment[variable]).absolute())
        command = [*PYTHON_MODULE, *arguments]
        return Component(name, command, self.state, self.lock, environment)

    def _flower(self) -> Component:
        port, password = free_port(), secrets.token_urlsafe(18)
        write_private(self.flower_password_file, f"{password}\n")
        self.flower_url = f"http://127.0.0.1:{port}"
        flower = self._service("flower", ["celery", "-A", "workers", "flower"])
        access = {"FLOWER_PORT": str(port), "FLOWER_BASIC_AUTH": f"{FLOWER_USER}:{password}"}
        flower.environment = {**flower.environment, **access}
        flower.is_ready = lambda: _listens(port)
        return flower

    def _install(self, stack: ExitStack) -> None:
        install = self._service("install", ["batchyard", "install"])
        install.is_ready = lambda: install.exit_code == 0
        stack.callback(install.stop)
        install.start()
        install.wait_until_ready()

    def _keep_running(self, stack: ExitStack) -> None:
        """Restarts a component that exits, as Kubernetes would, but not in a tight loop."""
        stopping = threading.Event()

        def restart_exited() -> None:
            restarted: dict[str, float] = {}
            while not stopping.wait(0.2):
                for name, component in self.components.items():
                    is_due = time.monotonic() >= restarted.get(name, 0) + _RESTART_SECONDS
                    if is_due and component.exit_code is not None:
                        self._report(f"Restarting: {component.describe_exit()}")
                        restarted[name] = time.monotonic()
                        component.start()

        thread = threading.Thread(target=restart_exited, daemon=True)
        thread.start()
        stack.callback(thread.join)
        stack.callback(stopping.set)


def node_component(
    plane: ControlPlane, capacity: Mapping[str, str], nodes: Sequence[Node] = ()
) -> Component:
    """It is ready once the controller manager has lifted every node's not-ready taint."""
    state = plane.state
    usual = {**machine_capacity(state.path), **capacity}
    nodes = [replace(node, capacity=usual | node.capacity) for node in nodes or [Node(NODE_NAME)]]

    def is_ready() -> bool:
        try:
            registered = plane.kube.list(NODE) if (state.run / EGRESS_SOCKET).exists() else []
        except Problem:
            return False
        unready = {"node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"}
        return {node.name for node in nodes} <= {
            obj["metadata"]["name"]
            for obj in registered
            if unready.isdisjoint(taint["key"] for taint in obj["spec"].get("taints", []))
        }

    write_private(state.nodes, json.dumps(list(map(asdict, nodes))))
    command = [*PYTHON_MODULE, "batchyard.local.node", str(state.path)]
    environment = {"PATH": os.environ.get("PATH", os.defpath)}
    return Component("node", command, state, plane.lock, environment, is_ready, [EGRESS_SOCKET])


def why_plain(plane: ControlPlane) -> str | None:
    """Why the node gives pods no namespaces, if it gives none."""
    for node in plane.kube.list(NODE):
        for condition in node["status"].get("conditions", []):
            if condition.get("reason") == PLAIN_PROCESSES:
                return str(condition["message"])
    return None


def _listens(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0
