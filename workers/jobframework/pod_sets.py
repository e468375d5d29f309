"""Groups a job's pods into pod sets. Pods of one shape share a set, as a Workload holds only 18."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Mapping, Set

import orjson

from shared.api.indexes import number_in
from shared.api.objects import objects_in, pick
from shared.api.resources import Json
from workers.jobframework.request import PodId, QuotaRequest

_SCHEDULING = (
    "nodeSelector",
    "affinity",
    "tolerations",
    "overhead",
    "runtimeClassName",
    "resources",
    "resourceClaims",
)
_CONTAINERS = ("initContainers", "containers")
_TOPOLOGY: dict[str, tuple[str, Callable[[str], object]]] = {
    "required-topology": ("required", str),
    "preferred-topology": ("preferred", str),
    "unconstrained-topology": ("unconstrained", lambda text: text == "true"),
    "group-name": ("podSetGroupName", str),
    "slice-required-topology": ("podSetSliceRequiredTopology", str),
    "slice-size": ("podSetSliceSize", number_in),
    "slice-required-topology-constraints": ("podsetSliceRequiredTopologyConstraints", orjson.loads),
}
"""By annotation, after `kueue.x-k8s.io/podset-`: the field of a topologyRequest, and its parser."""


def shape_of(template: Json) -> bytes:
    """Equal for two templates if, and only if, their pods are charged and given flavors alike."""
    return orjson.dumps(reduce_template(template), option=orjson.OPT_SORT_KEYS)


def shape_digest(template: Json) -> str:
    return hashlib.sha256(shape_of(template)).hexdigest()[:16]


def group_into_pod_sets(request: QuotaRequest, wanted: Set[PodId]) -> dict[str, set[PodId]]:
    """The pods of each pod set, which takes the name of its first group. Topologies stay apart."""
    by_group = defaultdict(set)
    for pod_id in wanted:
        by_group[pod_id[0]].add(pod_id)
    names: dict[tuple[bytes, str], str] = {}
    pods_by_set: dict[str, set[PodId]] = defaultdict(set)
    for group, template in request.templates.items():
        if group in by_group:
            alike = shape_of(template), str(_topology_request(template))
            pods_by_set[names.setdefault(alike, group)] |= by_group[group]
    return dict(pods_by_set)


def pod_sets(request: QuotaRequest, pods_by_set: Mapping[str, Set[PodId]]) -> list[Json]:
    return [_pod_set(request, name, len(members)) for name, members in pods_by_set.items()]


def _pod_set(request: QuotaRequest, name: str, count: int) -> Json:
    template = request.templates[name]
    pod_set = {"name": name, "count": count, "template": reduce_template(template, "name", "image")}
    if request.min_count and request.min_count < count:
        pod_set["minCount"] = request.min_count
    if topology := _topology_request(template):
        pod_set["topologyRequest"] = topology
    return pod_set


def _topology_request(template: Json) -> Json:
    annotations, topology = template.get("metadata", {}).get("annotations", {}), {}
    for name, (field, parse) in _TOPOLOGY.items():
        if text := annotations.get(f"kueue.x-k8s.io/podset-{name}"):
            try:
                topology[field] = parse(text)
            except ValueError:  # Constraints that are not JSON still require something.
                topology[field] = [{"topology": text[:63], "size": 1}]
    return topology


def reduce_template(template: Json, *labelling: str) -> Json:
    """Commands and variables stay out of the Workload: they are large, and may be secret."""
    spec = template.get("spec", {})
    reduced = {name: value for name, value in pick(spec, *_SCHEDULING).items() if value}
    for kind in _CONTAINERS:
        if containers := objects_in(spec, kind):
            fields = (*labelling, "resources", "restartPolicy")
            reduced[kind] = [{f: each[f] for f in fields if each.get(f)} for each in containers]
    return {"spec": reduced}
