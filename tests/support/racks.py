"""Nodes in racks on a real API server. No kubelet runs on them, and no scheduler binds pods."""

import time
from contextlib import suppress

from shared.api.kueue.topology import HOSTNAME_LABEL
from shared.api.resources import NODE
from shared.api.times import format_time
from shared.kube.errors import Conflict, NotFound
from tests.support.waiting import eventually

POOL = "cloud.provider.com/node-group"
BLOCK, RACK = "cloud.provider.com/topology-block", "cloud.provider.com/topology-rack"


def node(name, pool, cpu):
    """Its name is BLOCK-RACK-NUMBER."""
    block, rack, _ = name.split("-")
    labels = {POOL: pool, BLOCK: block, RACK: rack, HOSTNAME_LABEL: name}
    ready = {"type": "Ready", "status": "True", "lastHeartbeatTime": format_time(time.time())}
    amounts = {"cpu": str(cpu), "memory": "64Gi", "pods": "110"}
    status = {"capacity": amounts, "allocatable": amounts, "conditions": [ready]}
    return NODE.manifest({"name": name, "labels": labels}, spec={}, status=status)


def host_of(pod):
    return pod["spec"].get("nodeSelector", {}).get(HOSTNAME_LABEL)


def rack_of(host):
    return host.rpartition("-")[0]


class Racks:
    """The controller manager takes a node for lost after 50 s without a heartbeat, so a test that
    waits calls `beat`."""

    def __init__(self, kube, pool):
        self._kube, self._pool, self._nodes = kube, pool, {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.remove(*self._nodes)

    def add(self, *names, cpu):
        for name in names:
            self._nodes[name] = self._kube.create(NODE, node(name, self._pool, cpu))
        for name in names:
            eventually(lambda name=name: not self._kube.get(NODE, None, name)["spec"].get("taints"))

    def remove(self, *names):
        for name in names:
            self._kube.delete(NODE, self._nodes.pop(name))

    def beat(self):
        for name, obj in self._nodes.items():
            conditions = node(name, self._pool, 0)["status"]["conditions"]
            with suppress(Conflict, NotFound):
                self._kube.patch(NODE, obj, {"status": {"conditions": conditions}}, "status")
