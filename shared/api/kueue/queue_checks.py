"""What Kueue refuses of the objects that set up quota, beyond what our CRDs say."""

from collections.abc import Sequence

from shared.api.kueue.admission_check import ADMISSION_CHECK
from shared.api.kueue.cluster_queue import CLUSTER_QUEUE
from shared.api.kueue.cohort import COHORT
from shared.api.kueue.resource_flavor import RESOURCE_FLAVOR
from shared.api.kueue.validation import (
    Check,
    compare,
    has_labels,
    has_tolerations,
    is_label_key,
    is_label_value,
    items,
)
from shared.api.resources import Resource

_GROUPS = items("self", "resourceGroups")
_LABEL_SYNTAX = "keys and values must be written as a label's are"


def _no_two_groups_share(names: str) -> str:
    return f"""[self.map(g, {names})].all(lists,
        lists.all(i, a, lists.all(j, b, i >= j || !sets.intersects(a, b))))"""


def _in_every_quota(groups: str, rule: str) -> str:
    return f"{groups}.all(g, g.flavors.all(f, f.resources.all(r, {rule})))"


_OF_QUOTA = [
    Check(
        "spec.resourceGroups",
        f"self.all(g, g.coveredResources.all(name, {is_label_key('name')}))",
        "a resource must be named as a label's key is, such as cpu or nvidia.com/gpu",
    ),
    Check(
        "spec.resourceGroups",
        "self.all(g, g.coveredResources.all(a, g.coveredResources.exists_one(b, a == b)))"
        f" && {_no_two_groups_share('g.coveredResources')}",
        "a resource is listed twice: keep it once, in one group",
    ),
    Check(
        "spec.resourceGroups",
        _no_two_groups_share("g.flavors.map(f, f.name)"),
        "a flavor is in two groups: keep it in one",
    ),
    Check(
        "spec.fairSharing.weight",
        f"{compare('self', '0')} == 0 || {compare('self', repr('1n'))} > 0",
        "must be 0, or more than 1n",
    ),
]

_OF_CLUSTER_QUEUE = [
    Check(
        "spec.resourceGroups",
        """self.map(g, size(g.flavors)).sum() <= 256
            && self.map(g, size(g.coveredResources)).sum() <= 256
            && self.all(g, size(g.flavors) * size(g.coveredResources) <= 512)""",
        "a queue may have 256 flavors and 256 resources, and a group 512 pairs of them: split it",
    ),
    Check(
        "spec.resourceGroups",
        _in_every_quota(
            "self", f"!has(r.lendingLimit) || {compare('r.lendingLimit', 'r.nominalQuota')} <= 0"
        ),
        "a lendingLimit must not be more than its nominalQuota",
    ),
    Check(
        "spec",
        "self.?cohortName.orValue('') != '' || self.?cohort.orValue('') != '' || "
        + _in_every_quota(_GROUPS, "!has(r.borrowingLimit) && !has(r.lendingLimit)"),
        "borrowingLimit and lendingLimit need a cohortName that is not empty",
    ),
    Check(
        "spec.namespaceSelector",
        f"""{has_labels("self", "matchLabels")} && {items("self", "matchExpressions")}.all(e,
            {is_label_key("e.key")} && {items("e", "values")}.all(v, {is_label_value("v")}))""",
        _LABEL_SYNTAX,
    ),
    # Kueue's own example names a flavor in a queue that has no quota yet, so that is accepted.
    Check(
        "spec",
        f"""size({_GROUPS}) == 0
            || self.?admissionChecksStrategy.?admissionChecks.orValue([]).all(c,
            {items("c", "onFlavors")}.all(name,
                {_GROUPS}.exists(g, g.flavors.exists(f, f.name == name))))""",
        "an admission check's onFlavors may name only this queue's flavors",
    ),
    Check(
        "spec",
        f"!has(self.admissionChecksStrategy) || size({items('self', 'admissionChecks')}) == 0",
        "give admissionChecks or admissionChecksStrategy, not both",
    ),
    Check(
        "spec.admissionChecksStrategy.admissionChecks",
        f"""self.all(a, self.exists_one(b, a.name == b.name)
            && {items("a", "onFlavors")}.all(f, a.onFlavors.exists_one(g, f == g)))""",
        "a check, or one of its flavors, is listed twice",
        reason="Invalid",
    ),
]

_OF_FLAVOR = [
    Check("spec", has_labels("self", "nodeLabels"), f"in nodeLabels, {_LABEL_SYNTAX}"),
    Check("spec", has_tolerations("self"), "a toleration's key must be written as a label's is"),
    Check(
        "spec.nodeTaints",
        f"""self.all(t, {is_label_key("t.key")} && {is_label_value("t.?value.orValue('')")})""",
        _LABEL_SYNTAX,
    ),
    Check(
        "spec.nodeTaints",
        "self.all(a, self.exists_one(b, a.key == b.key && a.effect == b.effect))",
        "two taints have the same key and effect: remove one",
    ),
    Check(
        "spec",
        f"!has(self.topologyName) || size({items('self', 'nodeLabels')}) > 0",
        "a flavor with a topologyName needs nodeLabels",
        reason="Invalid",
    ),
    Check(
        "spec",
        """!oldSelf.?topologyName.hasValue() || self.?topologyName == oldSelf.?topologyName
            && self.?nodeLabels == oldSelf.?nodeLabels""",
        "once topologyName is set, it and nodeLabels cannot be changed: create another flavor",
        of_change=True,
        reason="Invalid",
    ),
]

_OF_ADMISSION_CHECK = [
    Check("spec.controllerName", "size(self) <= 253", "is over 253 characters", reason="Invalid"),
    Check(
        "spec.parameters",
        """!format.dns1123Subdomain().validate(self.apiGroup).hasValue()
            && !format.dns1035Label().validate(self.kind.lowerAscii()).hasValue()
            && !format.dns1123Label().validate(self.name).hasValue()""",
        "apiGroup must be a DNS name, kind a kind's name, and name a DNS label",
        reason="Invalid",
    ),
]

CHECKS: Sequence[tuple[Sequence[Resource], Sequence[Check]]] = (
    ([CLUSTER_QUEUE, COHORT], _OF_QUOTA),
    ([CLUSTER_QUEUE], _OF_CLUSTER_QUEUE),
    ([RESOURCE_FLAVOR], _OF_FLAVOR),
    ([ADMISSION_CHECK], _OF_ADMISSION_CHECK),
)
