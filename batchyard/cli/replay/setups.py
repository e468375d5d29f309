"""The queues that a trace is replayed against: one that `--capacity` sizes, or a file's."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from batchyard.client.manifests.reading import Manifest, read_manifests
from batchyard.client.manifests.unknown_fields import unknown_in_our_spec
from batchyard.client.text import warn
from shared.admission.config import CONFIG_RESOURCES, AdmissionSettings
from shared.admission.snapshot import Snapshot
from shared.api.kueue.admission_check import ADMISSION_CHECK
from shared.api.kueue.backfill import BACKFILL_ANNOTATION
from shared.api.kueue.cluster_queue import CLUSTER_QUEUE
from shared.api.kueue.common import IN_USE_FINALIZER
from shared.api.kueue.local_queue import LOCAL_QUEUE
from shared.api.kueue.priority_class import WORKLOAD_PRIORITY_CLASS
from shared.api.kueue.resource_flavor import RESOURCE_FLAVOR
from shared.api.objects import full_name
from shared.api.resources import NAMESPACE, Json, Resource
from shared.errors import Problem

_RESOURCES = {(each.group, each.kind): each for each in (*CONFIG_RESOURCES, NAMESPACE)}
_ACTIVE = {"conditions": [{"type": "Active", "status": "True"}]}


@dataclass(frozen=True)
class Setup:
    title: str
    objects: Sequence[tuple[Resource, Json]]
    policy: str | None = None
    """It replaces that of every ClusterQueue."""

    def with_policy(self, policy: str, title: str) -> Self:
        return replace(self, policy=policy, title=title)

    def snapshot(self, settings: AdmissionSettings) -> Snapshot:
        """Without Workloads. A ClusterQueue that no LocalQueue leads to gets one of its name."""
        snapshot = Snapshot(settings)
        for resource, obj in self.objects:
            if resource == CLUSTER_QUEUE:
                obj = _as_served(obj, self.policy)
            snapshot.put_object(resource, full_name(obj), obj)
        for queue in [each for each in snapshot.config.queues.values() if not each.local_queues]:
            metadata = {"name": queue.name, "namespace": "default"}
            obj = {"metadata": metadata, "spec": {"clusterQueue": queue.name}}
            if full_name(obj) not in snapshot.objects[LOCAL_QUEUE]:
                snapshot.put_object(LOCAL_QUEUE, full_name(obj), obj)
        for namespace in {name.partition("/")[0] for name in snapshot.objects[LOCAL_QUEUE]}:
            given = snapshot.objects[NAMESPACE].get(namespace, {}).get("metadata", {})
            labels = (given.get("labels") or {}) | {"kubernetes.io/metadata.name": namespace}
            snapshot.put_object(NAMESPACE, namespace, {"metadata": given | {"labels": labels}})
        _check(self.title, snapshot)
        return snapshot


def one_queue(resource: str, capacity: str) -> Setup:
    flavor = {"name": "default", "resources": [{"name": resource, "nominalQuota": capacity}]}
    group = {"coveredResources": [resource], "flavors": [flavor]}
    spec = {"namespaceSelector": {}, "resourceGroups": [group]}
    metadata = {"metadata": {"name": "default"}}
    return Setup("", [(RESOURCE_FLAVOR, metadata), (CLUSTER_QUEUE, metadata | {"spec": spec})])


def read_queues(path: str) -> Setup:
    objects = list(_objects(read_manifests([path])))
    if not any(resource == CLUSTER_QUEUE for resource, _ in objects):
        raise Problem(f"there is no ClusterQueue in {path}: give the queues' manifests")
    return Setup(path, objects)


def _objects(manifests: Iterable[Manifest]) -> Iterator[tuple[Resource, Json]]:
    for manifest in manifests:
        obj, kind = manifest.obj, manifest.obj["kind"]
        if (resource := _RESOURCES.get((obj["apiVersion"].rpartition("/")[0], kind))) is None:
            warn(f"{manifest.place}: this {kind} has no part in a replay")
            continue
        for line, message in unknown_in_our_spec(resource, obj):
            raise Problem(f"{manifest.place_of(line)}: {message}")
        try:
            yield resource, _as_stored(resource, obj, manifest.place)
        except Problem as problem:
            raise Problem(f"{manifest.place}: {problem}") from None


def _as_stored(resource: Resource, obj: Json, place: str) -> Json:
    """What an API server would have checked, and what a cluster would have supplied."""
    given, spec = obj["metadata"], obj.get("spec") or {}
    marks = {field: given.get(field) or {} for field in ("labels", "annotations")}
    if not given.get("name") or not isinstance(spec, dict):
        raise Problem("it needs a metadata.name, and a spec that is an object")
    if not all(map(_is_all_text, marks.values())):
        raise Problem("the values of labels and annotations must be text: put them in quotes")
    if resource == WORKLOAD_PRIORITY_CLASS and not isinstance(obj.get("value"), int):
        raise Problem("its value must be a whole number")
    if resource == LOCAL_QUEUE and not _is_all_text({"": spec.get("clusterQueue")}):
        raise Problem("spec.clusterQueue must be the name of a ClusterQueue")
    if resource == RESOURCE_FLAVOR and spec.get("topologyName"):
        warn(f"{place}: a replay has no nodes, so only this flavor's quota counts")
        spec = {name: value for name, value in spec.items() if name != "topologyName"}
    metadata = {"name": given["name"]} | marks
    if resource.namespaced:
        metadata["namespace"] = given.get("namespace") or "default"
    status = _ACTIVE if resource == ADMISSION_CHECK else {}
    return obj | {"metadata": metadata, "spec": spec, "status": status}


def _is_all_text(values: object) -> bool:
    return isinstance(values, Mapping) and all(isinstance(each, str) for each in values.values())


def _as_served(queue: Json, policy: str | None) -> Json:
    metadata, spec = queue["metadata"] | {"finalizers": [IN_USE_FINALIZER]}, queue["spec"]
    if policy:
        backfill = {BACKFILL_ANNOTATION: str(policy == "backfill").lower()}
        metadata["annotations"] = metadata.get("annotations", {}) | backfill
        spec = spec | {"queueingStrategy": "StrictFIFO" if policy == "strict" else "BestEffortFIFO"}
    return queue | {"metadata": metadata, "spec": spec}


def _check(title: str, snapshot: Snapshot) -> None:
    for resource, obj, error in snapshot.config.unreadable:
        raise Problem(f"{title}: {resource.kind} {full_name(obj)}: {error}")
    for queue in snapshot.config.queues.values():
        if queue.inactive and queue.inactive.reason != "Stopped":
            raise Problem(f"{title}: ClusterQueue {queue.name} {queue.inactive.message}")
        for message in queue.invalid_annotations:
            raise Problem(f"{title}: ClusterQueue {queue.name}: {message}")
