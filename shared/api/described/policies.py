"""The admission policies that keep a queued job of a described kind within its quota.

An operator runs whatever an unsuspended job asks for, so quota rests on these refusals. Their names
do not depend on the descriptions, so neither do the rights to install and remove them.
"""

from collections.abc import Callable, Sequence

from shared.api.admission_policy import MAY_ADMIT, POLICY_API, in_namespaces, with_binding
from shared.api.batch import BATCH_JOB, BEFORE_START_ANNOTATION, OF_AN_UNSUSPENDED_JOB
from shared.api.described import children
from shared.api.described.description import Description
from shared.api.described.kinds import described_kinds
from shared.api.kueue.common import GROUP, QUEUE_LABEL
from shared.api.resources import Json, Resource
from shared.api.scope import Scope

Policies = list[tuple[Resource, Json]]
Kinds = Sequence[Description]

_QUEUE = f"metadata.?labels[?'{QUEUE_LABEL}']"
_BEFORE_START = f"metadata.?annotations[?'{BEFORE_START_ANNOTATION}']"
_STAYS_SUSPENDED = "variables.suspended || oldObject == null"
_SUSPEND = "' + variables.suspendField + ': true"
"""Within a message, this becomes the kind's own field, as in `spec.suspend: true`."""


def policies(mutating_version: str | None, scope: Scope) -> Policies:
    kinds = described_kinds(scope)
    return [
        *(_suspending(mutating_version, kinds, scope) if mutating_version else ()),
        *_warning(kinds, scope),
        *_guarding_children(kinds, scope),
        *_guarding(kinds, scope),
    ]


def field(obj: str, path: str) -> str:
    """CEL for the optional value at a path."""
    return f"dyn({obj})" + "".join(f"[?'{name}']" for name in path.split("."))


def by_kind(kinds: Kinds, expression: Callable[[Description], str], otherwise: str) -> str:
    """CEL that picks the expression for the kind of the request's object."""
    alike: dict[str, list[str]] = {}
    for kind in kinds:
        alike.setdefault(expression(kind), []).append(kind.resource.name)
    resource = "request.resource.resource + '.' + request.resource.group"
    cases = (f"{resource} in {names} ? ({text}) : " for text, names in alike.items())
    return "".join(cases) + otherwise


def suspend_patch(kind: Description) -> str:
    """CEL for a JSON patch that suspends the job, and adds what is missing on the way there."""
    names, value, cases = kind.suspend.split("."), "true", ""
    while len(names) > 1:
        patch = f"[JSONPatch{{op: 'add', path: '/{'/'.join(names)}', value: {value}}}]"
        value = f"{{'{names.pop()}': {value}}}"
        cases += f"{field('object', '.'.join(names))}.hasValue() ? {patch} : "
    return cases + f"[JSONPatch{{op: 'add', path: '/spec', value: {value}}}]"


def is_an_operators_child(kinds: Kinds) -> str:
    """CEL: an operator writes a child of one of its jobs, which runs on that job's quota."""

    def of_kind(kind: Description) -> str:
        parents = children.parents_among(kinds, kind)
        return children.written_by_operator(parents) if parents else "false"

    return f"({by_kind(kinds, of_kind, 'false')}) && !{children.is_queued_alone('oldObject')}"


def _suspending(api_version: str, kinds: Kinds, scope: Scope) -> Policies:
    patch = {"expression": by_kind(kinds, suspend_patch, "[]")}
    spec = _of_queued_jobs(kinds, scope, "CREATE") | {
        "reinvocationPolicy": "IfNeeded",
        "mutations": [{"patchType": "JSONPatch", "jsonPatch": patch}],
    }
    return with_binding(api_version, "Mutating", "batchyard-suspend-queued-jobs", spec, {})


def _warning(kinds: Kinds, scope: Scope) -> Policies:
    """Only where there is no MutatingAdmissionPolicy can a job be born running."""
    rules = {
        f"variables.suspended || {_is(BATCH_JOB)}": "this job starts without waiting for quota,"
        f" and is charged as it stands: create it with {_SUSPEND}, as this cluster has no"
        " MutatingAdmissionPolicy to set that"
    }
    spec = _of_queued_jobs(kinds, scope, "CREATE") | {"variables": _variables(kinds)}
    return _validating("batchyard-warn-of-unsuspended-jobs", spec, rules, "Warn")


