"""The parts of a pod template that admission reads, and which flavors they allow."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import model_validator

from shared.api.kueue.resource_flavor import ResourceFlavorSpec, Taint
from shared.api.model import Model
from shared.api.resources import Json
from shared.errors import Problem

Quantities = dict[str, str | int | float]


class _Part(Model):
    """The API server checks nothing inside a template, and keeps its nulls."""

    @model_validator(mode="before")
    @classmethod
    def _drop_nulls(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        return {name: value for name, value in fields.items() if value is not None}


class Resources(_Part):
    requests: Quantities = {}
    limits: Quantities = {}


class Container(_Part):
    resources: Resources = Resources()
    restart_policy: str = ""


class _Toleration(_Part):
    key: str = ""
    operator: str = ""
    value: str = ""
    effect: str = ""
    toleration_seconds: int | None = None

    def tolerates_for_ever(self, taint: Taint) -> bool:
        is_limited = taint.effect == "NoExecute" and self.toleration_seconds is not None
        return not is_limited and self.tolerates(taint)

    def tolerates(self, taint: Taint) -> bool:
        if self.effect not in ("", taint.effect):
            return False
        if self.operator == "Exists":
            return self.key in ("", taint.key)
        return self.operator in ("", "Equal") and (self.key, self.value) == (taint.key, taint.value)


class _Requirement(_Part):
    key: str
    operator: str
    values: list[str] = []


class _Term(_Part):
    match_expressions: list[_Requirement] = []
    match_fields: list[_Requirement] = []


class _NodeSelector(_Part):
    node_selector_terms: list[_Term] = []


class _NodeAffinity(_Part):
    required_during_scheduling_ignored_during_execution: _NodeSelector = _NodeSelector()


class _Affinity(_Part):
    node_affinity: _NodeAffinity = _NodeAffinity()


class _Claim(_Part):
    """Only its presence matters."""


class Pod(_Part):
    containers: list[Container] = []
    init_containers: list[Container] = []
    resources: Resources = Resources()
    overhead: Quantities = {}
    runtime_class_name: str = ""
    resource_claims: list[_Claim] = []
    node_selector: dict[str, str] = {}
    affinity: _Affinity = _Affinity()
    tolerations: list[_Toleration] = []

    def objection_to(self, flavor: ResourceFlavorSpec) -> str | None:
        """Why the pod cannot run on the flavor's nodes. Only the flavor's own labels count."""
        given = [_Toleration.read(each.to_json()) for each in flavor.tolerations]
        for taint in flavor.node_taints:
            tolerated = any(each.tolerates(taint) for each in (*self.tolerations, *given))
            if taint.effect != "PreferNoSchedule" and not tolerated:
                return f"its taint {taint.key} is not tolerated"
        labels = flavor.node_labels
        for key, value in self.node_selector.items():
            if labels.get(key, value) != value:
                return f"its label {key}={labels[key]} is not what nodeSelector asks for"
        required = self.affinity.node_affinity.required_during_scheduling_ignored_during_execution
        verdicts = [
            all(
                meets(labels, each.key, each.operator, each.values)
                for each in term.match_expressions
                if each.key in labels
            )
            for term in required.node_selector_terms
        ]
        return None if any(verdicts or [True]) else "its labels do not meet the node affinity"


def meets(labels: Mapping[str, str], key: str, operator: str, values: Sequence[str]) -> bool:
    """One requirement of a label selector, or of a node selector."""
    match operator:
        case "In" | "NotIn":
            return (labels.get(key) in values) == (operator == "In")
        case "Exists" | "DoesNotExist":
            return (key in labels) == (operator == "Exists")
        case "Gt" | "Lt":
            try:
                label, bound = int(labels[key]), int(values[0])
            except (LookupError, ValueError):
                return False
            return label > bound if operator == "Gt" else label < bound
    return False


def trim_template(template: Json) -> Json:
    """Leaves no command or variable, so no secret, and makes pods of one shape look alike."""
    try:
        return {"spec": Pod.read(template.get("spec") or {}).to_json()}
    except Problem as problem:
        return {"unreadable": str(problem)}


def read_template(trimmed: Json) -> Pod:
    if "unreadable" in trimmed:
        raise Problem(trimmed["unreadable"])
    return Pod.read(trimmed["spec"])
