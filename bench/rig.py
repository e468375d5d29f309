"""One control plane with batchyard on it, and the means to measure what a piece of work costs."""

import os
import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from batchyard.install import install
from batchyard.local.control_plane import ControlPlane
from shared.kube.client import Kube
from tests.support.deployment import Deployment
from tests.support.waiting import eventually

_REQUESTS = re.compile(r'^apiserver_request_total\{(?!.*verb="WATCH").*\} (\S+)$', re.MULTILINE)
_TICKS_PER_SECOND = os.sysconf("SC_CLK_TCK")


@contextmanager
def start_rig(folder, worker_flags, rounds):
    with ControlPlane(folder / "plane") as plane:
        kube = Kube.connect(str(plane.kubeconfig))
        install(kube)
        plane.start("kube-controller-manager")
        with Deployment(plane.kubeconfig, plane.redis_url, folder) as deployment:
            deployment.start("watch").wait_for("listed")
            deployment.start("worker", *worker_flags).wait_for("[queues]")
            deployment.start("beat")
            yield Rig(plane, kube, deployment, rounds)


@dataclass
class Rig:
    plane: ControlPlane
    kube: Kube
    deployment: Deployment
    rounds: int

    def in_parallel(self, call, items):
        with ThreadPoolExecutor(16) as pool:
            return list(pool.map(call, items))

    def requests(self):
        """All that the API server has answered, for any client, watches aside."""
        metrics = b"".join(self.kube.transport.stream("/metrics", {})).decode()
        return sum(map(float, _REQUESTS.findall(metrics)))

    def batchyard_cpu(self):
        """Redis included."""
        ours = [process.popen.pid for process in self.deployment.processes]
        return _cpu_seconds(ours) + self.component_cpu("redis")

    def component_cpu(self, name):
        return _cpu_seconds([self.plane.components[name].pid])

    def settle(self):
        """Waits until the last piece of work has stopped costing anything."""

        def busy_seconds():
            return self.batchyard_cpu() + self.component_cpu("kube-apiserver")

        def is_quiet():
            before = busy_seconds()
            time.sleep(1.2)
            return busy_seconds() - before < 0.25

        eventually(is_quiet, seconds=300)


def _cpu_seconds(roots):
    """Of these processes and their descendants."""
    parents, ticks = {}, {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            fields = path.read_text().rpartition(")")[2].split()
            pid = int(path.parent.name)
            parents[pid], ticks[pid] = int(fields[1]), int(fields[11]) + int(fields[12])

    def descends(pid):
        return pid in roots or (pid in parents and descends(parents[pid]))

    return sum(spent for pid, spent in ticks.items() if descends(pid)) / _TICKS_PER_SECOND
