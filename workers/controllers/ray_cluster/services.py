"""Builds the Services in front of a cluster's pods, and the patches that keep them up to date."""

import orjson

from shared.api.objects import pick
from shared.api.ray.access import head_ports
from shared.api.ray.cluster import (
    CLUSTER_LABEL,
    NODE_TYPE_LABEL,
    SUBMITTER_CONTAINER,
    RayClusterSpec,
)
from shared.api.resources import Json
from workers.controllers.ray_cluster.names import MADE_BY, pod_labels

LAST_APPLIED_ANNOTATION = "batchyard.io/last-applied"
_UNIQUE = ("clusterIP", "clusterIPs", "externalIPs", "loadBalancerIP", "healthCheckNodePort")


def head_service(metadata: Json, cluster: str, spec: RayClusterSpec) -> Json:
    """`metadata` gives its name, namespace, owner and any further labels."""
    head = spec.head_group_spec
    # A template cannot override these two, so they select the head whatever is edited.
    selector = {CLUSTER_LABEL: cluster, NODE_TYPE_LABEL: "head"}
    given = head.head_service or {}
    given_metadata, service = given.get("metadata") or {}, dict(given.get("spec") or {})

    ports = list(service.get("ports") or [])
    taken = {value for port in ports for value in (port.get("name"), port.get("port"))}
    ports += [
        {"name": name, "port": number, "appProtocol": "tcp"}
        for name, number in sorted(head_ports(spec).items())
        if not taken & {name, number}
    ]
    service |= {"selector": selector, "ports": ports}
    service["type"] = head.service_type or service.get("type") or "ClusterIP"
    if head.head_service is None and service["type"] == "ClusterIP":
        service |= {"clusterIP": "None", "publishNotReadyAddresses": True}
    if has_submitter(spec):  # The pod is no longer ready once that container has ended.
        service["publishNotReadyAddresses"] = True

    labels = pick(pod_labels(cluster, head), *selector, "ray.io/identifier", *MADE_BY)
    labels = (given_metadata.get("labels") or {}) | labels | metadata.get("labels", {})
    annotations = (given_metadata.get("annotations") or {}) | spec.head_service_annotations
    return _service(metadata | {"labels": labels, "annotations": annotations}, service)


def second_head_service(metadata: Json, cluster: str, spec: RayClusterSpec) -> Json:
    """Like the cluster's own, but without the addresses and node ports that only one can have."""
    head = spec.head_group_spec
    if head.head_service is not None:
        given = _without(head.head_service.get("spec") or {}, *_UNIQUE)
        given["ports"] = [_without(port, "nodePort") for port in given.get("ports") or []]
        if (head.head_service.get("spec") or {}).get("clusterIP") == "None":
            given["clusterIP"] = "None"
        head = head.model_copy(update={"head_service": head.head_service | {"spec": given}})
    return head_service(metadata, cluster, spec.model_copy(update={"head_group_spec": head}))


def workers_service(metadata: Json, cluster: str) -> Json:
    """Lets the hosts of a replica find each other."""
    labels = {CLUSTER_LABEL: cluster, "ray.io/headless-worker-svc": cluster}
    selector = {CLUSTER_LABEL: cluster, NODE_TYPE_LABEL: "worker"}
    spec = {"clusterIP": "None", "publishNotReadyAddresses": True, "selector": selector}
    return _service(metadata | {"labels": labels, "annotations": {}}, spec | {"type": "ClusterIP"})


def service_patch(live: Json, manifest: Json) -> Json:
    """A merge patch of what has changed in the manifest, which leaves others' edits alone.

    It is empty if nothing has. The selector is always put right.
    """
    text = manifest["metadata"]["annotations"][LAST_APPLIED_ANNOTATION]
    last_text = live["metadata"].get("annotations", {}).get(LAST_APPLIED_ANNOTATION, "")
    wanted, last = orjson.loads(text), _read_last_applied(last_text)
    if last is None:
        # KubeRay and batchyard 0.1 kept no record, and may have missed a change of serviceType.
        last = orjson.loads(text)
        if live["spec"]["type"] == "ClusterIP":
            last["spec"]["type"] = "ClusterIP"
    last["spec"]["selector"] = live["spec"].get("selector", {})
    patch = _difference(last, wanted)
    if text != last_text:
        annotations = patch.setdefault("metadata", {}).setdefault("annotations", {})
        annotations[LAST_APPLIED_ANNOTATION] = text
    return patch


def must_be_recreated(live: Json, manifest: Json, patch: Json) -> bool:
    """A Service's address cannot be changed, nor can it become or stop being headless."""
    if not patch.get("spec", {}).keys() & {"type", "clusterIP"}:
        return False
    address, wanted = live["spec"].get("clusterIP"), manifest["spec"].get("clusterIP")
    return bool(address != wanted if wanted else address == "None")


def has_submitter(spec: RayClusterSpec) -> bool:
    containers = spec.head_group_spec.template.spec["containers"]
    return any(container["name"] == SUBMITTER_CONTAINER for container in containers)


def _service(metadata: Json, spec: Json) -> Json:
    applied = {"metadata": pick(metadata, "labels", "annotations"), "spec": spec}
    text = orjson.dumps(applied, option=orjson.OPT_SORT_KEYS).decode()
    annotations = metadata["annotations"] | {LAST_APPLIED_ANNOTATION: text}
    return {"metadata": metadata | {"annotations": annotations}, "spec": spec}


def _read_last_applied(text: str) -> Json | None:
    try:
        applied: Json = orjson.loads(text)
        return applied if isinstance(applied["spec"], dict) else None
    except (ValueError, LookupError, TypeError):
        return None


def _difference(old: Json, new: Json) -> Json:
    patch: Json = dict.fromkeys(old.keys() - new.keys())
    for name, value in new.items():
        if value != old.get(name):
            are_mappings = isinstance(value, dict) and isinstance(old.get(name), dict)
            patch[name] = _difference(old[name], value) if are_mappings else value
    return patch


def _without(mapping: Json, *names: str) -> Json:
    return {name: value for name, value in mapping.items() if name not in names}
