"""Kubernetes' own Job, and the admission policies that keep a queued one from starting early."""

from collections.abc import Set

from shared.api.admission_policy import POLICY_API, in_namespaces, with_binding
from shared.api.kueue.common import GROUP, QUEUE_LABEL
from shared.api.resources import Json, Resource

BATCH_JOB = Resource("batch/v1", "Job", "jobs")
BEFORE_START_ANNOTATION = "batchyard.io/before-start"

_SUSPENDED = "spec.?suspend.orValue(false)"
_QUEUE = f"metadata.?labels[?'{QUEUE_LABEL}'].orValue('')"
_GROWS = (
    "object.spec.parallelism > oldObject.spec.parallelism"
    " || object.spec.?completions.orValue(0) > oldObject.spec.?completions.orValue(0)"
)
_MAY_ADMIT = (
    f"authorizer.group('{GROUP}').resource('workloads').namespace(request.namespace)"
    ".check('patch').allowed()"
)
_BEFORE_START = f"metadata.?annotations[?'{BEFORE_START_ANNOTATION}']"
# The permission stops an author. Starting a Job also changes its template or saves it, which tells
# a start from an administrator's ordinary edit.
_IS_A_START = (
    f"(object.spec.template != oldObject.spec.template || !oldObject.{_BEFORE_START}.hasValue()"
    f" && object.{_BEFORE_START}.orValue('').contains('admittedParallelism')) && {_MAY_ADMIT}"
)


def policies(mutating_version: str | None, namespaces: Set[str]) -> list[tuple[Resource, Json]]:
    suspending = suspending_policy(mutating_version, namespaces) if mutating_version else []
    return [*suspending, *guarding_policy(namespaces)]


def suspending_policy(api_version: str, namespaces: Set[str]) -> list[tuple[Resource, Json]]:
    mutation = {
        "patchType": "ApplyConfiguration",
        "applyConfiguration": {"expression": "Object{spec: Object.spec{suspend: true}}"},
    }
    spec = _matching(namespaces, "CREATE")
    spec |= {"reinvocationPolicy": "IfNeeded", "mutations": [mutation]}
    return with_binding(api_version, "Mutating", "batchyard-suspend-queued-jobs", spec, {})


def guarding_policy(namespaces: Set[str]) -> list[tuple[Resource, Json]]:
    """Kubernetes runs whatever an unsuspended Job asks for, so quota rests on these refusals."""
    of_unsuspended = {
        "oldObject != null": f"a Job with the label {QUEUE_LABEL} must be created with"
        " spec.suspend: true, as this cluster has no MutatingAdmissionPolicy to set it",
        f"oldObject == null || object.{_QUEUE} == oldObject.{_QUEUE}": f"the label {QUEUE_LABEL}"
        " can be changed only with spec.suspend: true",
        f"oldObject == null || oldObject.{_SUSPENDED} || !({_GROWS})": "more pods need more quota:"
        " set spec.suspend: true in the same change, and the Job will queue again",
        f"oldObject == null || !oldObject.{_SUSPENDED} || {_IS_A_START}": "a queued Job is"
        " resumed when it is admitted: leave spec.suspend: true, and see `batchyard explain`",
    }
    validations = [
        {"expression": f"object.{_SUSPENDED} || {condition}", "message": message}
        for condition, message in of_unsuspended.items()
    ]
    validations.append(
        {
            "expression": f"object.metadata.?labels[?'{QUEUE_LABEL}'].hasValue() || {_MAY_ADMIT}",
            "message": f"the label {QUEUE_LABEL} cannot be removed: name another queue, or create"
            " the Job anew",
        }
    )
    spec = _matching(namespaces, "CREATE", "UPDATE") | {"validations": validations}
    binding = {"validationActions": ["Deny"]}
    return with_binding(POLICY_API, "Validating", "batchyard-guard-queued-jobs", spec, binding)


def _matching(namespaces: Set[str], *operations: str) -> Json:
    rule = {
        "apiGroups": [BATCH_JOB.group],
        "apiVersions": [BATCH_JOB.version],
        "resources": [BATCH_JOB.plural],
        "operations": list(operations),
    }
    selector = {"matchExpressions": [{"key": QUEUE_LABEL, "operator": "Exists"}]}
    constraints = {"resourceRules": [rule], "objectSelector": selector} | in_namespaces(namespaces)
    return {"failurePolicy": "Fail", "matchConstraints": constraints}
