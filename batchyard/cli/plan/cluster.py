"""The cluster as it would be, with the planned objects in place of the stored ones."""

from collections.abc import Mapping, Sequence

from shared.api import managed
from shared.api.kueue.common import IN_USE_FINALIZER
from shared.api.objects import full_name
from shared.api.resources import NAMESPACE, Json, Resource
from shared.kube.client import Kube


class PlannedCluster(Kube):
    """It answers reads as the API server would, once the planned objects were applied."""

    def __init__(self, kube: Kube, listed: Mapping[Resource, Sequence[Json]]) -> None:
        """`listed` has been read already. Anything else is read when it is first asked for."""
        super().__init__(kube.transport)
        self._listed = {r: {full_name(obj): obj for obj in found} for r, found in listed.items()}
        self._planned: dict[tuple[str, str], dict[str, Json]] = {}

    def put(self, obj: Json) -> None:
        """Either version of its API may be given."""
        kind = obj["apiVersion"].rpartition("/")[0], obj["kind"]
        self._planned.setdefault(kind, {})[full_name(obj)] = obj

    def get(self, resource: Resource, namespace: str | None, name: str) -> Json | None:
        key = f"{namespace}/{name}" if resource.namespaced else name
        if resource in self._listed or key in self._planned_of(resource):
            return self._merged(resource).get(key)
        return super().get(resource, namespace, name)

    def list(
        self,
        resource: Resource,
        namespace: str | None = None,
        *,
        labels: str | None = None,
        fields: str | None = None,
    ) -> list[Json]:
        assert namespace is labels is fields is None
        if resource not in self._listed:
            self._listed[resource] = {full_name(obj): obj for obj in super().list(resource)}
        return [*self._merged(resource).values()]

    def requires_a_queue(self, namespace: str) -> bool:
        """False for a person who may not list namespaces."""
        found = self._merged(NAMESPACE).get(namespace)
        return bool(found and managed.requires_a_queue(found["metadata"].get("labels", {})))

    def _planned_of(self, resource: Resource) -> dict[str, Json]:
        return self._planned.get((resource.group, resource.kind), {})

    def _merged(self, resource: Resource) -> dict[str, Json]:
        stored = self._listed.get(resource, {})
        planned = self._planned_of(resource)
        return stored | {name: _applied(obj, stored.get(name)) for name, obj in planned.items()}


def _applied(obj: Json, stored: Json | None) -> Json:
    """An apply leaves the status alone. Admission gives a ClusterQueue its finalizer at once."""
    metadata = (stored["metadata"] if stored else {}) | obj["metadata"]
    if obj["kind"] == "ClusterQueue":
        metadata["finalizers"] = [IN_USE_FINALIZER]
    return obj | {"metadata": metadata, "status": stored.get("status", {}) if stored else {}}
