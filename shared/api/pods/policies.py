"""The admission policies that gate a queued pod at birth, and keep it within its quota.

They select on the queue label, so a pod without it never depends on batchyard.
"""

from shared.api.admission_policy import MAY_ADMIT, POLICY_API, with_binding
from shared.api.batch import BATCH_JOB
from shared.api.described.children import controlled_by, written_by_operator
from shared.api.enforcement import bindings
from shared.api.enforcement.owners import SAME_CONTROLLER, job_kinds
from shared.api.json_patches import append, mutation, put, remove
from shared.api.kueue.common import GROUP, QUEUE_LABEL
from shared.api.pods.metadata import (
    ADMISSION_GATE,
    CHARGE_ANNOTATION,
    CREATED_BY_ANNOTATION,
    GROUP_NAME,
    MANAGED_LABEL,
    MAX_GROUP_SIZE,
    TOTAL_COUNT_ANNOTATION,
)
from shared.api.pods.serving import DEPLOYMENT, REPLICA_SET, STATEFUL_SET
from shared.api.resources import POD, Json, Resource
from shared.api.scope import Scope

_CONTROLLERS = (
    "object.metadata.?ownerReferences.orValue([]).filter(o, o.?controller.orValue(false))"
)
# An owner reference has no plural, so it is guessed in the way that Kubernetes guesses it.
_PLURAL = (
    "(o.kind.endsWith('s') ? o.kind + 'es' : o.kind.endsWith('y')"
    " ? o.kind.substring(0, size(o.kind) - 1) + 'ies' : o.kind + 's').lowerAscii()"
)
_OWNERS_STATUS = (
    "authorizer.group(o.apiVersion.contains('/') ? o.apiVersion.split('/')[0] : '')"
    f".resource({_PLURAL}).subresource('status').namespace(request.namespace)"
)
IS_FROM_ITS_CONTROLLER = (
    f"{_CONTROLLERS}.exists(o, {_OWNERS_STATUS}.check('update').allowed()"
    f" || {_OWNERS_STATUS}.check('patch').allowed())"
)
"""Anybody can name an owner, but only that owner's controller may write the owner's status."""


def is_gated(pod: str = "object") -> str:
    return f"{pod}.spec.?schedulingGates.orValue([]).exists(g, g.name == '{ADMISSION_GATE}')"


def label(name: str, obj: str = "object") -> str:
    return f"{obj}.?metadata.?labels[?'{name}']"


def annotation(name: str, obj: str = "object") -> str:
    return f"{obj}.?metadata.?annotations[?'{name}']"


_GATE = f"{{'name': '{ADMISSION_GATE}'}}"
_CREATED_BY = ("metadata", "annotations", CREATED_BY_ANNOTATION)
# Kubernetes refuses a gated pod that names its node. That must not stop an admitted job's pods.
_NEEDS_GATE = (
    f"!{is_gated()} && !(has(object.spec.nodeName) && {label(f'{GROUP}/podset')}.hasValue()"
    f" && {annotation(CREATED_BY_ANNOTATION)}.hasValue())"
)
GATING_MUTATIONS = [
    mutation(f"{annotation(CREATED_BY_ANNOTATION)}.hasValue()", remove(_CREATED_BY)),
    mutation(IS_FROM_ITS_CONTROLLER, put(_CREATED_BY, f"{_CONTROLLERS}[0].uid")),
    mutation("true", put(("metadata", "labels", MANAGED_LABEL), "'true'")),
    mutation(_NEEDS_GATE, append(("spec", "schedulingGates"), _GATE)),
]
"""For a pod that has the queue label. Repeating them changes nothing."""


def policies(mutating_version: str | None, scope: Scope) -> list[tuple[Resource, Json]]:
    gating = _gating_policy(mutating_version, scope) if mutating_version else []
    return [*gating, *_guarding_policy(scope), *_owners_policy(scope), *_warning_policy(scope)]


def matching(resource: Resource, scope: Scope, *operations: str) -> Json:
    spec = bindings.matching(scope, bindings.rule(resource, *operations))
    labelled = {"matchExpressions": [{"key": QUEUE_LABEL, "operator": "Exists"}]}
    spec["matchConstraints"]["objectSelector"] = labelled
    return spec


def validating(
    name: str, spec: Json, messages: dict[str, str], action: str = "Deny"
) -> list[tuple[Resource, Json]]:
    """`messages` holds, by condition, what to say when it is false."""
    spec = spec | {"validations": bindings.validations(messages)}
    return with_binding(POLICY_API, "Validating", name, spec, {"validationActions": [action]})


def _gating_policy(api_version: str, scope: Scope) -> list[tuple[Resource, Json]]:
    spec = matching(POD, scope, "CREATE")
    spec |= {"reinvocationPolicy": "IfNeeded", "mutations": GATING_MUTATIONS}
    return with_binding(api_version, "Mutating", "batchyard-gate-queued-pods", spec, {})


