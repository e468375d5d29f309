"""Nodes and pods, cut down to the few numbers that placement reads."""

from functools import lru_cache
from sys import intern
from typing import NamedTuple, Self

import orjson

from shared.admission.placement.amounts import Amounts
from shared.admission.pods import Pod
from shared.admission.requests import pod_requests
from shared.api.kueue.resource_flavor import Taint
from shared.api.kueue.topology import HOSTNAME_LABEL
from shared.api.kueue.topology_annotations import WORKLOAD_ANNOTATION
from shared.api.objects import is_being_deleted, pick
from shared.api.quantities import parse_amount, parse_quantity
from shared.api.resources import Json

CORDONED, NOT_READY = "is cordoned", "is not ready"
_TROUBLE_OF_TAINT = {
    "node.kubernetes.io/unschedulable": CORDONED,
    "node.kubernetes.io/not-ready": NOT_READY,
    "node.kubernetes.io/unreachable": NOT_READY,
}


class NodeInfo(NamedTuple):
    name: str
    labels: dict[str, str]
    taints: tuple[Taint, ...]
    allocatable: Amounts
    trouble: str
    """Why it takes no pods for now, worded to follow its name. Empty if it does."""

    @property
    def host(self) -> str:
        """Assignments and node selectors know a node by this label, and not by its name."""
        return self.labels.get(HOSTNAME_LABEL, "")

    @classmethod
    def read(cls, name: str, trimmed: Json) -> Self:
        # Thousands of nodes have the same labels, so their texts are shared.
        labels = {intern(key): intern(value) for key, value in trimmed["labels"].items()}
        taints = tuple(_taint(*each) for each in trimmed["taints"])
        allocatable = _shared(tuple(trimmed["allocatable"].items()))
        return cls(name, labels, taints, allocatable, trimmed["trouble"])


class PodInfo(NamedTuple):
    """A pod that is bound to a node, and has not ended."""

    node: str
    requests: Amounts
    workload: str
    """As `namespace/name`. Empty for other people's pods."""
    terminating: bool

    @classmethod
    def read(cls, trimmed: Json) -> Self:
        requests = _shared(tuple(trimmed["requests"].items()))
        workload = intern(trimmed.get("workload", ""))
        return cls(intern(trimmed["node"]), requests, workload, "terminating" in trimmed)


def trim_node(obj: Json) -> Json:
    """Heartbeats change none of it, so they send no mail."""
    spec, status = obj.get("spec", {}), obj.get("status", {})
    taints = [each for each in spec.get("taints") or () if each["effect"] != "PreferNoSchedule"]
    troubles = {_TROUBLE_OF_TAINT.get(each["key"], "") for each in taints}
    if spec.get("unschedulable"):
        troubles.add(CORDONED)
    if ("Ready", "True") not in ((c["type"], c["status"]) for c in status.get("conditions") or ()):
        troubles.add(NOT_READY)
    quantities = status.get("allocatable", {})
    amounts = {name: parse_amount(name, quantity) for name, quantity in quantities.items()}
    return {
        "metadata": pick(obj["metadata"], "name", "uid"),
        "labels": obj["metadata"].get("labels", {}),
        "taints": [
            [each["key"], each.get("value", ""), each["effect"]]
            for each in taints
            if each["key"] not in _TROUBLE_OF_TAINT
        ],
        "allocatable": {name: amount for name, amount in amounts.items() if amount},
        "trouble": next((each for each in (NOT_READY, CORDONED) if each in troubles), ""),
    }


def trim_pod(obj: Json) -> Json:
    """Of a pod that takes no room, only the name is kept."""
    metadata, spec, status = obj["metadata"], obj.get("spec", {}), obj.get("status", {})
    trimmed: Json = {"metadata": pick(metadata, "name", "namespace", "uid")}
    if not spec.get("nodeName") or status.get("phase") in ("Succeeded", "Failed"):
        return trimmed
    trimmed |= {"node": spec["nodeName"], "requests": _requests(_sizes(spec, status))}
    if workload := metadata.get("annotations", {}).get(WORKLOAD_ANNOTATION):
        trimmed["workload"] = f"{metadata['namespace']}/{workload[:253]}"
    if is_being_deleted(obj):
        trimmed["terminating"] = True
    return trimmed


def takes_room(trimmed: Json) -> bool:
    return "node" in trimmed


def _sizes(spec: Json, status: Json) -> bytes:
    """As a key, since most pods are like many others."""
    statuses = (*status.get("containerStatuses", ()), *status.get("initContainerStatuses", ()))
    actual = {each.get("name"): each.get("resources") or {} for each in statuses}

    def size(container: Json) -> Json:
        resources = container.get("resources") or {}
        requests = resources.get("limits", {}) | resources.get("requests", {})
        # While a pod is being made smaller, it still has what it had.
        for name, held in actual.get(container.get("name"), {}).get("requests", {}).items():
            if held != requests.get(name):
                requests[name] = max(held, requests.get(name, 0), key=parse_quantity)
        return {"resources": {"requests": requests}} | pick(container, "restartPolicy")

    containers = {
        kind: [*map(size, spec.get(kind, ()))] for kind in ("containers", "initContainers")
    }
    return orjson.dumps(containers | pick(spec, "resources", "overhead"))


@lru_cache(maxsize=4096)
def _requests(sizes: bytes) -> Amounts:
    return with_one_pod(pod_requests(Pod.read(orjson.loads(sizes)), (), {}))


def with_one_pod(requests: Amounts) -> Amounts:
    """A node also limits the number of its pods."""
    return {name: amount for name, amount in sorted(requests.items()) if amount} | {"pods": 1}


@lru_cache(maxsize=4096)
def _shared(amounts: tuple[tuple[str, int], ...]) -> Amounts:
    return dict(amounts)


@lru_cache(maxsize=256)
def _taint(key: str, value: str, effect: str) -> Taint:
    return Taint.read({"key": key, "value": value, "effect": effect})
