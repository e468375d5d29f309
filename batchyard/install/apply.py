"""Puts batchyard's CRDs and admission policies into a cluster."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from batchyard.install.other_operators import is_ours, operator_of
from batchyard.install.policies import install_policies, policies
from batchyard.install.polling import wait_until_clear
from batchyard.install.take_over import foreign_crds, take_over
from shared.api.catalog import definitions_in, definitions_of
from shared.api.crd import MANAGED_BY
from shared.api.registrations import REGISTRATIONS
from shared.api.resources import CRD, NAMESPACE, SYSTEM_NAMESPACE, Json, Resource
from shared.api.scope import Scope
from shared.errors import Problem
from shared.kube.client import Kube
from shared.kube.errors import ApiError
from shared.settings import settings

_READY_SECONDS = 60
_OLDEST_MINOR = 33
"""The first whose CRD rules may use two-variable comprehensions."""


def install(
    kube: Kube, report: Callable[[str], None] = lambda line: None, *, save_to: Path | None = None
) -> None:
    """Changes nothing if they are up to date, and returns once they are served.

    With `save_to`, it takes over from other operators, and saves there what it replaces.
    """
    refuse_old_kubernetes(kube.transport.request("GET", "/version")["gitVersion"])
    scope = settings().scope
    if save_to:
        take_over(kube, scope, save_to, report)
    _refuse_foreign_crds(kube, scope)
    for resource, obj in _namespace_and_crds(scope):
        if resource != CRD or not _is_anothers(kube, obj):
            kube.apply(resource, obj)
    for definition in definitions_in(scope):
        wait_until_clear(partial(_not_served, kube, definition.resource), _READY_SECONDS)
        report(f"{definition.resource.name} is installed")
    report(install_policies(kube, scope))


def manifests(mutating_policy_version: str | None) -> list[Json]:
    """What `install` applies to a cluster that serves MutatingAdmissionPolicy in that version."""
    scope = settings().scope
    return [
        obj for _, obj in (*_namespace_and_crds(scope), *policies(mutating_policy_version, scope))
    ]


def _namespace_and_crds(scope: Scope) -> list[tuple[Resource, Json]]:
    metadata = {"name": SYSTEM_NAMESPACE, "labels": {MANAGED_BY: "batchyard"}}
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}
    return [(NAMESPACE, namespace), *((CRD, each.manifest()) for each in definitions_in(scope))]


def refuse_old_kubernetes(version: str) -> None:
    if (found := re.match(r"v1\.(\d+)", version)) and int(found[1]) < _OLDEST_MINOR:
        raise Problem(
            f"batchyard needs Kubernetes 1.{_OLDEST_MINOR} or later, and this is {version},"
            " so nothing was changed: upgrade the cluster"
        )


def _refuse_foreign_crds(kube: Kube, scope: Scope) -> None:
    for definition, _ in foreign_crds(kube, scope):
        resource = definition.resource
        controller = next(each.name for each in REGISTRATIONS if definition in definitions_of(each))
        raise Problem(
            f"the CRD {resource.name} was installed by something else, so nothing was changed."
            f" Either stop {operator_of(resource.group).name} and run `batchyard install"
            f" --take-over`, or leave it the kind by adding {controller} to"
            " BATCHYARD_DISABLED_CONTROLLERS"
        )


def _is_anothers(kube: Kube, crd: Json) -> bool:
    installed = kube.get(CRD, None, crd["metadata"]["name"])
    return installed is not None and not is_ours(installed)


def _not_served(kube: Kube, resource: Resource) -> str:
    try:
        next(kube.pages(resource))
    except ApiError as error:
        return f"the API server does not serve {resource.name}: {error}"
    return ""
