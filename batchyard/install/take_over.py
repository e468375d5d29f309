"""Replaces other operators' CRDs, and removes their webhooks.

Nothing changes until all has been checked and saved. Each later step is one request that leaves
every object readable, and is skipped once it is done, so an interrupted run can be repeated.
"""

import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from batchyard.install.other_operators import (
    is_ours,
    operator_of,
    running_operators,
    webhooks_of_others,
)
from batchyard.install.stored_objects import check_stored, drop_unserved_versions
from batchyard.install.yaml_stream import as_yaml
from shared.api.catalog import definitions_in
from shared.api.crd import MANAGED_BY, Definition
from shared.api.objects import pick
from shared.api.resources import CRD, Json, Resource
from shared.api.scope import Scope
from shared.errors import Problem
from shared.kube.client import Kube

_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


def foreign_crds(kube: Kube, scope: Scope) -> list[tuple[Definition, Json]]:
    """The installed CRDs that batchyard needs, and did not install."""
    needed = (each for each in definitions_in(scope) if not each.only_if_absent)
    found = ((each, kube.get(CRD, None, each.resource.name)) for each in needed)
    return [(definition, crd) for definition, crd in found if crd and not is_ours(crd)]


def take_over(kube: Kube, scope: Scope, save_to: Path, report: Callable[[str], None]) -> None:
    for found in running_operators(kube, scope, time.time()):
        raise Problem(
            f"{found.operator.name} is still running, as {found.evidence}, so nothing was"
            f" changed: {found.fix}. Do not uninstall it, which may delete its CRDs and all jobs"
        )
    crds, webhooks = foreign_crds(kube, scope), webhooks_of_others(kube, scope)
    if not (crds or webhooks):
        report("there is nothing to take over")
        return
    for definition, crd in crds:
        try:
            check_stored(kube, definition, crd)
        except Problem as problem:
            raise Problem(f"nothing was changed, since {problem}") from None

    _save(save_to, [*((CRD, crd) for _, crd in crds), *webhooks])
    report(f"what is replaced or removed is saved in {save_to}")
    for resource, obj in webhooks:
        kube.delete(resource, obj)
        report(f"the {resource.kind} {obj['metadata']['name']} is removed")
    for definition, crd in crds:
        if drop_unserved_versions(kube, definition, crd):
            report(f"every object of {definition.resource.name} is stored in a served version")
        _replace(kube, definition, crd)
        report(f"{definition.resource.name} is taken over")


def _replace(kube: Kube, definition: Definition, saved: Json) -> None:
    """Uses PUT, since an apply would keep their conversion webhook and a delete loses objects."""
    name, manifest = definition.resource.name, definition.manifest()
    live = kube.get(CRD, None, name)
    if live is None or live["spec"] != saved["spec"]:
        raise Problem(
            f"something else has just changed the CRD {name}: stop it, such as a GitOps"
            " controller, and run this again"
        )
    manifest["metadata"] |= pick(live["metadata"], "uid", "resourceVersion")
    query = {"fieldManager": "batchyard"}
    kube.transport.request("PUT", CRD.path(None, name), manifest, query=query)


def _save(path: Path, objects: Sequence[tuple[Resource, Json]]) -> None:
    """Never overwrites a file, as it may hold the only copy of what an earlier run removed."""
    text = as_yaml(_appliable(resource, obj) for resource, obj in objects)
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        with os.fdopen(descriptor, "w", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(descriptor)
    except OSError as error:
        raise Problem(
            f"cannot create {path} ({error.strerror}), so nothing was changed:"
            " name another file with --save-to"
        ) from None


def _appliable(resource: Resource, obj: Json) -> Json:
    metadata = pick(obj["metadata"], "name", "labels")
    annotations = obj["metadata"].get("annotations", {})
    if kept := {name: text for name, text in annotations.items() if name != _LAST_APPLIED}:
        metadata["annotations"] = kept
    if resource == CRD:  # Applying it must overwrite our label, or it would still pass for ours.
        owner = operator_of(obj["spec"]["group"]).name.lower()
        metadata["labels"] = {MANAGED_BY: owner} | metadata.get("labels", {})
    identity = {"apiVersion": resource.api_version, "kind": resource.kind, "metadata": metadata}
    return identity | pick(obj, "spec", "webhooks")
