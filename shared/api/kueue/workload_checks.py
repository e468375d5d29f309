"""What Kueue refuses of a Workload, beyond what our CRD says."""

from shared.api.kueue.common import GATED_BY_ANNOTATION
from shared.api.kueue.validation import (
    Check,
    compare,
    has_annotations,
    has_labels,
    has_tolerations,
    is_label_key,
    items,
)

_POD_SETS = "variables.new.spec.podSets"
_GATE = "^[a-z0-9]([-a-z0-9.]*[a-z0-9])?/[-A-Za-z0-9/._~%!$&()*+;=:]+$"


def _is_reserved(status: str) -> str:
    return f"""{status}.?conditions.orValue([]).exists(c,
        c.type == 'QuotaReserved' && c.status == 'True')"""


_WAS_RESERVED = _is_reserved("variables.old.?status")


def _in_every_request(rule: str) -> str:
    """The rule sees each `name` and `amount` in the requests and limits of containers and pods."""
    holders = f"{items('pod', 'containers')} + {items('pod', 'initContainers')} + [pod]"
    return f"""self.all(p, p.template.?spec.optMap(pod, ({holders}).all(holder,
        [holder.?resources.?requests, holder.?resources.?limits].all(side,
            side.orValue(null) == null || side.value().all(name, amount, {rule})))
        ).orValue(true))"""


def _gates(annotations: str) -> str:
    text = f"{annotations}[?'{GATED_BY_ANNOTATION}'].orValue('')"
    return f"({text} == '' ? [] : {text}.split(',').map(gate, gate.trim()))"


# These and STATUS_CHECKS are for Workloads that we did not create. For ours, the job's status says
# what is wrong.
SPEC_CHECKS = [
    Check(
        "spec.podSets",
        _in_every_request("name != 'pods'"),
        "the resource pods is counted for you: remove it from the template",
    ),
    Check(
        "spec.podSets",
        _in_every_request(f"isQuantity(string(amount)) && {compare('amount', '0')} >= 0"),
        "a request or limit must be a quantity that is not negative, such as 2, 500m or 4Gi",
    ),
    Check(
        "spec.podSets",
        f"""self.all(p, p.template.?metadata.optMap(m,
            {has_labels("m", "labels")} && {has_annotations("m")}).orValue(true))""",
        "a template has a label or an annotation that no pod may have",
    ),
    Check(
        "spec.podSets",
        f"""self.all(p, p.?topologyRequest.optMap(t,
            has(t.podSetSliceRequiredTopology) == has(t.podSetSliceSize)
            && t.?podSetSliceSize.orValue(1) > 0
            && {items("t", "podsetSliceRequiredTopologyConstraints")}.all(c, c.size > 0)
            ).orValue(true))""",
        "podSetSliceRequiredTopology and podSetSliceSize go together, and a size must be positive",
    ),
    Check(
        "spec.podSets",
        f"""!{_WAS_RESERVED} || self.value().map(p, [p.?minCount, p.?topologyRequest])
            == oldSelf.value().map(p, [p.?minCount, p.?topologyRequest])""",
        "while quota is reserved, minCount and topologyRequest cannot be changed",
        of_change=True,
    ),
    Check(
        "spec.priorityClassRef",
        "self.name != '' && (self.group == 'scheduling.k8s.io') == (self.kind == 'PriorityClass')",
        "name a PriorityClass of scheduling.k8s.io, or a WorkloadPriorityClass of kueue.x-k8s.io",
        reason="Invalid",
    ),
    Check(
        "spec.priorityClassRef",
        f"""!{_WAS_RESERVED} || self.?kind.orValue('') == 'WorkloadPriorityClass'
            && self.?kind == oldSelf.?kind""",
        "while quota is reserved, only one WorkloadPriorityClass may replace another",
        of_change=True,
        reason="Invalid",
    ),
    Check(
        "spec",
        f"""!{_WAS_RESERVED} || self.?priorityClassSource == oldSelf.?priorityClassSource
            && (self.?priorityClassName == oldSelf.?priorityClassName
                || self.?priorityClassSource.orValue('').startsWith('kueue.x-k8s.io'))""",
        "while quota is reserved, only one WorkloadPriorityClass may replace another",
        of_change=True,
        reason="Invalid",
    ),
    Check(
        "spec",
        "self.?priorityClassName.orValue('') == '' || has(self.priority)",
        "priority is needed with a priorityClassName",
        reason="Invalid",
    ),
    Check(
        "metadata.annotations",
        f"""[{_gates("self")}].all(gates, gates.all(gate,
            size(gate) <= 63 && gate.matches('{_GATE}') && gates.exists_one(g, g == gate)))""",
        f"{GATED_BY_ANNOTATION} takes different names such as example.com/gate,"
        " separated by commas",
    ),
    Check(
        "metadata.annotations",
        f"{_gates('self')}.all(gate, gate in {_gates('oldSelf')})",
        f"after creation, a gate in {GATED_BY_ANNOTATION} can only be removed",
        of_change=True,
    ),
]

