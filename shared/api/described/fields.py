"""Reads a job by its kind's description. No schema need have checked the job."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from shared.api.described.description import Check, Description, PodSetDescription
from shared.api.objects import objects_in
from shared.api.resources import Json
from shared.errors import Problem

MAX_PODS = 100_000
_LONGEST_NAME = 56
"""It leaves room for a number, in a DNS label."""
_MAPS = ("metadata.labels", "metadata.annotations", "spec.nodeSelector")
_LISTS = ("spec.containers", "spec.tolerations", "spec.schedulingGates")
_TEMPLATE_TYPES = {
    dict: ("metadata", *_MAPS, *(f"{path}.*" for path in _LISTS)),
    list: _LISTS,
    str: tuple(f"{path}.*" for path in _MAPS),
}
"""Of the parts of a pod template that an admission changes."""

Location = tuple[str | int, ...]
"""The keys and indexes that lead from a job's root to one value."""


class UnreadableJob(Problem):
    """What the job asks for cannot be told, so it cannot be charged."""


@dataclass(frozen=True)
class PodGroup:
    """The pods that one template makes. It becomes a pod set of the job's Workload."""

    name: str
    """A DNS label."""
    given_name: str
    """As the job spells it."""
    template: Json
    location: Location
    """Of the template."""
    replicas: int
    pods_per_replica: int
    sub_groups: int
    description: PodSetDescription

    @property
    def count(self) -> int:
        return self.replicas * self.pods_per_replica


def find(value: Any, path: str, at: Location = ()) -> Iterator[tuple[Location, Any]]:
    """What is at the path, and where. A `*` stands for each item of a list or a map."""
    name, _, rest = path.partition(".")
    if value is None:
        return
    if not name:
        yield at, value
    elif name == "*" and isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from find(item, rest, (*at, key))
    elif isinstance(value, dict):
        yield from find(value.get(name), rest, (*at, name))


def value_at(obj: Json, path: str) -> Any:
    """None if there is nothing, or the description gives no path."""
    return next((value for _, value in find(obj, path)), None) if path else None


def holds(check: Check | None, job: Json) -> bool:
    if check is None:
        return False
    if check.condition:
        return true_condition(job, check.condition) is not None
    found = (value for _, value in find(job, check.field))
    return any(value in check.values for value in found) if check.values else any(found)


def true_condition(job: Json, type: str) -> Json | None:
    conditions = objects_in(job.get("status") or {}, "conditions")
    return next((c for c in conditions if (c.get("type"), c.get("status")) == (type, "True")), None)


def is_suspended(kind: Description, job: Json) -> bool:
    return value_at(job, kind.suspend) is True


def pod_groups(kind: Description, job: Json) -> list[PodGroup]:
    """Raises UnreadableJob."""
    groups: dict[str, PodGroup] = {}
    for described in kind.pod_sets:
        for at, item in find(job, described.path):
            given = described.name or _given_name(described, at, item)
            name = re.sub("[^a-z0-9]+", "-", given.lower())[:_LONGEST_NAME].strip("-") or "main"
            while name in groups:  # `Worker` and `worker` must both be charged.
                name = f"{name[:_LONGEST_NAME]}-{len(groups)}"
            groups[name] = _pod_group(described, name, given, at, item)
    if not (total := sum(group.count for group in groups.values())):
        raise UnreadableJob(f"it has no pods at {', '.join(each.path for each in kind.pod_sets)}")
    if total > MAX_PODS:
        raise UnreadableJob(f"it has {total} pods, and at most {MAX_PODS} can be queued: split it")
    return list(groups.values())


def _given_name(described: PodSetDescription, at: Location, item: Any) -> str:
    if isinstance(at[-1], int):
        return str(value_at(item, "name") or f"{at[-2]}-{at[-1]}")
    return "main" if described.path == "spec" else at[-1]


def _pod_group(
    described: PodSetDescription, name: str, given: str, at: Location, item: Any
) -> PodGroup:
    def count(path: str, default: int) -> int:
        if (value := value_at(item, path)) is None:
            return default
        if type(value) is not int or value < 0:
            raise UnreadableJob(f"{_in_words(at)}.{path} must be a whole number, from 0")
        return value

    template, location = value_at(item, described.template), (*at, *described.template.split("."))
    if not _is_a_template(template):
        raise UnreadableJob(f"{_in_words(location)} must be a pod template that Kubernetes takes")
    replicas, size = count(described.replicas, 1), 1
    if described.job_template:
        size = count(f"{described.job_template}.spec.parallelism", 1)
        size = min(size, count(f"{described.job_template}.spec.completions", size))
    sub_groups = count(described.sub_group_count, replicas)
    return PodGroup(name, given, template, location, replicas, size, sub_groups, described)


def _is_a_template(value: Any) -> bool:
    return bool(value_at(value, "spec.containers")) and all(
        isinstance(found, wanted)
        for wanted, paths in _TEMPLATE_TYPES.items()
        for path in paths
        for _, found in find(value, path)
    )


def _in_words(at: Location) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in at)[1:]
