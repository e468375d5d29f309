"""The node's end of a shim."""

import asyncio
import json
import signal
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from batchyard.local.component import PYTHON_MODULE
from batchyard.local.node.shim import Launch

_NAMESPACES = ("net", "uts", "ipc", "pid_for_children", "mnt")


class StartError(Exception):
    """The command could not be run at all."""


class Process:
    def __init__(self, shim: asyncio.subprocess.Process, launch: Launch, folder: Path) -> None:
        assert shim.stdin
        assert shim.stdout
        self.launch = launch
        self.output = shim.stdout
        self._stdin = shim.stdin
        self._shim = shim
        self._folder = folder

    @classmethod
    async def start(cls, launch: Launch, folder: Path) -> Self:
        """`folder` is any folder of the pod's. The shim builds the container's root over it."""
        pipe = asyncio.subprocess.PIPE
        shim = await asyncio.create_subprocess_exec(
            *PYTHON_MODULE,
            "batchyard.local.node.shim",
            cwd=folder,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
        )
        assert shim.stderr
        process = cls(shim, launch, folder)
        try:
            process._stdin.write(json.dumps(launch).encode() + b"\n")
            if reason := await shim.stderr.read():
                raise StartError(reason.decode(errors="replace"))
        except BaseException:
            process.kill()
            raise
        return process

    async def exec(self, command: Sequence[str]) -> tuple[int, str]:
        """Runs a probe or a hook in this container. Returns its exit code and its last output."""
        namespaces = [f"/proc/{self._shim.pid}/ns/{kind}" for kind in _NAMESPACES]
        launch = self.launch._replace(
            command=command, namespaces=namespaces if self.launch.namespaces else (), mounts=()
        )
        process = await self.start(launch, self._folder)
        try:
            output = b""
            while chunk := await process.output.read(1 << 16):
                output = (output + chunk)[-500:]
            return await process.wait(), output.decode(errors="replace").strip()
        finally:
            process.kill()

    @property
    def is_running(self) -> bool:
        return self._shim.returncode is None

    async def wait(self) -> int:
        code = await self._shim.wait()
        return code if code >= 0 else 128 - code

    def terminate(self) -> None:
        if not self._stdin.is_closing():
            self._stdin.write(bytes([signal.SIGTERM]))

    def kill(self) -> None:
        self._stdin.close()
