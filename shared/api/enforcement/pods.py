"""Sends every pod through a queue, unless an admitted job's operator has made it."""

from shared.api.admission_policy import MAY_ADMIT, with_binding
from shared.api.described.children import controlled_by, written_by_operator
from shared.api.enforcement.bindings import (
    Policies,
    asking_for_a_queue,
    matching,
    refusing_where_required,
    rule,
    where_managed,
)
from shared.api.enforcement.jobs import HAS_A_QUEUE, TO_THE_DEFAULT_QUEUE
from shared.api.enforcement.owners import (
    HERE,
    SAME_CONTROLLER,
    is_from_a_job,
    job_kinds,
    no_forged_owner,
)
from shared.api.kueue.common import GROUP, QUEUE_LABEL
from shared.api.kueue.topology_annotations import WORKLOAD_ANNOTATION
from shared.api.managed import DEFAULT_QUEUE, is_listed_for_default
from shared.api.pods.metadata import ADMISSION_GATE, MANAGED_LABEL
from shared.api.pods.policies import GATING_MUTATIONS, NO_LARGER, annotation, is_gated, label
from shared.api.resources import POD
from shared.api.scope import Scope

_PREFIXES = f"['{GROUP}/', 'batchyard.io/', 'volcano.sh/']"
_NAMES_A_NODE = "object.spec.?nodeName.orValue('') != ''"
_IS_A_MIRROR = "'system:nodes' in request.userInfo.groups"
"""A kubelet runs a static pod whether or not its mirror is refused."""


def policies(mutating_version: str | None, scope: Scope) -> Policies:
    return [
        *(_defaulting(mutating_version, scope) if mutating_version else ()),
        *_asking(scope),
        *_guarding(scope),
    ]


def _is_exempt(scope: Scope) -> str:
    is_marked = f"{annotation(WORKLOAD_ANNOTATION)}.hasValue()"
    return f"{is_marked} && {is_from_a_job(scope)} || {_IS_A_MIRROR}"


def _defaulting(api_version: str, scope: Scope) -> Policies:
    """One policy does not see the label that another adds, so this one also gates the pod."""
    unless = f"{HAS_A_QUEUE} || {_NAMES_A_NODE} || {_is_exempt(scope)}"
    spec = matching(scope, rule(POD, "CREATE"), unless=unless) | {
        "reinvocationPolicy": "IfNeeded",
        "mutations": [TO_THE_DEFAULT_QUEUE, *GATING_MUTATIONS],
    }
    policy = with_binding(api_version, "Mutating", "batchyard-default-queue-of-pods", spec, {})
    return where_managed(policy, scope, is_listed_for_default)


def _asking(scope: Scope) -> Policies:
    messages = {
        f"!({_NAMES_A_NODE})": "a pod in this namespace must wait for quota, which it cannot with"
        " spec.nodeName: use a nodeSelector for kubernetes.io/hostname instead",
        f"{HAS_A_QUEUE} && {is_gated()}": "a pod in this namespace must wait for quota, and the"
        " cluster has no MutatingAdmissionPolicy to see to that: give it the label"
        f" {QUEUE_LABEL}: {DEFAULT_QUEUE}, or another LocalQueue's name, and"
        f" spec.schedulingGates: [{{name: {ADMISSION_GATE}}}]",
    }
    spec = matching(scope, rule(POD, "CREATE"), unless=_is_exempt(scope))
    name = "batchyard-require-queue-of-pods"
    return asking_for_a_queue(name, spec, messages, scope, is_listed_for_default)


def _guarding(scope: Scope) -> Policies:
    """A job's controller counts its pods by their labels, and replaces one that it has lost."""
    kinds = job_kinds(scope)
    is_a_jobs = (
        f"{controlled_by(kinds, 'oldObject')} || {annotation(WORKLOAD_ANNOTATION, 'oldObject')}"
        f".hasValue() && !{label(MANAGED_LABEL, 'oldObject')}.hasValue()"
    )
    is_ours = f"{_PREFIXES}.exists(prefix, key.startsWith(prefix))"
    is_as_it_was = " && ".join(
        [
            SAME_CONTROLLER,
            _keeps("labels", "oldObject", "true"),
            _keeps("labels", "object", is_ours),
            *(_keeps("annotations", each, is_ours) for each in ("oldObject", "object")),
        ]
    )
    messages = {f"{each} || {MAY_ADMIT}": text for each, text in no_forged_owner(scope).items()} | {
        f"request.?subResource.orValue('') != 'resize' || {is_gated()} || {NO_LARGER}": f"{HERE},"
        " so a pod cannot grow in place: create a larger pod instead",
        f"oldObject == null || !({is_a_jobs}) || {is_as_it_was}"
        f" || {written_by_operator(kinds, 'oldObject')} || {MAY_ADMIT}": "this pod runs on the"
        " quota of its job, which knows it by its owner and its marks: leave them as they are",
    }
    rules = rule(POD, "CREATE", "UPDATE"), rule(POD, "UPDATE", subresource="resize")
    spec = matching(scope, *rules)
    return refusing_where_required("batchyard-enforce-quota-of-pods", spec, messages)


def _keeps(field: str, of: str, condition: str) -> str:
    """CEL: each key of `of` that meets the condition has the same value before and after."""
    new, old = (f"{each}.metadata.?{field}[?key]" for each in ("object", "oldObject"))
    return f"{of}.metadata.?{field}.orValue({{}}).all(key, !({condition}) || {new} == {old})"
