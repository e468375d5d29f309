"""Turns what a job and its pod templates say of topology into a Workload's fields. No I/O."""

from collections.abc import Iterator, Mapping, Set
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from shared.api.indexes import number_in
from shared.api.kueue.topology_annotations import (
    JOB_PREFERRED,
    JOB_REQUIRED,
    POD_SET_GROUP,
    POD_SET_PREFERRED,
    POD_SET_REQUIRED,
    POD_SET_UNCONSTRAINED,
    SLICE_CONSTRAINTS,
    SLICE_REQUIRED,
    SLICE_SIZE,
)
from shared.api.model import INT32_MAX
from shared.api.resources import Json
from workers.jobframework.pod_ids import PodId
from workers.jobframework.request import QuotaRequest

_LONGEST_NAME = 63
_NAMES = {
    POD_SET_REQUIRED: "required",
    POD_SET_PREFERRED: "preferred",
    POD_SET_GROUP: "podSetGroupName",
    SLICE_REQUIRED: "podSetSliceRequiredTopology",
}
_BOOLEANS = {"true": True, "t": True, "1": True, "false": False, "f": False, "0": False}
_EXCLUSIVE = (
    (POD_SET_REQUIRED, POD_SET_PREFERRED, POD_SET_UNCONSTRAINED),
    (SLICE_REQUIRED, SLICE_CONSTRAINTS, POD_SET_GROUP),
    (JOB_REQUIRED, JOB_PREFERRED),
)


class _Slices(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, defer_build=True)

    topology: Annotated[str, Field(min_length=1, max_length=_LONGEST_NAME)]
    size: Annotated[int, Field(ge=1, le=INT32_MAX)]


_CONSTRAINTS: TypeAdapter[list[_Slices]] = TypeAdapter(
    Annotated[list[_Slices], Field(min_length=1, max_length=3)], config=ConfigDict(defer_build=True)
)


def asked_by(template: Json) -> Json:
    """The part of a topologyRequest that annotations give. `template_problem` names bad ones."""
    annotations = _annotations(template)
    asked = {field: annotations.get(name) or None for name, field in _NAMES.items()} | {
        "unconstrained": _BOOLEANS.get(annotations.get(POD_SET_UNCONSTRAINED, "").lower()),
        "podSetSliceSize": _slice_size(annotations),
        "podsetSliceRequiredTopologyConstraints": _constraints(annotations),
    }
    return {field: value for field, value in asked.items() if value is not None}


def topology_request(request: QuotaRequest, group: str) -> Json:
    asked = asked_by(request.templates[group])
    if ranks := request.ranks.get(group):
        asked["podIndexLabel"] = ranks.pod_index
        if ranks.subgroup_index:
            asked["subGroupIndexLabel"] = ranks.subgroup_index
            asked["subGroupCount"] = ranks.subgroup_count
    return asked


def in_whole_slices(request: QuotaRequest, pod_set: str, pods: Set[PodId]) -> Set[PodId]:
    """With the finished pods of their slices, so that a job that is partly done can be placed."""
    asked = asked_by(request.templates[pod_set])
    layers = asked.get("podsetSliceRequiredTopologyConstraints")
    if not (size := layers[0]["size"] if layers else asked.get("podSetSliceSize")):
        return pods
    end, starts = request.sizes.get(pod_set, 0), {index - index % size for _, index in pods}
    return pods | {(pod_set, i) for start in starts for i in range(start, min(start + size, end))}


def template_problem(request: QuotaRequest) -> str:
    for group, template in request.templates.items():
        if problem := next(_problems(_annotations(template)), ""):
            return f"in the pod template of {group}, {problem}"
    return ""


def job_problem(annotations: Mapping[str, str]) -> str:
    own = {name: annotations[name] for name in (JOB_REQUIRED, JOB_PREFERRED) if name in annotations}
    return next(_problems(own), "")


def _problems(annotations: Mapping[str, str]) -> Iterator[str]:
    for names in _EXCLUSIVE:
        if len(given := [name for name in names if name in annotations]) > 1:
            yield f"the annotations {given[0]} and {given[1]} exclude each other: remove one"
    for name in (*_NAMES, JOB_REQUIRED, JOB_PREFERRED):
        if not 0 < len(annotations.get(name, "absent")) <= _LONGEST_NAME:
            what = "a name" if name == POD_SET_GROUP else "the node label of a level"
            yield f"the annotation {name} must be {what}, of 1 to {_LONGEST_NAME} characters"
    if annotations.get(POD_SET_UNCONSTRAINED, "true").lower() not in _BOOLEANS:
        yield f'the annotation {POD_SET_UNCONSTRAINED} must be "true" or "false"'
    if (SLICE_REQUIRED in annotations) != (SLICE_SIZE in annotations):
        yield f"the annotations {SLICE_REQUIRED} and {SLICE_SIZE} go together: give both"
    if SLICE_SIZE in annotations and not _slice_size(annotations):
        yield f"the annotation {SLICE_SIZE} must be a positive number of pods"
    if SLICE_CONSTRAINTS in annotations and not _constraints(annotations):
        example = '[{"topology": "example.com/rack", "size": 8}]'
        yield f"the annotation {SLICE_CONSTRAINTS} must list 1 to 3 levels in JSON, as in {example}"


def _slice_size(annotations: Mapping[str, str]) -> int | None:
    size = number_in(annotations.get(SLICE_SIZE, ""))
    return size if 0 < size <= INT32_MAX else None


def _constraints(annotations: Mapping[str, str]) -> list[Json] | None:
    if SLICE_CONSTRAINTS not in annotations:
        return None
    try:
        return [s.model_dump() for s in _CONSTRAINTS.validate_json(annotations[SLICE_CONSTRAINTS])]
    except ValidationError:
        return None


def _annotations(template: Json) -> dict[str, str]:
    """No schema checks the templates of some kinds, so a value may be a number."""
    annotations = (template.get("metadata") or {}).get("annotations") or {}
    return {name: str(value) for name, value in annotations.items()}
