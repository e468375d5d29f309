"""Groups a job's pods into pod sets. Pods of one shape share a set, as a Workload holds only 18."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Set

import orjson

from shared.api.kueue.workload_status import MAX_POD_SETS
from shared.api.objects import objects_in, pick
from shared.api.resources import Json
from workers.jobframework.pod_ids import PodId, PodIds
from workers.jobframework.request import QuotaRequest
from workers.jobframework.topology_requests import asked_by, in_whole_slices, topology_request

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


def shape_of(template: Json) -> bytes:
    """Equal for two templates if, and only if, their pods are charged and given flavors alike."""
    return orjson.dumps(reduce_template(template), option=orjson.OPT_SORT_KEYS)


def shape_digest(template: Json) -> str:
    return hashlib.sha256(shape_of(template)).hexdigest()[:16]


def group_into_pod_sets(request: QuotaRequest, wanted: Set[PodId]) -> dict[str, PodIds]:
    """The pods of each pod set, which takes the name of its first group.

    A group that has ranks, or asks for a domain, has a pod set to itself. If that makes too many,
    those that only prefer a domain share one.
    """
    apart = _group(request, PodIds(wanted), shareable={"unconstrained"})
    if len(apart) <= MAX_POD_SETS:
        return apart
    return _group(request, PodIds(wanted), shareable={"unconstrained", "preferred"})


def _group(request: QuotaRequest, wanted: PodIds, shareable: Set[str]) -> dict[str, PodIds]:
    names: dict[tuple[bytes, str], str] = {}
    groups_by_set = defaultdict(list)
    for group, template in request.templates.items():
        if group in wanted.by_group:
            topology = topology_request(request, group)
            alike = shape_of(template), str(topology) if topology.keys() <= shareable else group
            groups_by_set[names.setdefault(alike, group)].append(group)
    return {name: wanted.only(*groups) for name, groups in groups_by_set.items()}


def pod_sets(
    request: QuotaRequest, pods_by_set: Mapping[str, Set[PodId]], optional: Set[PodId]
) -> list[Json]:
    return [_pod_set(request, name, pods_by_set, optional) for name in pods_by_set]


def _pod_set(
    request: QuotaRequest, name: str, pods_by_set: Mapping[str, Set[PodId]], optional: Set[PodId]
) -> Json:
    template, members = request.templates[name], pods_by_set[name]
    count, needed = (len(in_whole_slices(request, name, s)) for s in (members, members - optional))
    pod_set = {"name": name, "count": count, "template": reduce_template(template, "name", "image")}
    if (least := request.min_count or needed) < count:
        pod_set["minCount"] = least
    topology = topology_request(request, name)
    if _has_lost_its_partner(request, topology.get("podSetGroupName"), pods_by_set.keys()):
        del topology["podSetGroupName"]
    return pod_set | ({"topologyRequest": topology} if topology else {})


def _has_lost_its_partner(request: QuotaRequest, group_name: str | None, asking: Set[str]) -> bool:
    """A leader may have finished, and workers that are added later ask without theirs."""
    if group_name is None:
        return False
    return any(
        name not in asking and asked_by(template).get("podSetGroupName") == group_name
        for name, template in request.templates.items()
    )


def reduce_template(template: Json, *labelling: str) -> Json:
    """Commands and variables stay out of the Workload: they are large, and may be secret."""
    spec = template.get("spec", {})
    reduced = {name: value for name, value in pick(spec, *_SCHEDULING).items() if value}
    for kind in _CONTAINERS:
        if containers := objects_in(spec, kind):
            fields = (*labelling, "resources", "restartPolicy")
            reduced[kind] = [{f: each[f] for f in fields if each.get(f)} for each in containers]
    return {"spec": reduced}
