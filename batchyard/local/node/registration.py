"""The Node object, and the Lease that says it is alive."""

import asyncio
import platform
import time
from datetime import UTC, datetime

from batchyard.local.addresses import NODE, NODE_NAME, PLAIN_PROCESSES
from batchyard.local.node.machine import Machine
from shared.api.resources import LEASE, Json
from shared.api.times import format_time
from shared.errors import Problem
from shared.kube.errors import Conflict
from shared.logs import log

_RENEW_SECONDS = 10
_ARCHITECTURE = {"x86_64": "amd64", "aarch64": "arm64"}.get(platform.machine(), platform.machine())
_LABELS = {
    "kubernetes.io/hostname": NODE_NAME,
    "kubernetes.io/os": "linux",
    "kubernetes.io/arch": _ARCHITECTURE,
}


async def renew_node(machine: Machine, port: int, *, just_started: bool = False) -> None:
    """Returns once the node is registered and its lease is fresh."""
    while True:
        try:
            return await asyncio.to_thread(_renew, machine, port, just_started)
        except Conflict:
            continue  # Controllers hurry to annotate and taint a new node.
        except Problem as error:
            log.warning("cannot register the node", error=str(error))
            await asyncio.sleep(0.5)


async def keep_node_alive(machine: Machine, port: int) -> None:
    while True:
        await asyncio.sleep(_RENEW_SECONDS)
        await renew_node(machine, port)


def _renew(machine: Machine, port: int, just_started: bool) -> None:
    kube = machine.kube
    metadata = {"name": NODE_NAME, "labels": _LABELS}
    node = kube.get(NODE, None, NODE_NAME) or kube.create(NODE, {"metadata": metadata})
    conditions = {c["type"]: c["status"] for c in node["status"].get("conditions", [])}
    if just_started or conditions.get("Ready") != "True":
        kube.replace_status(NODE, node, _status(machine, port))
    lease = {
        "apiVersion": LEASE.api_version,
        "kind": LEASE.kind,
        "metadata": {"namespace": "kube-node-lease", "name": NODE_NAME},
        "spec": {
            "holderIdentity": NODE_NAME,
            "leaseDurationSeconds": 4 * _RENEW_SECONDS,
            "renewTime": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
        },
    }
    kube.apply(LEASE, lease)


def _status(machine: Machine, port: int) -> Json:
    now = format_time(time.time())
    ready = {
        "type": "Ready",
        "status": "True",
        "reason": PLAIN_PROCESSES if machine.why_plain else "KubeletReady",
        "message": machine.why_plain or "commands run on the host, and images are ignored",
        "lastHeartbeatTime": now,
        "lastTransitionTime": now,
    }
    return {
        "capacity": machine.capacity,
        "allocatable": machine.capacity,
        "conditions": [ready],
        "addresses": [{"type": "InternalIP", "address": machine.network.node_address}],
        "daemonEndpoints": {"kubeletEndpoint": {"Port": port}},
        "nodeInfo": {
            "architecture": _ARCHITECTURE,
            "operatingSystem": "linux",
            "kernelVersion": platform.release(),
            "kubeletVersion": machine.kube.transport.request("GET", "/version")["gitVersion"],
            "containerRuntimeVersion": "batchyard://host-processes",
        },
    }
