"""batchyard's public commands as real processes."""

import json
import os
import subprocess
import sys
from collections import defaultdict
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from tests.support.waiting import eventually

_BIN = Path(sys.executable).parent

COMMANDS = {
    "watch": ["batchyard", "watch"],
    "worker": ["celery", "-A", "workers", "worker"],
    "beat": ["celery", "-A", "beat", "beat"],
    "flower": ["celery", "-A", "workers", "flower"],
}


class Process:
    def __init__(self, command, environment, log_path):
        self.log_path = log_path
        self._parsed_bytes, self._records = 0, defaultdict(list)
        with log_path.open("ab") as log:
            self.popen = subprocess.Popen(
                [_BIN / command[0], *command[1:]],
                env=environment,
                cwd=log_path.parent,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    @property
    def log(self):
        return self.log_path.read_text()

    @property
    def missing_rights(self):
        """The log's refusals, but for one that no role prevents: for up to 30 s after a CRD
        arrives, the API server cannot check an owner reference to its kind."""
        refusals = (line for line in self.log.splitlines() if "forbidden" in line)
        return [line for line in refusals if "cannot find RESTMapping" not in line]

    def records(self, event):
        """The structured log lines of one kind."""
        with self.log_path.open("rb") as log:
            log.seek(self._parsed_bytes)
            for line in takewhile(lambda line: line.endswith(b"\n"), log):
                self._parsed_bytes += len(line)
                if line.startswith(b"{"):
                    record = json.loads(line)
                    self._records[record["event"]].append(record)
        return list(self._records[event])

    def wait_for(self, text):
        def logged():
            assert text in self.log, self.log
            return True

        eventually(logged)
        return self

    def signal(self, number):
        """Reaches a worker's children too."""
        with suppress(ProcessLookupError):
            os.killpg(self.popen.pid, number)

    def signal_children(self, number):
        pid = self.popen.pid
        for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            os.kill(int(child), number)

    def kill(self):
        if self.popen.returncode is None:
            self.signal(9)
            self.popen.wait()


class Deployment:
    """Leaving it kills every process that it started.

    `kubeconfig` is one for all processes, or a dictionary with one for each role that needs any.
    """

    def __init__(self, kubeconfig, redis_url, log_folder, **settings):
        self._kubeconfigs = kubeconfig if isinstance(kubeconfig, dict) else {}
        self.environment = os.environ | {
            "KUBECONFIG": os.devnull if self._kubeconfigs else str(kubeconfig),
            "BATCHYARD_REDIS_URL": redis_url,
            "PYTHONUNBUFFERED": "1",
            "TMPDIR": str(log_folder),
            **settings,
        }
        self.log_folder = log_folder
        self.processes = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes:
            process.kill()

    def start(self, role, *flags, **settings):
        log_path = self.log_folder / f"{role}-{len(self.processes)}.log"
        if role in self._kubeconfigs:
            settings.setdefault("KUBECONFIG", str(self._kubeconfigs[role]))
        process = Process([*COMMANDS[role], *flags], self.environment | settings, log_path)
        self.processes.append(process)
        return process

    def records(self, event):
        return [record for process in self.processes for record in process.records(event)]
