"""Containers' commands as processes on this machine, with no variable but their own."""

import sys
from collections import defaultdict
from pathlib import Path

from batchyard.local.component import free_port
from tests.support.deployment import Process


class Containers:
    """Leaving it kills them."""

    def __init__(self, plane, folder):
        self._valkey = plane.kubectl.parent
        self._folder = folder
        self.ports = defaultdict(free_port)
        """What stands for a port on loopback, by the container's name and the port's number."""
        self.processes = {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes.values():
            process.kill()

    def start(self, name, command, environment, *, redis_host="redis"):
        def port(number, of=name):
            return str(self.ports[of, int(number)])

        local = {
            variable: port(value) if variable.endswith("_PORT") else value
            for variable, value in environment.items()
        }
        if url := local.get("BATCHYARD_REDIS_URL"):
            assert f"@{redis_host}:6379/" in url
            address = f"127.0.0.1:{port(6379, of='redis')}"
            local["BATCHYARD_REDIS_URL"] = url.replace(f"{redis_host}:6379", address)
        if "FLOWER_ADDRESS" in local:
            local["FLOWER_ADDRESS"] = "127.0.0.1"
        if command[0] == "valkey-server":
            command = [*command, "--bind", "127.0.0.1", "--port", port(6379)]
        local |= {"TMPDIR": str(self._folder), "PYTHONUNBUFFERED": "1"}
        self.processes[name] = Process(self.locate(command), local, self._folder / f"{name}.log")
        return self.processes[name]

    def run(self, name, command, environment):
        process = self.start(name, command, environment)
        assert process.popen.wait() == 0, process.log
        return process.log

    def locate(self, command):
        folder = self._valkey if command[0].startswith("valkey") else Path(sys.executable).parent
        return [folder / command[0], *command[1:]]
