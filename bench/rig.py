"""One control plane with batchyard on it, and the means to measure what a piece of work costs."""

import os
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import redis

from batchyard.install.apply import install
from batchyard.local.component import free_port
from batchyard.local.control_plane import ControlPlane
from shared.api.resources import POD
from shared.api.volcano.job import JOB
from shared.kube.client import Kube
from shared.store.ledgers import LedgerReader
from shared.store.scripts import Scripts
from tests.support.deployment import Deployment
from tests.support.jobs import job
from tests.support.namespace import Namespace
from tests.support.waiting import eventually
from workers.controllers.admission.ledger import UNSENT
from workers.controllers.admission.watches import KEY

_REQUESTS = re.compile(
    r'^apiserver_request_total\{(?!.*(?:verb="WATCH"|resource="leases")).*\} (\S+)$', re.MULTILINE
)
_MANAGER = "kube-controller-manager"
_TICKS_PER_SECOND = os.sysconf("SC_CLK_TCK")


@contextmanager
def start_rig(folder, worker_flags, rounds):
    with ControlPlane(folder / "plane") as plane:
        kube = Kube.connect(str(plane.kubeconfig))
        install(kube)
        plane.start(_MANAGER)
        with Deployment(plane.kubeconfig, plane.redis_url, folder) as deployment:
            rig = Rig(plane, kube, deployment, rounds, worker_flags)
            rig.deploy()
            yield rig


@dataclass
class Rig:
    plane: ControlPlane
    kube: Kube
    deployment: Deployment
    rounds: int
    worker_flags: list[str]

    def deploy(self, workers=1, flags=None, **environment):
        """Replaces batchyard's processes, and returns once they have run a job."""
        while self.deployment.processes:
            self.deployment.processes.pop().kill()
        self.redis.flushall()
        self.deployment.start("watch", **environment)
        for _ in range(workers):
            self.deployment.start("worker", *flags or self.worker_flags, **environment)
        self.deployment.start("beat", **environment)
        ns = Namespace(self.kube)
        self.in_parallel(lambda n: ns.create(JOB, job(name=f"warm-{n}")), range(16))
        ns.wait_for_pods(16)
        ns.clear(JOB, POD)
        self.settle()

    def twin(self):
        """A second rig, for a reference that must not share a cluster with its subject."""
        return start_rig(self.deployment.log_folder / "twin", self.worker_flags, self.rounds)

    @cached_property
    def redis(self):
        return redis.Redis.from_url(self.plane.redis_url, decode_responses=True)

    @contextmanager
    def far_away(self, milliseconds):
        """Moves Kubernetes' controllers, and yields a kubeconfig for batchyard to follow with."""
        port, theirs = free_port(), self.plane.state.run / f"{_MANAGER}.kubeconfig"
        ours, near = self.deployment.log_folder / "far.kubeconfig", theirs.read_text()
        addresses = (f"127.0.0.1:{self.plane.api_port}", f"127.0.0.1:{port}")
        command = [sys.executable, "-m", "bench.delay", port, self.plane.api_port, milliseconds]
        with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE) as relay:
            try:
                relay.stdout.readline()
                ours.write_text(self.plane.kubeconfig.read_text().replace(*addresses))
                self._restart_manager(theirs, near.replace(*addresses))
                yield str(ours)
                self._restart_manager(theirs, near)
                self.deploy()
            finally:
                relay.kill()

    def _restart_manager(self, kubeconfig, text):
        self.plane.stop(_MANAGER)
        kubeconfig.write_text(text)
        self.plane.start(_MANAGER)

    @contextmanager
    def paused(self):
        """So that batchyard neither competes for the cores nor reacts to a bare client's writes."""
        for process in self.deployment.processes:
            process.signal(signal.SIGSTOP)
        try:
            yield
        finally:
            for process in self.deployment.processes:
                process.signal(signal.SIGCONT)

    def largest_process_bytes(self):
        roots = [process.popen.pid for process in self.deployment.processes]
        return max(int(fields[21]) for fields in _family(roots)) * os.sysconf("SC_PAGE_SIZE")

    def peak_process_bytes(self):
        """The most that any of batchyard's processes has ever had."""
        pids = _descendants([process.popen.pid for process in self.deployment.processes])
        statuses = (Path(f"/proc/{pid}/status").read_text() for pid in pids)
        return 1024 * max(int(re.search(r"VmHWM:\s*(\d+)", text)[1]) for text in statuses)

    def in_parallel(self, call, items):
        with ThreadPoolExecutor(16) as pool:
            return list(pool.map(call, items))

    def requests(self):
        """All that the API server has answered for any client, watches and leases aside."""
        metrics = b"".join(self.kube.transport.stream("/metrics", {})).decode()
        return sum(map(float, _REQUESTS.findall(metrics)))

    def meter(self, cpu_seconds=None):
        """Returns a function that, given a number of jobs, says what each has cost from now on."""
        cpu_seconds = cpu_seconds or self.batchyard_cpu
        requests, cpu = self.requests(), cpu_seconds()
        return lambda jobs, unit="job": {
            f"CPU ms/{unit}": (cpu_seconds() - cpu) / jobs * 1000,
            f"requests/{unit}": (self.requests() - requests) / jobs,
        }

    def cpu_by_process(self):
        """A worker's first process takes the messages, and its children run the turns."""
        watch, *workers, _beat = (process.popen.pid for process in self.deployment.processes)
        consumers = sum(_own_cpu_seconds(_stat(pid)) for pid in workers)
        return {
            "watch": _cpu_seconds([watch]),
            "Celery": consumers,
            "turns": _cpu_seconds(workers) - consumers,
            "Redis": self.component_cpu("redis"),
            "manager": self.component_cpu(_MANAGER),
            "API server": self.api_server_cpu(),
            "benchmark": time.process_time(),
        }

    def cpu_since(self, before, scale=1):
        return {name: (now - before[name]) * scale for name, now in self.cpu_by_process().items()}

    def batchyard_cpu(self):
        """Redis included."""
        ours = [process.popen.pid for process in self.deployment.processes]
        return _cpu_seconds(ours) + self.component_cpu("redis")

    def api_server_cpu(self):
        """etcd included."""
        return self.component_cpu("kube-apiserver") + self.component_cpu("etcd")

    def component_cpu(self, name):
        return _cpu_seconds([self.plane.components[name].pid])

    def settle(self):
        """Waits until the last piece of work has stopped costing anything."""

        def busy_seconds():
            return self.batchyard_cpu() + self.component_cpu("kube-apiserver")

        def has_unsent_events():
            return LedgerReader(Scripts(self.redis), KEY).rows([UNSENT])

        def is_quiet():
            before = busy_seconds()
            time.sleep(1.2)
            return busy_seconds() - before < 0.25 and not has_unsent_events()

        eventually(is_quiet, seconds=300)


def _cpu_seconds(roots):
    return sum(map(_own_cpu_seconds, _family(roots)))


def _own_cpu_seconds(fields):
    return (int(fields[11]) + int(fields[12])) / _TICKS_PER_SECOND


def _stat(pid):
    """The fields of /proc/PID/stat after the name."""
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()


def _family(roots):
    """Of these processes and their descendants."""
    return list(_descendants(roots).values())


def _descendants(roots):
    stats = {}
    for path in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            stats[int(path.name)] = _stat(path.name)

    def descends(pid):
        return pid in roots or (pid in stats and descends(int(stats[pid][1])))

    return {pid: fields for pid, fields in stats.items() if descends(pid)}
