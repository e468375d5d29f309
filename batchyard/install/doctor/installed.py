"""Checks what `batchyard install` puts into a cluster, and what it must not find there."""

import time
from collections import defaultdict
from typing import Any

from batchyard.install.doctor.findings import Finding, Status, counted, some_of
from batchyard.install.other_operators import is_ours, running_operators, webhooks_of_others
from batchyard.install.policies import mutating_policy_version, policies, unwanted_policies
from shared.api.catalog import definitions_in
from shared.api.crd import Definition
from shared.api.objects import has_condition, is_being_deleted, title
from shared.api.resources import CRD, Json
from shared.api.scope import Scope
from shared.kube.client import Kube

_INSTALL = "run `batchyard install`, with the settings that the processes have"
_CRD_FIXES = {
    "not installed": _INSTALL,
    "installed by something else": "replace its operator with `batchyard install --take-over`, or"
    " leave these kinds to it with BATCHYARD_DISABLED_CONTROLLERS",
    "being deleted": "remove the finalizers of the objects that are left, then run"
    " `batchyard install`",
    "not this release's": "run `batchyard install` from the release that the processes run",
    "not served": "`kubectl describe crd NAME` says why",
}


def check_crds(kube: Kube, scope: Scope) -> list[Finding]:
    definitions = definitions_in(scope)
    faulty = defaultdict(list)
    for definition in definitions:
        name = definition.resource.name
        if fault := _fault_of(definition, kube.get(CRD, None, name)):
            faulty[fault].append(name)
    return [
        Finding(Status.FAILED, f"{fault}: {some_of(names)}", _CRD_FIXES[fault], names)
        for fault, names in faulty.items()
    ] or [Finding(Status.OK, f"{counted(len(definitions), 'CRD')}, as this release has them")]


def _fault_of(definition: Definition, installed: Json | None) -> str | None:
    if installed is None:
        return "not installed"
    if not is_ours(installed):
        return None if definition.only_if_absent else "installed by something else"
    if is_being_deleted(installed):
        return "being deleted"
    if _schemas(installed) != _schemas(definition.manifest()):
        return "not this release's"
    return None if has_condition(installed, "Established") else "not served"


def _schemas(crd: Json) -> Json:
    return {each["name"]: each["schema"] for each in crd["spec"]["versions"] if each["served"]}


def check_policies(kube: Kube, scope: Scope) -> list[Finding]:
    version = mutating_policy_version(kube)
    faulty = defaultdict(list)
    for resource, obj in unwanted_policies(kube, version, scope):
        faulty["left over, though their controller is disabled"].append(title(resource, obj))
    for resource, obj in policies(version, scope):
        if (found := kube.get(resource, None, obj["metadata"]["name"])) is None:
            fault = "missing, so a queued Job may start without quota, or a bad object be stored"
            faulty[fault].append(title(resource, obj))
        elif not _equal_but_for_defaults(found["spec"], obj["spec"]):
            faulty["made by another release, or for other namespaces"].append(title(resource, obj))
    if faulty:
        return [
            Finding(Status.FAILED, f"{fault}: {some_of(names)}", _INSTALL, names)
            for fault, names in faulty.items()
        ]
    if not scope.runs("batch"):
        return [Finding(Status.OK, "none is needed for batch/v1 Jobs, as batch is disabled")]
    effect = "is suspended at birth" if version else "is refused unless it is created suspended"
    return [Finding(Status.OK, f"a queued batch/v1 Job {effect}")]


def check_other_operators(kube: Kube, scope: Scope) -> list[Finding]:
    findings = [
        Finding(
            Status.FAILED,
            f"{each.operator.name} works on the same objects: {each.evidence}",
            f"{each.fix}, or leave its kinds to it with BATCHYARD_DISABLED_CONTROLLERS",
        )
        for each in running_operators(kube, scope, time.time())
    ]
    if names := [title(*each) for each in webhooks_of_others(kube, scope)]:
        message = f"requests still go to another operator, through {some_of(names)}"
        fix = "once it is stopped, `batchyard install --take-over` saves and removes them"
        findings.append(Finding(Status.FAILED, message, fix, names))
    return findings or [
        Finding(Status.OK, "no controller or webhook of another operator is in the way")
    ]


def _equal_but_for_defaults(found: Any, wanted: Any) -> bool:
    """The API server adds defaults, each of which is a string or is empty."""
    if isinstance(found, dict) and isinstance(wanted, dict):
        added = (value for name, value in found.items() if name not in wanted)
        return all(isinstance(value, str) or not value for value in added) and all(
            _equal_but_for_defaults(found.get(name), value) for name, value in wanted.items()
        )
    if isinstance(found, list) and isinstance(wanted, list):
        return len(found) == len(wanted) and all(map(_equal_but_for_defaults, found, wanted))
    return bool(found == wanted)