_IN_UNITS = """[quantity(string(amount))].all(q, name == 'cpu'
    ? q.asApproximateFloat() > 1e12 || int(q.asApproximateFloat() * 1000.0 + 0.5) % a.count == 0
    : !q.isInteger() || q.asInteger() % a.count == 0)"""

STATUS_CHECKS = [
    Check(
        "status.conditions",
        f"""self.all(c, {is_label_key("c.type")} && c.?observedGeneration.orValue(0) >= 0
            && c.reason.matches('^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$'))""",
        "a condition's type must be written as a label's key is, and its reason as one word",
        reason="Invalid",
    ),
    Check(
        "status",
        f"!{_is_reserved('self')} || has(self.admission)",
        "admission is needed while the condition QuotaReserved is true",
    ),
    Check(
        "status",
        f"""!{_is_reserved("self")} || self.?admission.?podSetAssignments.optMap(given,
            size(given) == size({_POD_SETS})
            && {_POD_SETS}.all(p, given.exists(a, a.name == p.name))).orValue(true)""",
        "admission needs exactly one of podSetAssignments for each pod set",
        reason="Invalid",
    ),
    Check(
        "status.admission",
        """!format.dns1123Subdomain().validate(self.clusterQueue).hasValue()
            && self.podSetAssignments.all(a,
                !format.dns1123Label().validate(a.name).hasValue()
                && a.?delayedTopologyRequest.orValue('Ready') in ['Pending', 'Ready']
                && a.?flavors.orValue({}).all(name, flavor,
                    !format.dns1123Subdomain().validate(flavor).hasValue()))""",
        "the name of a ClusterQueue, a pod set or a flavor, or a delayedTopologyRequest, is wrong",
        reason="Invalid",
    ),
    Check(
        "status.admission",
        f"""self.podSetAssignments.all(a, a.?count.orValue(0) == 0
            || a.?resourceUsage.orValue({{}}).all(name, amount, {_IN_UNITS}))""",
        "a pod set's resourceUsage must be a multiple of its count",
    ),
    Check(
        "status.reclaimablePods",
        f"self.all(r, {_POD_SETS}.exists(p, p.name == r.name && r.count <= p.count))",
        "each must name a pod set, and be at most its count",
    ),
    Check(
        "status.reclaimablePods",
        f"""!{_WAS_RESERVED} || !{_is_reserved("variables.new.?status")}
            || oldSelf.orValue([]).all(old, self.orValue([]).exists(r,
                r.name == old.name && r.count >= old.count)
                || {_POD_SETS}.exists(p, p.name == old.name && p.count < old.count))""",
        "while quota is reserved, a count cannot be lowered or removed",
        of_change=True,
    ),
    Check(
        "status",
        f"!has(self.clusterName) || size({items('self', 'nominatedClusterNames')}) == 0",
        "give clusterName or nominatedClusterNames, not both",
        reason="Invalid",
    ),
    Check(
        "status.clusterName",
        """!self.hasValue() || !oldSelf.hasValue()
            && self.value() in variables.old.?status.?nominatedClusterNames.orValue([])""",
        "can be set only to one of nominatedClusterNames, and cannot be changed",
        of_change=True,
    ),
]

_UPDATES = items("c", "podSetUpdates")

OF_ALL = [
    Check(
        "status.admissionChecks",
        f"self.all(c, {_UPDATES}.all(u, {_POD_SETS}.exists(p, p.name == u.name)))",
        "each of podSetUpdates must name a pod set",
    ),
    Check(
        "status.admissionChecks",
        f"""self.all(c, {_UPDATES}.all(u, {has_labels("u", "labels")} && {has_annotations("u")}
            && {has_labels("u", "nodeSelector")} && {has_tolerations("u")}))""",
        "podSetUpdates has a label, annotation, node selector or toleration that no pod may have",
    ),
    Check(
        "status.admissionChecks",
        """self.orValue([]).all(c, c.state != 'Ready' || oldSelf.orValue([]).all(old,
            old.name != c.name || old.state != 'Ready'
            || old.?podSetUpdates.orValue([]) == c.?podSetUpdates.orValue([])))""",
        "podSetUpdates cannot be changed while their check is Ready",
        of_change=True,
    ),
]
