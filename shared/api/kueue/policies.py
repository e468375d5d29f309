"""The admission policies that stand in for Kueue's validating webhooks."""

from collections.abc import Iterable, Set

from shared.api.admission_policy import POLICY_API, in_namespaces, with_binding
from shared.api.kueue import queue_checks, workload_checks
from shared.api.kueue.annotations import JOB_KIND_LABEL
from shared.api.kueue.common import GROUP
from shared.api.kueue.validation import VARIABLES, unless_kind_is
from shared.api.kueue.workload import WORKLOAD
from shared.api.resources import Json, Resource
from shared.api.scope import Scope

_IS_A_JOBS = f"dyn(object).metadata.?labels[?'{JOB_KIND_LABEL}'].hasValue()"
_HAS_CHECKS = "dyn(object).?status.?admissionChecks.hasValue()"


def policies(mutating_version: str | None, scope: Scope) -> list[tuple[Resource, Json]]:
    of_queues = [
        check.validation(exempt=unless_kind_is(kinds))
        for kinds, checks in queue_checks.CHECKS
        for check in checks
    ]
    of_specs = [check.validation(exempt="false") for check in workload_checks.SPEC_CHECKS]
    of_statuses = [
        *(check.validation(exempt=_IS_A_JOBS) for check in workload_checks.STATUS_CHECKS),
        *(check.validation(exempt="false") for check in workload_checks.OF_ALL),
    ]
    queues = {kind.plural for kinds, _ in queue_checks.CHECKS for kind in kinds}
    # A request changes either the status or the rest, so it pays for one of these two policies.
    return [
        *_policy("batchyard-validate-queues", queues, frozenset(), validations=of_queues),
        *_policy(
            "batchyard-validate-workloads",
            [WORKLOAD.plural],
            scope.namespaces,
            validations=of_specs,
            matchConditions=[_needs_checking(f"!{_IS_A_JOBS}")],
        ),
        *_policy(
            "batchyard-validate-workload-statuses",
            [f"{WORKLOAD.plural}/status"],
            scope.namespaces,
            validations=of_statuses,
            matchConditions=[_needs_checking(f"!{_IS_A_JOBS} || {_HAS_CHECKS}")],
        ),
    ]


def _needs_checking(expression: str) -> Json:
    """Most writes are to the Workloads of our own jobs, and skip a policy with this one test."""
    return {"name": "needs-checking", "expression": expression}


def _policy(
    name: str, resources: Iterable[str], namespaces: Set[str], **fields: list[Json]
) -> list[tuple[Resource, Json]]:
    rule = {
        "apiGroups": [GROUP],
        "apiVersions": ["*"],
        "resources": sorted(resources),
        "operations": ["CREATE", "UPDATE"],
    }
    spec = {
        "failurePolicy": "Fail",
        "matchConstraints": {"resourceRules": [rule]} | in_namespaces(namespaces),
        "variables": VARIABLES,
        **fields,
    }
    return with_binding(POLICY_API, "Validating", name, spec, {"validationActions": ["Deny"]})
