"""The embedded cluster's nodes, and the file of Node manifests that `up --nodes` reads."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path

from batchyard.local.capacity import parse_capacity
from shared.api.resources import Json
from shared.errors import Problem
from shared.yaml_files.reading import read_documents

MAX_NODES = 500
"""One process renews all their leases, one after the other."""
OWN_TAINTS = "node.kubernetes.io/"
"""The prefix of the taints that Kubernetes itself sets and lifts."""

_SUBDOMAIN = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*"
_WORD = r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_NAME = re.compile(rf"(?=.{{1,63}}$){_SUBDOMAIN}")
_KEY = re.compile(rf"((?=[^/]{{1,253}}/){_SUBDOMAIN}/)?{_WORD}")
_VALUE = re.compile(f"({_WORD})?")
_EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")
# Most of these are not read. They are accepted so that a real cluster's nodes can be copied.
_FIELDS = {
    "": "apiVersion kind metadata spec status",
    "metadata": "name labels annotations uid resourceVersion generation creationTimestamp"
    " generateName deletionTimestamp deletionGracePeriodSeconds finalizers ownerReferences"
    " managedFields selfLink",
    "spec": "taints unschedulable podCIDR podCIDRs providerID externalID configSource",
    "status": "capacity allocatable conditions addresses daemonEndpoints nodeInfo images phase"
    " volumesInUse volumesAttached config runtimeHandlers features declaredFeatures",
}


@dataclass(frozen=True)
class Node:
    name: str
    labels: dict[str, str] = field(default_factory=dict)
    capacity: dict[str, str] = field(default_factory=dict)
    taints: list[Json] = field(default_factory=list)
    unschedulable: bool = False


def read_nodes(path: Path) -> list[Node]:
    nodes: dict[str, Node] = {}
    for where, manifest in _manifests(path):
        try:
            node = _node(manifest)
        except Problem as problem:
            raise Problem(f"{where}: {problem}") from None
        if nodes.setdefault(node.name, node) is not node:
            raise Problem(f"{where}: there are two nodes named {node.name}: rename one")
        if len(nodes) > MAX_NODES:
            raise Problem(f"{path} has more than {MAX_NODES} nodes: leave some out")
    if not nodes:
        raise Problem(f"{path} has no Node in it: write a manifest for each node")
    return list(nodes.values())


def _manifests(path: Path) -> Iterator[tuple[str, object]]:
    for line, document in read_documents(path):
        match document:
            case {"kind": "List" | "NodeList", "items": list(items)}:
                yield from ((f"{path}:{line}: item {n}", item) for n, item in enumerate(items, 1))
            case _:
                yield f"{path}:{line}", document


def _node(manifest: object) -> Node:
    if not isinstance(manifest, dict) or manifest.get("kind", "Node") != "Node":
        raise Problem("this is not a Node: the file may hold only Nodes, or a List of them")
    _check_fields(manifest, "")
    metadata, spec, status = (_section(manifest, name) for name in ("metadata", "spec", "status"))
    if not _matches(_NAME, name := metadata.get("name")):
        raise Problem("metadata.name must be up to 63 lowercase letters, digits, `-` and `.`")
    labels = _mapping(metadata, "labels")
    for key, value in labels.items():
        _check_pair(f"the label {key} of {name}", key, value)
    amounts = _mapping(status, "capacity") | _mapping(status, "allocatable")
    settings = (f"{key}={value}" for key, value in amounts.items() if not _is_volume_limit(key))
    taints, unschedulable = spec.get("taints") or [], spec.get("unschedulable") or False
    if not isinstance(taints, list) or not isinstance(unschedulable, bool):
        raise Problem("spec.taints must be a list, and spec.unschedulable true or false")
    kept = [taint for taint in map(_taint, taints) if not taint["key"].startswith(OWN_TAINTS)]
    return Node(str(name), dict(labels), parse_capacity(settings), kept, unschedulable)


def _is_volume_limit(resource: str) -> bool:
    """Some clouds' nodes report one, and no pod can request it."""
    return resource.startswith("attachable-volumes-")


def _taint(taint: object) -> Json:
    if not isinstance(taint, dict) or taint.get("effect") not in _EFFECTS:
        raise Problem(f"a taint needs a key, and one of these effects: {', '.join(_EFFECTS)}")
    key, value = taint.get("key"), taint.get("value", "")
    _check_pair(f"the taint {key}", key, value)
    return {"key": key, "value": value, "effect": taint["effect"]}


def _check_pair(what: str, key: object, value: object) -> None:
    if not isinstance(value, str):
        raise Problem(f"the value of {what} must be text: put it in quotes")
    if not (_matches(_KEY, key) and _matches(_VALUE, value)):
        raise Problem(f"{what} is not valid: write it as in `example.com/rack: r1`")


def _section(manifest: Json, name: str) -> Json:
    section = _mapping(manifest, name)
    _check_fields(section, name)
    return section


def _check_fields(section: Json, name: str) -> None:
    known = _FIELDS[name].split()
    if unknown := sorted(section.keys() - known):
        close = get_close_matches(unknown[0], known, 1)
        fix = f"did you mean {close[0]}?" if close else "see `kubectl explain node`"
        raise Problem(f"a Node has no field {f'{name}.{unknown[0]}'.removeprefix('.')}: {fix}")


def _mapping(parent: Json, name: str) -> Json:
    if not isinstance(found := parent.get(name) or {}, dict):
        raise Problem(f"{name} must be a mapping of names to values")
    return found


def _matches(pattern: re.Pattern[str], text: object) -> bool:
    return isinstance(text, str) and pattern.fullmatch(text) is not None
