"""One process of the embedded cluster, which never outlives the process that started it."""

import os
import random
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from batchyard.local.state import StateFolder
from shared.errors import Problem

# With -P, a folder named `shared` or `workers` in the current directory is not imported.
PYTHON_MODULE = (sys.executable, "-P", "-m")

_START_SECONDS = 120
_MAX_LOG_BYTES = 10 << 20


@dataclass
class Component:
    name: str
    command: Sequence[str]
    state: StateFolder
    lock: int
    """The state folder's lock, which the guard holds until its last process is gone."""
    environment: Mapping[str, str] = field(default_factory=dict, repr=False)
    is_ready: Callable[[], bool] = lambda: True
    sockets: Sequence[str] = ()
    """Its sockets in `run`. They are removed before a start, since a stale one blocks a bind."""
    _guard: subprocess.Popen[bytes] | None = None

    @property
    def pid(self) -> int:
        """The id of the guard process, whose child the program is."""
        assert self._guard
        return self._guard.pid

    @property
    def exit_code(self) -> int | None:
        """None unless it has ended by itself."""
        guard = self._guard
        return guard.poll() if guard else None

    def start(self) -> None:
        self.stop()
        for name in self.sockets:
            (self.state.run / name).unlink(missing_ok=True)
        path = self.state.log(self.name)
        if path.exists() and path.stat().st_size > _MAX_LOG_BYTES:
            path.replace(path.with_suffix(".log.1"))
        # The guard must find its own module the way that this process did.
        imports = {name: os.environ[name] for name in ("HOME", "PYTHONPATH") if name in os.environ}
        with path.open("ab") as log:
            self._guard = subprocess.Popen(
                [*PYTHON_MODULE, "batchyard.local.guard", *self.command],
                cwd=self.state.run,
                env={**imports, **self.environment},
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                bufsize=0,
                pass_fds=[self.lock],
                start_new_session=True,  # Ctrl-C is for the owner, which stops things in order.
            )

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while not self.is_ready():
            if self.exit_code is not None and not self.is_ready():
                raise Problem(self.describe_exit())
            if time.monotonic() > deadline:
                log = self.state.log(self.name)
                raise Problem(f"{self.name} was not ready after {_START_SECONDS} s: see {log}")
            time.sleep(0.05)

    def describe_exit(self) -> str:
        log = self.state.log(self.name)
        last_line = log.read_bytes()[-500:].decode(errors="replace").strip().rpartition("\n")[2]
        return f"{self.name} exited with code {self.exit_code}, and {log} ends: {last_line!r}"

    def stop(self) -> None:
        """Kills it. Every component must survive that anyway, and it is quick."""
        guard, self._guard = self._guard, None
        if guard:
            guard.communicate(bytes([signal.SIGKILL]))


def free_port() -> int:
    """Picks below the ports of outgoing connections, which could take it during a restart."""
    for port in random.SystemRandom().sample(range(20000, 30000), 100):
        with socket.socket() as trial, suppress(OSError):
            trial.bind(("127.0.0.1", port))
            return port
    raise Problem("found no free port on 127.0.0.1 between 20000 and 30000")
