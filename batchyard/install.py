"""Puts batchyard's CRDs and admission policies into a cluster."""

import re
import time
from collections.abc import Callable

from batchyard.install_policies import install_policies
from shared.api.catalog import definitions_in
from shared.api.crd import MANAGED_BY
from shared.api.resources import CRD, NAMESPACE, SYSTEM_NAMESPACE, Resource
from shared.errors import Problem
from shared.kube.client import Kube
from shared.kube.errors import ApiError
from shared.settings import settings

_READY_SECONDS = 60
_OLDEST_MINOR = 33
"""The first whose CRD rules may use two-variable comprehensions."""


def install(kube: Kube, report: Callable[[str], None] = lambda line: None) -> None:
    """Changes nothing if they are up to date, and returns once they are served."""
    refuse_old_kubernetes(kube.transport.request("GET", "/version")["gitVersion"])
    scope = settings().scope
    definitions = definitions_in(scope)
    for definition in definitions:
        _refuse_anothers(kube, definition.resource)
    metadata = {"name": SYSTEM_NAMESPACE, "labels": {MANAGED_BY: "batchyard"}}
    kube.apply(NAMESPACE, {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})
    for definition in definitions:
        kube.apply(CRD, definition.manifest())
    for definition in definitions:
        _wait_until_served(kube, definition.resource)
        report(f"{definition.resource.name} is installed")
    report(install_policies(kube, scope))


def refuse_old_kubernetes(version: str) -> None:
    if (found := re.match(r"v1\.(\d+)", version)) and int(found[1]) < _OLDEST_MINOR:
        raise Problem(
            f"batchyard needs Kubernetes 1.{_OLDEST_MINOR} or later, and this is {version},"
            " so nothing was changed: upgrade the cluster"
        )


def _refuse_anothers(kube: Kube, resource: Resource) -> None:
    installed = kube.get(CRD, None, resource.name)
    if installed and installed["metadata"].get("labels", {}).get(MANAGED_BY) != "batchyard":
        raise Problem(
            f"the CRD {resource.name} was installed by something else, so nothing was changed."
            " To replace it, stop its operator and run"
            f" `kubectl label --overwrite crd {resource.name} {MANAGED_BY}=batchyard`"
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
