"""Installs the admission policies that hold a queued batch/v1 Job until it is admitted."""

import time
from collections.abc import Sequence

from shared.api import batch
from shared.api.kueue.common import QUEUE_LABEL
from shared.api.resources import Json, Resource
from shared.api.scope import Scope
from shared.errors import Problem
from shared.kube.client import Kube
from shared.kube.errors import ApiError, NotFound

_READY_SECONDS = 60

_PROBE = {
    "metadata": {"generateName": "batchyard-probe-", "labels": {QUEUE_LABEL: "probe"}},
    "spec": {
        "template": {
            "spec": {"restartPolicy": "Never", "containers": [{"name": "none", "image": "none"}]}
        }
    },
}


def policies(version: str | None, scope: Scope) -> list[tuple[Resource, Json]]:
    """`version` is the one in which the cluster serves MutatingAdmissionPolicy, if it does."""
    if not scope.runs("batch"):
        return []
    suspending = batch.suspending_policy(version, scope.namespaces) if version else []
    return [*suspending, *batch.guarding_policy(scope.namespaces)]


def mutating_policy_version(kube: Kube) -> str | None:
    return next((v for v in batch.MUTATING_POLICY_VERSIONS if _serves_policies(kube, v)), None)


def install_policies(kube: Kube, scope: Scope) -> str:
    """Returns, in words, what happens to such a Job, once that is in effect."""
    if not scope.runs("batch"):
        remove_policies(kube)  # They would suspend Jobs that nothing resumes.
        return "batch/v1 Jobs are left alone, as their controller is disabled"
    version = mutating_policy_version(kube)
    for resource, obj in policies(version, scope):
        kube.apply(resource, obj)

    namespaces = sorted(scope.namespaces) or ["default"]
    expected, deadline = "suspended" if version else "refused", time.monotonic() + _READY_SECONDS
    while (outcome := _probe(kube, namespaces)) not in (expected, None):
        if time.monotonic() > deadline:
            raise Problem(
                f"the admission policies have not taken effect: a trial Job was {outcome}"
            )
        time.sleep(0.1)
    if version:
        return "a batch/v1 Job with a queue label is suspended at birth"
    return (
        "a batch/v1 Job with a queue label must be created with spec.suspend: true,"
        " as this cluster has no MutatingAdmissionPolicy"
    )


def remove_policies(kube: Kube) -> list[str]:
    """Returns the kind and name of each that was there."""
    return [
        f"{resource.kind} {obj['metadata']['name']}"
        for resource, obj in reversed(policies(mutating_policy_version(kube), Scope()))
        if (found := kube.get(resource, None, obj["metadata"]["name"]))
        and kube.delete(resource, found)
    ]


def _serves_policies(kube: Kube, api_version: str) -> bool:
    try:
        next(kube.pages(batch.policy_resources(api_version, "Mutating")[0]))
    except NotFound:
        return False
    return True


def _probe(kube: Kube, namespaces: Sequence[str]) -> str | None:
    """In the first of these that exists. None if none does yet."""
    for path in map(batch.BATCH_JOB.path, namespaces):
        try:
            job = kube.transport.request("POST", path, _PROBE, query={"dryRun": "All"})
        except NotFound:
            continue
        except ApiError as error:
            return "refused" if "spec.suspend: true" in str(error) else f"answered with: {error}"
        return "suspended" if job["spec"].get("suspend") else "let through"
    return None