def _warning_policy(scope: Scope) -> list[tuple[Resource, Json]]:
    message = (
        "this pod starts at once and is charged as it stands, as this cluster has no"
        " MutatingAdmissionPolicy to gate it. To make it wait for quota, give it"
        f" spec.schedulingGates: [{{name: {ADMISSION_GATE}}}]"
    )
    messages = {f"{is_gated()} || size({_CONTROLLERS}) > 0": message}
    spec = matching(POD, scope, "CREATE")
    return validating("batchyard-warn-of-ungated-pods", spec, messages, "Warn")


def _owners_policy(scope: Scope) -> list[tuple[Resource, Json]]:
    """A pod's way up to a queued job leads through these, so their owners must be genuine too."""

    def makes_queued_pods(obj: str) -> str:
        in_template, own = label(QUEUE_LABEL, f"dyn({obj}).spec.template"), label(QUEUE_LABEL, obj)
        return f"({in_template}.hasValue() || request.kind.group == 'apps' && {own}.hasValue())"

    owners = [*job_kinds(scope), DEPLOYMENT]
    is_new = f"!({SAME_CONTROLLER}) || !{makes_queued_pods('oldObject')}"
    applies = f"{makes_queued_pods('object')} && {controlled_by(owners)} && ({is_new})"
    makers = (BATCH_JOB, REPLICA_SET, DEPLOYMENT, STATEFUL_SET)
    spec = bindings.matching(
        scope, *(bindings.rule(each, "CREATE", "UPDATE") for each in makers), unless=f"!({applies})"
    )
    messages = {
        f"{written_by_operator(owners)} || {MAY_ADMIT}": "its queued pods would run on its owner's"
        " quota, so only that owner's controller can name it: remove the owner reference"
    }
    return validating("batchyard-guard-owners-of-queued-pods", spec, messages)


def _guarding_policy(scope: Scope) -> list[tuple[Resource, Json]]:
    spec = matching(POD, scope, "CREATE", "UPDATE")
    spec["matchConstraints"]["resourceRules"][0]["resources"].append("pods/resize")
    messages = {f"oldObject != null || {each}": text for each, text in _of_new_pods().items()}
    messages |= {
        f"oldObject == null || {each} || {MAY_ADMIT}": text for each, text in _of_edits().items()
    }
    messages[f"request.?subResource.orValue('') != 'resize' || {is_gated()} || {NO_LARGER}"] = (
        "a queued pod cannot grow beyond what it was charged for: create a larger pod instead"
    )
    return validating("batchyard-guard-queued-pods", spec, messages)


def _of_new_pods() -> dict[str, str]:
    count = annotation(TOTAL_COUNT_ANNOTATION)
    name = f"{annotation(GROUP_NAME)}.or({label(GROUP_NAME)}).orValue('')"
    return {
        f"({name} != '') == {count}.hasValue()": f"a pod of a group needs both the label"
        f" {GROUP_NAME} and the annotation {TOTAL_COUNT_ANNOTATION}",
        f"{count}.orValue('1').matches('^[1-9][0-9]{{0,8}}$') && int({count}.orValue('1'))"
        f" <= {MAX_GROUP_SIZE}": f"the annotation {TOTAL_COUNT_ANNOTATION} must be a number of"
        f" pods from 1 to {MAX_GROUP_SIZE}",
    }


def _of_edits() -> dict[str, str]:
    queue, old_queue = label(QUEUE_LABEL), label(QUEUE_LABEL, "oldObject")
    # What a pod carried before it had the label was never checked, so it counts as new.
    records = " && ".join(
        f"{read(name)} == ({old_queue}.hasValue() ? {read(name, 'oldObject')} : optional.none())"
        for read, name in ((annotation, CHARGE_ANNOTATION), (annotation, CREATED_BY_ANNOTATION))
    )
    return {
        f"{is_gated()} || !{is_gated('oldObject')}": f"the gate {ADMISSION_GATE} is lifted when"
        " the pod is admitted: leave it, and see `batchyard explain`",
        f"{queue}.hasValue()": f"the label {QUEUE_LABEL} cannot be removed: create the pod anew",
        f"{is_gated()} || {old_queue}.orValue({queue}.orValue('')) == {queue}.orValue('')": (
            f"the label {QUEUE_LABEL} can be changed only while the pod waits: create it anew"
        ),
        records: f"only batchyard writes the annotations {CHARGE_ANNOTATION} and"
        f" {CREATED_BY_ANNOTATION}: leave them as they are",
    }


def _requests_no_more(new: str, old: str) -> str:
    new, old = (f"dyn({each}).?resources.?requests.orValue({{}})" for each in (new, old))
    return (
        f"{new}.all(name, name in {old}"
        f" && !quantity(string({new}[name])).isGreaterThan(quantity(string({old}[name]))))"
    )


NO_LARGER = " && ".join(
    [
        _requests_no_more("object.spec", "oldObject.spec"),
        *(
            f"object.spec.?{kind}.orValue([]).all(i, c,"
            f" {_requests_no_more('c', f'oldObject.spec.{kind}[i]')})"
            for kind in ("containers", "initContainers")
        ),
    ]
)
