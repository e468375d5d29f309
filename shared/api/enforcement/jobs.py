"""Keeps the jobs of the described kinds in a queue. Our own kinds need no policy for that."""

from shared.api.admission_policy import MAY_ADMIT, with_binding
from shared.api.batch import BATCH_JOB
from shared.api.described.children import controlled_by, written_by_operator
from shared.api.described.kinds import described_kinds
from shared.api.described.policies import by_kind, field, suspend_patch
from shared.api.enforcement.bindings import (
    Policies,
    asking_for_a_queue,
    matching,
    refusing_where_required,
    rule,
    where_managed,
)
from shared.api.enforcement.owners import (
    HERE,
    SAME_CONTROLLER,
    is_from_a_job,
    job_kinds,
    no_forged_owner,
)
from shared.api.json_patches import mutation, put
from shared.api.kueue.common import QUEUE_LABEL
from shared.api.managed import DEFAULT_QUEUE, is_listed_for_default
from shared.api.pods.policies import label
from shared.api.pods.serving import DEPLOYMENT, REPLICA_SET, STATEFUL_SET
from shared.api.scope import Scope

HAS_A_QUEUE = f"{label(QUEUE_LABEL)}.hasValue()"
TO_THE_DEFAULT_QUEUE = mutation(
    "true", put(("metadata", "labels", QUEUE_LABEL), f"'{DEFAULT_QUEUE}'")
)

_IN_BETWEEN = (REPLICA_SET, DEPLOYMENT, STATEFUL_SET)
"""A job may make its pods through these, so they too can be its children."""
_SAME_SPEC = "dyn(object).?spec == dyn(oldObject).?spec"
_IS_BATCH_JOB = f"request.resource.group == '{BATCH_JOB.group}'"
_IS_ITS_OPERATOR = (
    "authorizer.group(request.resource.group).resource(request.resource.resource)"
    ".subresource('status').namespace(request.namespace).check('update').allowed()"
)
_HAS_ENDED = (
    "dyn(oldObject).?status.?conditions.orValue([])"
    ".exists(c, c.type in ['Complete', 'Completed', 'Succeeded', 'Failed'] && c.status == 'True')"
)


def policies(mutating_version: str | None, scope: Scope) -> Policies:
    return [
        *(_defaulting(mutating_version, scope) if mutating_version else ()),
        *_asking(scope),
        *_guarding_jobs(scope),
        *_guarding_children(scope),
    ]


def _defaulting(api_version: str, scope: Scope) -> Policies:
    """One policy does not see the label that another adds, so this one also suspends the job."""
    kinds = described_kinds(scope)
    rules = (rule(each.resource, "CREATE") for each in kinds)
    suspend = {"expression": by_kind(kinds, suspend_patch, "[]")}
    spec = matching(scope, *rules, unless=f"{HAS_A_QUEUE} || {is_from_a_job(scope)}") | {
        "reinvocationPolicy": "IfNeeded",
        "mutations": [TO_THE_DEFAULT_QUEUE, {"patchType": "JSONPatch", "jsonPatch": suspend}],
    }
    policy = with_binding(api_version, "Mutating", "batchyard-default-queue-of-jobs", spec, {})
    return where_managed(policy, scope, is_listed_for_default)


def _asking(scope: Scope) -> Policies:
    kinds = described_kinds(scope)
    messages = {
        f"{HAS_A_QUEUE} && {_is_suspended(scope)}": "a job in this namespace must wait for quota,"
        " and the cluster has no MutatingAdmissionPolicy to see to that: give it the label"
        f" {QUEUE_LABEL}: {DEFAULT_QUEUE}, or another LocalQueue's name, and suspend: true"
    }
    rules = (rule(each.resource, "CREATE") for each in kinds)
    spec = matching(scope, *rules, unless=is_from_a_job(scope))
    name = "batchyard-require-queue-of-jobs"
    return asking_for_a_queue(name, spec, messages, scope, is_listed_for_default)


def _guarding_jobs(scope: Scope) -> Policies:
    """A job's operator must go on stopping its pods, and we must be able to find them."""
    finalizers = "metadata.?finalizers.orValue([])"
    no_new_finalizer = (
        f"object.{finalizers}.all(f, oldObject != null && f in oldObject.{finalizers})"
    )
    orphans = (
        "dyn(request.options).?propagationPolicy.orValue('') == 'Orphan'"
        " || dyn(request.options).?orphanDependents.orValue(false)"
    )
    is_a_child = controlled_by(job_kinds(scope), "oldObject")
    messages = {
        "request.?subResource.orValue('') != 'scale'": f"{HERE}, so more pods need more quota:"
        " edit the job itself, with suspend: true in the same change",
        f"request.operation != 'UPDATE' || {label(QUEUE_LABEL, 'oldObject')}.hasValue()"
        f" || {is_a_child} || {_SAME_SPEC} || {_is_suspended(scope)}": f"{HERE}, and this job is"
        f" in no queue: give it the label {QUEUE_LABEL}, with suspend: true in the same change",
        f"request.operation != 'CREATE' || !({_IS_BATCH_JOB})"
        " || !dyn(object).spec.?manualSelector.orValue(false)": f"{HERE}, so a Job's pods must have"
        " the labels that Kubernetes gives them: remove spec.manualSelector and spec.selector",
        f"object == null || {_IS_BATCH_JOB} || {no_new_finalizer} || {_IS_ITS_OPERATOR}": f"{HERE},"
        " and a finalizer would keep this job's pods running once it is deleted: remove it",
        f"request.operation != 'DELETE' || {_IS_BATCH_JOB} || !({orphans})": f"{HERE}, so a job's"
        " pods cannot outlive it: delete it without --cascade=orphan",
    }
    resources = [each.resource for each in described_kinds(scope)]
    rules = [rule(each, "CREATE", "UPDATE", "DELETE") for each in resources]
    rules += [rule(each, "UPDATE", subresource="scale") for each in resources]
    spec = matching(scope, *rules, unless=MAY_ADMIT)
    return refusing_where_required("batchyard-enforce-quota-of-jobs", spec, messages)


def _guarding_children(scope: Scope) -> Policies:
    kinds = job_kinds(scope)
    is_free = (
        f"oldObject == null || !{controlled_by(kinds, 'oldObject')}"
        f" || {written_by_operator(kinds, 'oldObject')}"
    )
    # Its operator would make another at once, while the old one's pods may take long to stop.
    may_go = f"{_HAS_ENDED} || has(namespaceObject.metadata.deletionTimestamp)"
    messages = no_forged_owner(scope) | {
        f"(object == null ? {may_go} : {SAME_CONTROLLER} && {_SAME_SPEC}) || {is_free}": "this runs"
        " on the quota of the job that owns it: change or delete that one instead"
    }
    resources = (*(each.resource for each in described_kinds(scope)), *_IN_BETWEEN)
    rules = (rule(each, "CREATE", "UPDATE", "DELETE") for each in resources)
    spec = matching(scope, *rules, unless=MAY_ADMIT)
    return refusing_where_required("batchyard-enforce-quota-of-children", spec, messages)


def _is_suspended(scope: Scope) -> str:
    kinds = described_kinds(scope)
    each = by_kind(kinds, lambda k: f"{field('object', k.suspend)}.orValue(false) == true", "false")
    return f"({each})"
