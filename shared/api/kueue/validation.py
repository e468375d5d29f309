"""How a check that Kueue makes in a webhook is written in a ValidatingAdmissionPolicy.

A CRD rule cannot see into a pod template, and most of these would exceed its static cost limit.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from shared.api.resources import Json, Resource

VARIABLES = [
    {"name": "new", "expression": "dyn(object)"},
    {"name": "old", "expression": "oldObject == null ? dyn({}) : dyn(oldObject)"},
]


@dataclass(frozen=True)
class Check:
    path: str
    """The field that `rule` sees as `self`. If it is absent or unchanged, the check passes."""
    rule: str
    message: str
    of_change: bool = False
    """The rule also sees the stored value as the optional `oldSelf`, and `self` is optional too."""
    reason: str = "Forbidden"
    """Kueue's clients get Forbidden from its webhooks, and Invalid from its CRDs."""

    def validation(self, exempt: str) -> Json:
        """An object that is already stored with this fault stays writable."""
        new, old = (f"variables.{age}.?{self.path.replace('.', '.?')}" for age in ("new", "old"))
        if self.of_change:
            holds = f"oldObject == null || [{new}].all(self, [{old}].all(oldSelf, {self.rule}))"
        else:
            test = f"optMap(self, {self.rule}).orValue(true)"
            holds = f"{new}.{test} || !{old}.{test}"
        expression = " ".join(f"{exempt} || {new} == {old} || {holds}".split())
        message = f"{self.path}: {self.message}"
        return {"expression": expression, "message": message, "reason": self.reason}


def unless_kind_is(resources: Sequence[Resource]) -> str:
    return f"!(request.kind.kind in {[each.kind for each in resources]})"


def items(parent: str, field: str) -> str:
    """CEL for a list or a map that may be absent or null."""
    return f"({parent}.?{field}.orValue(null) == null ? dyn([]) : {parent}.{field})"


def is_label_key(text: str) -> str:
    return f"!format.qualifiedName().validate({text}).hasValue()"


def is_label_value(text: str) -> str:
    return f"!format.labelValue().validate({text}).hasValue()"


def has_labels(parent: str, field: str) -> str:
    value = is_label_value(f"{parent}.{field}[key]")
    return f"{items(parent, field)}.all(key, {is_label_key('key')} && {value})"


def has_annotations(parent: str) -> str:
    return f"{items(parent, 'annotations')}.all(key, {is_label_key('key.lowerAscii()')})"


def has_tolerations(parent: str) -> str:
    return f"""{items(parent, "tolerations")}.all(t,
        (t.?key.orValue('') == '' ? t.?operator.orValue('') == 'Exists' : {is_label_key("t.key")})
        && (t.?operator.orValue('') != 'Exists' || t.?value.orValue('') == '')
        && (!has(t.tolerationSeconds) || t.?effect.orValue('') == 'NoExecute'))"""


def compare(left: str, right: str) -> str:
    """CEL that orders two quantities, giving -1, 0 or 1."""
    return f"quantity(string({left})).compareTo(quantity(string({right})))"
