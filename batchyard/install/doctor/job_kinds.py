"""Holds each description against its CRD. One that does not fit would let jobs run unqueued."""

from batchyard.install.doctor.findings import Finding, Status, some_of
from shared.api.batch import BATCH_JOB
from shared.api.described.description import Description
from shared.api.described.kinds import TRAIN_JOB, described_kinds
from shared.api.resources import CRD, Json
from shared.api.scope import Scope
from shared.kube.client import Kube


def check_job_kinds(kube: Kube, scope: Scope) -> list[Finding]:
    """A built-in kind whose CRD is absent is not worth a word."""
    findings, served = [], []
    for kind in described_kinds(scope) if scope.runs("batch") else ():
        name = kind.resource.name
        crd = None if kind.resource == BATCH_JOB else kube.get(CRD, None, name)
        if crd and (fault := misfit(kind, crd)):
            fix = "correct its description in jobKinds or BATCHYARD_JOB_KINDS, or upgrade the CRD"
            findings.append(Finding(Status.WARNING, f"{name} cannot be queued, as {fault}", fix))
        elif crd:
            served.append(kind.kind)
        elif kind in scope.job_kinds:
            fix = "install its CRD, or correct the description's apiVersion and plural"
            findings.append(Finding(Status.WARNING, f"{name} is described, but absent", fix))
    if served:
        findings.append(
            Finding(Status.OK, f"others' kinds to queue: {some_of(served)}", "", served)
        )
    return findings


def misfit(kind: Description, crd: Json) -> str:
    spec = crd["spec"]
    versions = {each["name"]: each for each in spec["versions"] if each["served"]}
    if kind.resource.version not in versions:
        return f"its CRD does not serve the version {kind.resource.version}"
    if (spec["names"]["kind"], spec["scope"]) != (kind.kind, "Namespaced"):
        return f"its CRD is not of a namespaced kind {kind.kind}"
    schema = versions[kind.resource.version]["schema"]["openAPIV3Schema"]
    paths = [kind.suspend, *(c.field for c in (kind.succeeded, kind.failed) if c.field)]
    for each in kind.pod_sets if kind.resource != TRAIN_JOB else ():
        paths += [f"{each.path}.{inner}" for inner in (each.template, each.replicas) if inner]
    return next((f"its CRD has no field {p}" for p in paths if not _has_field(schema, p)), "")


def _has_field(schema: Json, path: str) -> bool:
    for name in path.split("."):
        items = schema.get("items") if name == "*" else None
        named = schema.get("properties", {})
        inner = items or named.get(name) or schema.get("additionalProperties")
        if not isinstance(inner, dict):
            is_open = inner or schema.get("x-kubernetes-preserve-unknown-fields")
            return bool(is_open or (name == "*" and named))
        schema = inner
    return True
