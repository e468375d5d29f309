"""Builds the Services in front of a cluster's pods."""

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


def head_service(metadata: Json, cluster: str, spec: RayClusterSpec) -> Json:
    """`metadata` gives its name, namespace, owner and any further labels."""
    head = spec.head_group_spec
    selected = (CLUSTER_LABEL, NODE_TYPE_LABEL, "ray.io/identifier", *MADE_BY)
    selector = pick(pod_labels(cluster, head), *selected)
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

    labels = (given_metadata.get("labels") or {}) | selector | metadata.get("labels", {})
    annotations = (given_metadata.get("annotations") or {}) | spec.head_service_annotations
    return {"metadata": metadata | {"labels": labels, "annotations": annotations}, "spec": service}


def workers_service(metadata: Json, cluster: str) -> Json:
    """Lets the hosts of a replica find each other."""
    labels = {CLUSTER_LABEL: cluster, "ray.io/headless-worker-svc": cluster}
    return {
        "metadata": metadata | {"labels": labels},
        "spec": {
            "clusterIP": "None",
            "publishNotReadyAddresses": True,
            "selector": {CLUSTER_LABEL: cluster, NODE_TYPE_LABEL: "worker"},
        },
    }


def has_submitter(spec: RayClusterSpec) -> bool:
    containers = spec.head_group_spec.template.spec["containers"]
    return any(container["name"] == SUBMITTER_CONTAINER for container in containers)
