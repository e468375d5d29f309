"""Builds the scheduler's snapshot from the API server, as the admission controller would see it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from shared.admission.config import CONFIG_RESOURCES, READ_ERRORS
from shared.admission.placement.nodes import trim_node, trim_pod
from shared.admission.pods_ready import with_readiness
from shared.admission.reported_settings import read_reported_settings
from shared.admission.snapshot import Snapshot
from shared.admission.workloads import (
    WorkloadInfo,
    entry_of,
    entry_of_unreadable,
    is_finished,
    trim_unserved,
    trim_workload,
)
from shared.api.kueue.cluster_queue import CLUSTER_QUEUE
from shared.api.kueue.local_queue import LOCAL_QUEUE
from shared.api.kueue.resource_flavor import RESOURCE_FLAVOR
from shared.api.kueue.workload import WORKLOAD
from shared.api.objects import full_name
from shared.api.resources import NAMESPACE, NODE, POD, Json, Resource
from shared.api.scope import Scope
from shared.errors import Problem
from shared.kube.client import Kube
from shared.kube.errors import ApiError, NotFound

RESOURCES = (*CONFIG_RESOURCES, WORKLOAD, NAMESPACE)
_NEEDED = {CLUSTER_QUEUE, LOCAL_QUEUE, RESOURCE_FLAVOR, WORKLOAD}


def list_if_allowed(
    kube: Kube, resource: Resource, namespace: str | None = None
) -> list[Json] | None:
    try:
        return kube.list(resource, namespace)
    except NotFound:
        raise Problem(
            f"the cluster does not serve {resource.name}: run `batchyard install`"
        ) from None
    except ApiError as error:
        if error.code != 403:
            raise
        return None


def list_cluster(kube: Kube) -> dict[Resource, list[Json]] | None:
    """None if the person may not read all that a snapshot needs."""
    answers = ((resource, list_if_allowed(kube, resource)) for resource in RESOURCES)
    listed = {resource: found for resource, found in answers if found is not None}
    return listed if listed.keys() >= _NEEDED else None


def take_snapshot(kube: Kube) -> Snapshot | None:
    return snapshot_of(kube, listed) if (listed := list_cluster(kube)) else None


def require_snapshot(kube: Kube, *, with_nodes: bool = True) -> Snapshot:
    return snapshot_of(kube, require_cluster(kube), with_nodes=with_nodes)


def require_cluster(kube: Kube) -> dict[Resource, list[Json]]:
    if (listed := list_cluster(kube)) is None:
        raise Problem(
            "you may not list the queues, flavors and Workloads of the whole cluster: ask for"
            f" that right, or try `kubectl get {CLUSTER_QUEUE.plural},localqueues`"
        )
    return listed


def snapshot_of(
    kube: Kube, listed: Mapping[Resource, Sequence[Json]], *, with_nodes: bool = True
) -> Snapshot:
    """Nodes cost a list of all pods, so a command that only shows quota does without them."""
    snapshot = Snapshot(read_reported_settings(listed[CLUSTER_QUEUE]))
    scope = Scope(namespaces=set(snapshot.settings.namespaces))
    for resource in snapshot.objects:
        for obj in listed.get(resource, ()):
            if scope.covers(obj["metadata"].get("namespace")):
                snapshot.put_object(resource, full_name(obj), obj)
    for obj in listed[WORKLOAD]:
        trim = trim_workload if scope.covers(obj["metadata"]["namespace"]) else trim_unserved
        if not is_finished(trimmed := trim(obj)):
            _put_workload(snapshot, trimmed)
    if with_nodes and snapshot.config.levels:
        list_nodes(kube, snapshot)
    if NAMESPACE not in listed:
        _get_namespaces(kube, snapshot)
    return snapshot


def _put_workload(snapshot: Snapshot, trimmed: Json) -> None:
    uid = trimmed["metadata"]["uid"]
    snapshot.workloads[uid] = trimmed
    try:
        workload = WorkloadInfo.read(trimmed)
        entry, its_class = entry_of(workload)
        entry = with_readiness(entry, workload, snapshot.settings)
    except READ_ERRORS:
        snapshot.put_entry(uid, entry_of_unreadable(trimmed, None))
        return
    snapshot.put_workload(entry, its_class)


def list_nodes(kube: Kube, snapshot: Snapshot) -> None:
    """For a person who may not list all nodes and pods, the inventory stays unlisted."""
    inventory = snapshot.inventory
    try:
        for resource, trim in ((NODE, trim_node), (POD, trim_pod)):
            for objects, _ in kube.pages(resource):
                for obj in objects:
                    with suppress(*READ_ERRORS):  # Admission leaves it out too, with an Event.
                        inventory.put(resource, full_name(obj), trim(obj))
            inventory.listed.add(resource)
    except ApiError as error:
        if error.code != 403:
            raise


def _get_namespaces(kube: Kube, snapshot: Snapshot) -> None:
    """For a person who may not list namespaces: gets those whose labels a selector will test."""
    names = {
        each.local_queue.partition("/")[0]
        for each in snapshot.classes.values()
        if (queue := snapshot.config.cluster_queue_of(each.local_queue)) and queue.selects_by_label
    }
    for name in names:
        snapshot.put_object(NAMESPACE, name, kube.get(NAMESPACE, None, name))
