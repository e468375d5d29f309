"""What an admission adds to a pod template, and how to take it out again. It does no I/O."""

from collections.abc import Sequence
from typing import Any

from shared.api.kueue.common import GROUP
from shared.api.model import Model
from shared.api.objects import pick
from shared.api.resources import Json

_ADDED_BY_KUEUE = tuple(
    f"{GROUP}/{name}" for name in ("podset", "local-queue-name", "cluster-queue-name", "workload")
)
_FIELDS = {
    "metadata": ("labels", "annotations"),
    "spec": ("nodeSelector", "tolerations", "schedulingGates"),
}


class Additions(Model):
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    node_selector: dict[str, str] = {}
    tolerations: list[Json] = []
    scheduling_gates: list[Json] = []


def placement_of(template: Json) -> Json:
    """The part of a template that an admission can change."""
    return {part: pick(template.get(part) or {}, *names) for part, names in _FIELDS.items()}


def additions(original: Json, placed: Json) -> Additions:
    before = placement_of(original)
    return Additions.model_validate(
        {
            name: _less(value, before[part].get(name))
            for part, fields in placement_of(placed).items()
            for name, value in fields.items()
            if value
        }
    )


def without(template: Json, added: Additions) -> Json:
    """Keeps what the job's author has changed meanwhile."""
    removed, result = added.to_json(), dict(template)
    for part, fields in placement_of(template).items():
        for name in fields.keys() & removed.keys():
            left = _less(fields[name] or {}, removed[name])
            result[part] = {k: v for k, v in result[part].items() if k != name}
            result[part] |= {name: left} if left else {}
        if fields and not result[part]:
            del result[part]
    return result


def before_kueue_started(template: Json, of_workload: Json) -> Json:
    """The placement of a template as its author wrote it. Kueue's Workload has a copy of it."""
    now = placement_of(template)
    metadata = {
        field: {key: value for key, value in marks.items() if key not in _ADDED_BY_KUEUE}
        for field, marks in now["metadata"].items()
    }
    return {"metadata": metadata, "spec": placement_of(of_workload)["spec"]}


def replaced(root: Any, at: Sequence[str | int], value: Any) -> Any:
    """A copy that has the value at that location. Maps that are missing on the way are made."""
    if not at:
        return value
    step, *rest = at
    if isinstance(step, int):
        return [*root[:step], replaced(root[step], rest, value), *root[step + 1 :]]
    return (root or {}) | {step: replaced((root or {}).get(step), rest, value)}


def merge_patch(now: Json, wanted: Json) -> Json:
    patch: Json = dict.fromkeys(now.keys() - wanted.keys())
    for name, value in wanted.items():
        if value != now.get(name):
            nested = isinstance(value, dict) and isinstance(now.get(name), dict)
            patch[name] = merge_patch(now[name], value) if nested else value
    return patch


def _less(value: Any, others: Any) -> Any:
    if isinstance(value, dict):
        return {key: each for key, each in value.items() if (others or {}).get(key) != each}
    return [each for each in value if each not in (others or ())]
