"""The Node objects, and the Leases that say they are alive."""

import asyncio
import json
import platform
import time
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import partial
from typing import TypeVar

from batchyard.local.addresses import NODE, NODE_NAME, PLAIN_PROCESSES
from batchyard.local.node.machine import Machine
from batchyard.local.nodes import OWN_TAINTS, Node
from shared.api.resources import LEASE, POD, Json
from shared.api.times import format_time
from shared.errors import Problem
from shared.kube.client import Kube
from shared.kube.errors import Conflict
from shared.logs import log

_RENEW_SECONDS = 10
_ARCHITECTURE = {"x86_64": "amd64", "aarch64": "arm64"}.get(platform.machine(), platform.machine())
_RUNTIME = "batchyard://host-processes"
_DECLARED = "batchyard.io/declared"
"""How the node was last described. While that stays the same, edits with kubectl are kept."""

Returned = TypeVar("Returned")


async def register_nodes(machine: Machine, port: int, nodes: Sequence[Node]) -> list[Node]:
    """Returns the nodes that run: these, and those of an earlier start that still have pods."""
    running = [*nodes, *await _insisting(partial(_retire_others, machine.kube, nodes))]
    for node in running:
        await _insisting(partial(_renew, machine, port, node, just_started=True))
    return running


async def keep_nodes_alive(machine: Machine, port: int, nodes: Sequence[Node]) -> None:
    while True:
        await asyncio.sleep(_RENEW_SECONDS)
        for node in nodes:
            await _insisting(partial(_renew, machine, port, node, just_started=False))


async def _insisting(requests: Callable[[], Returned]) -> Returned:
    while True:
        try:
            return await asyncio.to_thread(requests)
        except Conflict:
            continue  # Controllers hurry to annotate and taint a new node.
        except Problem as error:
            log.warning("cannot register a node", error=str(error))
            await asyncio.sleep(0.5)


def _retire_others(kube: Kube, nodes: Sequence[Node]) -> list[Node]:
    """Kubernetes deletes a node's pods with it, and so their logs. Such a node is only cordoned."""
    names, kept = {node.name for node in nodes}, []
    for obj in kube.list(NODE):
        name, status = obj["metadata"]["name"], obj["status"]
        if name in names or status["nodeInfo"]["containerRuntimeVersion"] != _RUNTIME:
            continue
        if kube.list(POD, fields=f"spec.nodeName={name}"):
            kept.append(Node(name, capacity=status["capacity"], unschedulable=True))
        else:
            kube.delete(NODE, obj)
    return kept


def _renew(machine: Machine, port: int, node: Node, *, just_started: bool) -> None:
    kube = machine.kube
    if (obj := kube.get(NODE, None, node.name)) is None:
        # One of a file's nodes stays deleted, so that the loss of a node can be tried.
        if not just_started and node.name != NODE_NAME:
            return
        obj = kube.create(NODE, _described(node))
    elif just_started and _is_described_anew(obj, node):
        obj = kube.patch(NODE, obj, _redescribed(obj, node))
    conditions = {c["type"]: c["status"] for c in obj["status"].get("conditions", [])}
    if just_started or conditions.get("Ready") != "True":
        kube.replace_status(NODE, obj, _status(machine, port, node))
    lease = {
        "apiVersion": LEASE.api_version,
        "kind": LEASE.kind,
        "metadata": {"namespace": "kube-node-lease", "name": node.name},
        "spec": {
            "holderIdentity": node.name,
            "leaseDurationSeconds": 4 * _RENEW_SECONDS,
            "renewTime": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
        },
    }
    kube.apply(LEASE, lease)


def _described(node: Node) -> Json:
    labels = {
        "kubernetes.io/hostname": node.name,
        "kubernetes.io/os": "linux",
        "kubernetes.io/arch": _ARCHITECTURE,
    }
    annotations = {_DECLARED: _declaration(node)}
    return {
        "metadata": {"name": node.name, "labels": labels | node.labels, "annotations": annotations},
        "spec": {"taints": node.taints, "unschedulable": node.unschedulable},
    }


def _declaration(node: Node) -> str:
    return json.dumps([node.labels, node.taints, node.unschedulable], sort_keys=True)


def _is_described_anew(obj: Json, node: Node) -> bool:
    annotations = obj["metadata"].get("annotations", {})
    return bool(annotations.get(_DECLARED, _declaration(Node(node.name))) != _declaration(node))


def _redescribed(obj: Json, node: Node) -> Json:
    patch, metadata = _described(node), obj["metadata"]
    labels = dict.fromkeys(metadata.get("labels", {})) | patch["metadata"]["labels"]
    patch["metadata"] |= {"labels": labels, "resourceVersion": metadata["resourceVersion"]}
    own = [taint for taint in obj["spec"].get("taints", ()) if taint["key"].startswith(OWN_TAINTS)]
    patch["spec"]["taints"] = [*node.taints, *own]
    return patch


def _status(machine: Machine, port: int, node: Node) -> Json:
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
        "capacity": node.capacity,
        "allocatable": node.capacity,
        "conditions": [ready],
        "addresses": [{"type": "InternalIP", "address": machine.network.node_address}],
        "daemonEndpoints": {"kubeletEndpoint": {"Port": port}},
        "nodeInfo": {
            "architecture": _ARCHITECTURE,
            "operatingSystem": "linux",
            "kernelVersion": platform.release(),
            "kubeletVersion": machine.kube.transport.request("GET", "/version")["gitVersion"],
            "containerRuntimeVersion": _RUNTIME,
        },
    }
