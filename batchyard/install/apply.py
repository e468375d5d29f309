"""Puts batchyard's CRDs and admission policies into a cluster."""

import re
import time
from collections.abc import Callable
from pathlib import Path

from batchyard.install.other_operators import RIVALS
from batchyard.install.policies import install_policies, policies
from batchyard.install.take_over import others_crds, take_over
from shared.api.catalog import controller_for, definitions_in
from shared.api.crd import MANAGED_BY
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
    _refuse_anothers(kube, scope)
    for resource, obj in _foundations(scope):
        kube.apply(resource, obj)
    for definition in definitions_in(scope):
        _wait_until_served(kube, definition.resource)
        report(f"{definition.resource.name} is installed")
    report(install_policies(kube, scope))


def manifests(mutating_policy_version: str | None) -> list[Json]:
    """What `install` applies to a cluster that serves MutatingAdmissionPolicy in that version."""
    scope = settings().scope
    return [obj for _, obj in (*_foundations(scope), *policies(mutating_policy_version, scope))]


def _foundations(scope: Scope) -> list[tuple[Resource, Json]]:
    metadata = {"name": SYSTEM_NAMESPACE, "labels": {MANAGED_BY: "batchyard"}}
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}
    return [(NAMESPACE, namespace), *((CRD, each.manifest()) for each in definitions_in(scope))]


def refuse_old_kubernetes(version: str) -> None:
    if (found := re.match(r"v1\.(\d+)", version)) and int(found[1]) < _OLDEST_MINOR:
        raise Problem(
            f"batchyard needs Kubernetes 1.{_OLDEST_MINOR} or later, and this is {version},"
            " so nothing was changed: upgrade the cluster"
        )


def _refuse_anothers(kube: Kube, scope: Scope) -> None:
    for definition, _ in others_crds(kube, scope):
        resource = definition.resource
        rival = next(each for each in RIVALS if each.owns(resource.group))
        raise Problem(
            f"the CRD {resource.name} was installed by something else, so nothing was changed."
            f" Either stop {rival.name} and run `batchyard install --take-over`, or leave it the"
            f" kind by adding {controller_for(definition)} to BATCHYARD_DISABLED_CONTROLLERS"
        )


def _wait_until_served(kube: Kube, resource: Resource) -> None:
    deadline = time.monotonic() + _READY_SECONDS
    while True:
        try:
            next(kube.pages(resource))
            return
        except ApiError as error:
            if time.monotonic() > deadline:
                raise Problem(f"the API server does not serve {resource.name}: {error}") from None
        time.sleep(0.1)
