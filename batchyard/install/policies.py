"""Installs and removes the controllers' admission policies."""

from collections.abc import Sequence
from contextlib import suppress

from batchyard.install.polling import wait_until_clear
from shared.api import batch
from shared.api.kueue.common import QUEUE_LABEL
from shared.api.objects import title
from shared.api.registrations import REGISTRATIONS, Registration, enabled_in, load
from shared.api.resources import Json, Resource
from shared.api.scope import Scope
from shared.kube.client import Kube
from shared.kube.errors import ApiError, NotFound

_READY_SECONDS = 60

_TRIAL_JOB = {
    "metadata": {"generateName": "batchyard-probe-", "labels": {QUEUE_LABEL: "probe"}},
    "spec": {
        "template": {
            "spec": {"restartPolicy": "Never", "containers": [{"name": "none", "image": "none"}]}
        }
    },
}


def policies(version: str | None, scope: Scope) -> list[tuple[Resource, Json]]:
    """`version` is the one in which the cluster serves MutatingAdmissionPolicy, if it does."""
    return [obj for each in enabled_in(scope) for obj in policies_of(each, version, scope)]


def policies_of(
    controller: Registration, version: str | None, scope: Scope
) -> list[tuple[Resource, Json]]:
    return load(controller.policies)(version, scope.namespaces) if controller.policies else []


def unwanted_policies(kube: Kube, version: str | None, scope: Scope) -> list[tuple[Resource, Json]]:
    """The installed policies of the controllers that are disabled, bindings first."""
    disabled = (each for each in REGISTRATIONS if not scope.runs(each.name))
    return [
        (resource, found)
        for each in disabled
        for resource, obj in reversed(policies_of(each, version, scope))
        if (found := kube.get(resource, None, obj["metadata"]["name"]))
    ]


def mutating_policy_version(kube: Kube) -> str | None:
    for version in batch.MUTATING_POLICY_VERSIONS:
        with suppress(NotFound):
            next(kube.pages(batch.policy_resources(version, "Mutating")[0]))
            return version
    return None


def install_policies(kube: Kube, scope: Scope) -> str:
    """Waits until they are in effect. Returns, in words, what happens to a queued batch/v1 Job."""
    version = mutating_policy_version(kube)
    for resource, obj in unwanted_policies(kube, version, scope):
        kube.delete(resource, obj)  # It might suspend Jobs that nothing resumes.
    for resource, obj in policies(version, scope):
        kube.apply(resource, obj)
    if not scope.runs("batch"):
        return "batch/v1 Jobs are left alone, as their controller is disabled"

    def not_in_effect() -> str:
        outcome = _try_a_job(kube, sorted(scope.namespaces) or ["default"])
        if outcome in (None, "suspended" if version else "refused"):
            return ""
        return f"the admission policies have not taken effect: a trial Job was {outcome}"

    wait_until_clear(not_in_effect, _READY_SECONDS)
    if version:
        return "a batch/v1 Job with a queue label is suspended at birth"
    return (
        "a batch/v1 Job with a queue label must be created with spec.suspend: true,"
        " as this cluster has no MutatingAdmissionPolicy"
    )


def remove_policies(kube: Kube) -> list[str]:
    """Returns the kind and name of each that was there."""
    nothing = Scope(disabled={each.name for each in REGISTRATIONS})
    found = unwanted_policies(kube, mutating_policy_version(kube), nothing)
    return [title(resource, obj) for resource, obj in found if kube.delete(resource, obj)]


def _try_a_job(kube: Kube, namespaces: Sequence[str]) -> str | None:
    """Makes a dry run in the first namespace that exists. Returns None if none does yet."""
    for path in map(batch.BATCH_JOB.path, namespaces):
        try:
            job = kube.transport.request("POST", path, _TRIAL_JOB, query={"dryRun": "All"})
        except NotFound:
            continue
        except ApiError as error:
            return "refused" if "spec.suspend: true" in str(error) else f"answered with: {error}"
        return "suspended" if job["spec"].get("suspend") else "let through"
    return None
