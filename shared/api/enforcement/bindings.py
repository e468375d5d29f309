"""Says in which namespaces a policy acts, and on which kinds. `managed.py` has the same in Python.

A selector cannot say "or". So a policy has one binding for the namespaces that require a queue,
and another for those that the Configuration file manages.
"""

from collections.abc import Callable, Iterator

from shared.api.admission_policy import POLICY_API, in_namespaces, with_binding
from shared.api.described.kinds import described_kinds
from shared.api.kueue.configuration import Configuration
from shared.api.managed import REQUIRE_QUEUE_LABEL, is_listed
from shared.api.pods.serving import TEMPLATE_PATHS
from shared.api.resources import POD, Json, Resource
from shared.api.scope import Scope

Policies = list[tuple[Resource, Json]]
Listed = Callable[[Configuration, Resource], bool]

_SUFFIX = "-where-required"
_DENY = {"validationActions": ["Deny"]}
_WARN = {"validationActions": ["Warn"]}


def where_managed(policies: Policies, scope: Scope, listed: Listed = is_listed) -> Policies:
    """Replaces each binding, which selects everything, by those two."""
    return [
        (resource, each)
        for resource, obj in policies
        for each in (_both(obj, scope, listed) if _is_binding(resource) else [obj])
    ]


def refusing_where_required(name: str, spec: Json, messages: dict[str, str]) -> Policies:
    """`messages` holds, by condition, what to say when it is false."""
    policy = spec | {"validations": validations(messages)}
    return with_binding(POLICY_API, "Validating", name, policy, _DENY | _where_required())


def asking_for_a_queue(
    name: str, spec: Json, messages: dict[str, str], scope: Scope, listed: Listed
) -> Policies:
    """It refuses where a queue is required, and only warns under manageJobsWithoutQueueName."""
    policy = spec | {"validations": validations(messages)}
    refusal = with_binding(POLICY_API, "Validating", name, policy, _DENY)
    own, (resource, managed), required = where_managed(refusal, scope, listed)
    return [own, (resource, managed | {"spec": managed["spec"] | _WARN}), required]


def validations(messages: dict[str, str]) -> list[Json]:
    return [{"expression": rule, "message": message} for rule, message in messages.items()]


def matching(scope: Scope, *rules: Json, unless: str = "") -> Json:
    constraints = {"resourceRules": list(rules)} | in_namespaces(scope.namespaces)
    exemption = {"matchConditions": [{"name": "not-exempt", "expression": f"!({unless})"}]}
    return {"failurePolicy": "Fail", "matchConstraints": constraints} | (
        exemption if unless else {}
    )


def rule(resource: Resource, *operations: str, subresource: str = "") -> Json:
    return {
        "apiGroups": [resource.group],
        "apiVersions": [resource.version],
        "resources": [f"{resource.plural}/{subresource}".removesuffix("/")],
        "operations": list(operations),
    }


def _is_binding(resource: Resource) -> bool:
    return resource.kind.endswith("Binding")


def _both(binding: Json, scope: Scope, listed: Listed) -> Iterator[Json]:
    selector = scope.kueue.managed_jobs_namespace_selector.to_json()
    selector["matchExpressions"] = [*selector.get("matchExpressions", ()), _requirement("NotIn")]
    kinds = (*(each.resource for each in described_kinds(scope)), *TEMPLATE_PATHS, POD)
    left_out = [
        rule(kind, "*") | {"apiVersions": ["*"], "resources": [f"{kind.plural}/*"]}
        for kind in kinds
        if not listed(scope.kueue, kind)
    ]
    match = {"namespaceSelector": selector} | (
        {"excludeResourceRules": left_out} if left_out else {}
    )
    yield binding | {"spec": binding["spec"] | {"matchResources": match}}
    if _WARN.items() <= binding["spec"].items():
        return  # It says that work starts without waiting, which is refused where it must not.
    metadata = binding["metadata"] | {"name": binding["metadata"]["name"] + _SUFFIX}
    yield binding | {"metadata": metadata, "spec": binding["spec"] | _where_required()}


def _where_required() -> Json:
    return {"matchResources": {"namespaceSelector": {"matchExpressions": [_requirement("In")]}}}


def _requirement(operator: str) -> Json:
    return {"key": REQUIRE_QUEUE_LABEL, "operator": operator, "values": ["true"]}
