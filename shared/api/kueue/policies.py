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
# Most writes are to the Workloads of our own jobs, and skip the policy with this one test.
_NEEDS_CHECKING = {
    "name": "needs-checking",
    "expression": f"!{_IS_A_JOBS} || dyn(object).?status.?admissionChecks.hasValue()",
}


def policies(mutating_version: str | None, scope: Scope) -> list[tuple[Resource, Json]]:
    of_queues = [
        check.validation(exempt=unless_kind_is(kinds))
        for kinds, checks in queue_checks.CHECKS
        for check in checks
    ]
    of_workloads = [
        *(check.validation(exempt=_IS_A_JOBS) for check in workload_checks.OF_OTHERS),
        *(check.validation(exempt="false") for check in workload_checks.OF_ALL),
    ]
    queues = {kind.plural for kinds, _ in queue_checks.CHECKS for kind in kinds}
    workloads = [WORKLOAD.plural, f"{WORKLOAD.plural}/status"]
    return [
        *_policy("batchyard-validate-queues", queues, frozenset(), validations=of_queues),
        *_policy(
            "batchyard-validate-workloads",
            workloads,
            scope.namespaces,
            validations=of_workloads,
            matchConditions=[_NEEDS_CHECKING],
        ),
    ]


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