def _guarding(kinds: Kinds, scope: Scope) -> Policies:
    def is_unchanged(kind: Description) -> str:
        paths = kind.charged_fields
        return " && ".join(f"{field('object', p)} == {field('oldObject', p)}" for p in paths)

    others = [kind for kind in kinds if kind.resource != BATCH_JOB]
    runs_on = f"{_STAYS_SUSPENDED} || variables.wasSuspended || {_is(BATCH_JOB)}"
    saves_spec = f"object.{_BEFORE_START} != oldObject.{_BEFORE_START}"
    rules = {
        f"!({_is(BATCH_JOB)}) || variables.suspended || {rule}": message
        for rule, message in OF_AN_UNSUSPENDED_JOB.items()
    } | {
        f"{_STAYS_SUSPENDED} || object.{_QUEUE} == oldObject.{_QUEUE}": f"the label {QUEUE_LABEL}"
        f" can be changed only with {_SUSPEND}",
        f"object.{_QUEUE}.hasValue() || {MAY_ADMIT}": f"the label {QUEUE_LABEL} cannot be removed:"
        " name another queue, or create the job anew",
        f"{runs_on} || ({by_kind(others, is_unchanged, 'true')})": "its pods have quota as they"
        f" are: set {_SUSPEND} in the same change, and the job will queue again",
        f"{runs_on} || !({saves_spec}) || {MAY_ADMIT}": f"the annotation {BEFORE_START_ANNOTATION}"
        f" can be changed only with {_SUSPEND}",
        # The permission stops an author, and the annotation an administrator's ordinary edit.
        f"{_STAYS_SUSPENDED} || !variables.wasSuspended || {_is(BATCH_JOB)}"
        f" || {saves_spec} && object.{_BEFORE_START}.hasValue() && {MAY_ADMIT}": "a queued job is"
        f" resumed when it is admitted: leave {_SUSPEND}, and see `batchyard explain`",
    }
    spec = _of_queued_jobs(kinds, scope, "CREATE", "UPDATE") | {"variables": _variables(kinds)}
    return _validating("batchyard-guard-queued-jobs", spec, rules)


def _guarding_children(kinds: Kinds, scope: Scope) -> Policies:
    parents = children.parents_among(kinds, *kinds)
    made = [
        kind for kind in kinds if kind.resource == BATCH_JOB or children.parents_among(kinds, kind)
    ]
    was_a_child = f"oldObject != null && {children.controlled_by(parents, 'oldObject')}"
    controller = "metadata.?ownerReferences.orValue([]).filter(o, o.?controller.orValue(false))"
    same_parent = f"oldObject != null && object.{controller} == oldObject.{controller}"
    alone, was_alone = map(children.is_queued_alone, ("object", "oldObject"))
    # A policy cannot see the parent. A Job that runs with none of these signs has no queued one.
    pod_set = f"dyn(oldObject).spec.template.?metadata.?labels[?'{GROUP}/podset']"
    may_be_charged = (
        f"!({_is(BATCH_JOB)}) || variables.wasSuspended || oldObject.{_QUEUE}.hasValue()"
        f" || {pod_set}.hasValue()"
    )
    rules = {
        f"!object.{_QUEUE}.hasValue() || {same_parent} || !{children.controlled_by(parents)}"
        f" || {children.written_by_operator(parents)}": "only its operator can make a queued job"
        " the child of another job: remove the owner reference",
        f"!({was_a_child}) || {was_alone} || !({may_be_charged})"
        f" || {same_parent} && dyn(object).spec == dyn(oldObject).spec"
        f" || {children.written_by_operator(parents, 'oldObject')} || {MAY_ADMIT}": "this job runs"
        " on the quota of the job that owns it: change that one instead",
        f"!{alone} || {was_alone} || {MAY_ADMIT}": "only batchyard sets the annotation"
        f" {children.QUEUED_ALONE_ANNOTATION}",
    }
    is_a_child = f"{children.controlled_by(parents)} || {was_a_child}"
    spec = _matching(made, scope, "CREATE", "UPDATE") | {
        "matchConditions": [{"name": "is-a-child", "expression": is_a_child}],
        "variables": _variables(made),
    }
    return _validating("batchyard-guard-child-jobs", spec, rules)


def _variables(kinds: Kinds) -> list[Json]:
    def is_suspended(obj: str) -> str:
        return by_kind(kinds, lambda k: f"{field(obj, k.suspend)}.orValue(false) == true", "false")

    expressions = {
        "suspended": is_suspended("object"),
        "wasSuspended": is_suspended("oldObject"),
        "suspendField": by_kind(kinds, lambda kind: f"'{kind.suspend}'", "''"),
    }
    return [{"name": name, "expression": text} for name, text in expressions.items()]


def _is(resource: Resource) -> str:
    return f"request.kind.group == '{resource.group}' && request.kind.kind == '{resource.kind}'"


def _validating(name: str, spec: Json, rules: dict[str, str], action: str = "Deny") -> Policies:
    validations = [
        {"expression": rule, "messageExpression": f"'{message}'"} for rule, message in rules.items()
    ]
    spec = spec | {"validations": validations}
    return with_binding(POLICY_API, "Validating", name, spec, {"validationActions": [action]})


def _of_queued_jobs(kinds: Kinds, scope: Scope, *operations: str) -> Json:
    spec = _matching(kinds, scope, *operations)
    labelled = {"matchExpressions": [{"key": QUEUE_LABEL, "operator": "Exists"}]}
    spec["matchConstraints"]["objectSelector"] = labelled
    not_a_child = {"name": "not-a-child", "expression": f"!({is_an_operators_child(kinds)})"}
    return spec | {"matchConditions": [not_a_child]}


def _matching(kinds: Kinds, scope: Scope, *operations: str) -> Json:
    rules = [
        {
            "apiGroups": [kind.resource.group],
            "apiVersions": [kind.resource.version],
            "resources": [kind.plural],
            "operations": list(operations),
        }
        for kind in kinds
    ]
    constraints = {"resourceRules": rules} | in_namespaces(scope.namespaces)
    return {"failurePolicy": "Fail", "matchConstraints": constraints}
