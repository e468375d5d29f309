"""Builds Kubernetes' admission policies, which do the work of the upstreams' webhooks."""

from collections.abc import Set

from shared.api.crd import MANAGED_BY
from shared.api.resources import Json, Resource

POLICY_API = "admissionregistration.k8s.io/v1"
MUTATING_POLICY_VERSIONS = (POLICY_API, f"{POLICY_API}beta1")
MAY_ADMIT = (
    "authorizer.group('kueue.x-k8s.io').resource('workloads').namespace(request.namespace)"
    ".check('patch').allowed()"
)
"""CEL: the request is batchyard's or an administrator's, and not a job author's."""


def policy_resources(api_version: str, verb: str) -> tuple[Resource, Resource]:
    """The policy's and the binding's resource. `verb` is Mutating or Validating."""
    kind = f"{verb}AdmissionPolicy"
    stem = kind.lower().removesuffix("y")
    return (
        Resource(api_version, kind, f"{stem}ies", namespaced=False),
        Resource(api_version, f"{kind}Binding", f"{stem}ybindings", namespaced=False),
    )


def in_namespaces(namespaces: Set[str]) -> Json:
    """A part of `matchConstraints`. No namespaces means all."""
    named = {"key": "kubernetes.io/metadata.name", "operator": "In", "values": sorted(namespaces)}
    return {"namespaceSelector": {"matchExpressions": [named]}} if namespaces else {}


def with_binding(
    api_version: str, verb: str, name: str, policy: Json, binding: Json
) -> list[tuple[Resource, Json]]:
    metadata = {"name": name, "labels": {MANAGED_BY: "batchyard"}}
    specs = (policy, binding | {"policyName": name})
    return [
        (each, each.manifest(metadata, spec=spec))
        for each, spec in zip(policy_resources(api_version, verb), specs, strict=True)
    ]
