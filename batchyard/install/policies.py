"""Installs and removes the controllers' admission policies."""

import time
from contextlib import suppress
from functools import partial

from batchyard.install.polling import wait_until_clear
from batchyard.install.trials import try_job
from shared.api.admission_policy import MUTATING_POLICY_VERSIONS, policy_resources
from shared.api.batch import BATCH_JOB
from shared.api.enforcement.bindings import where_managed
from shared.api.kueue.common import QUEUE_LABEL
from shared.api.managed import is_managed
from shared.api.objects import title
from shared.api.registrations import QUOTA, REGISTRATIONS, Registration, enabled_in, load
from shared.api.resources import Json, Resource
from shared.api.scope import Scope
from shared.kube.client import Kube
from shared.kube.errors import ApiError, NotFound

_READY_SECONDS = 60
_NAME_LABEL = "kubernetes.io/metadata.name"

_RELOAD_SECONDS = 3
"""The API server reloads its policies every second."""


def policies(version: str | None, scope: Scope) -> list[tuple[Resource, Json]]:
    """`version` is the one in which the cluster serves MutatingAdmissionPolicy, if it does."""
    return [obj for each in enabled_in(scope) for obj in policies_of(each, version, scope)]


def policies_of(
    controller: Registration, version: str | None, scope: Scope
) -> list[tuple[Resource, Json]]:
    own = load(controller.policies)(version, scope) if controller.policies else []
    if controller is not QUOTA:  # Queues and Workloads are checked in every namespace.
        own = where_managed(own, scope)
    return own + (load(controller.enforcement)(version, scope) if controller.enforcement else [])


def unwanted_policies(kube: Kube, version: str | None, scope: Scope) -> list[tuple[Resource, Json]]:
    """The installed policies of the controllers that are disabled, bindings first."""
    disabled = (each for each in REGISTRATIONS if each not in enabled_in(scope))
    return [
        (resource, found)
        for each in disabled
        for resource, obj in reversed(policies_of(each, version, scope))
        if (found := kube.get(resource, None, obj["metadata"]["name"]))
    ]


def mutating_policy_version(kube: Kube) -> str | None:
    for version in MUTATING_POLICY_VERSIONS:
        with suppress(NotFound):
            next(kube.pages(policy_resources(version, "Mutating")[0]))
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
    if not _trial_namespaces(scope):
        time.sleep(_RELOAD_SECONDS)
        return "the admission policies are installed, for what the Configuration file manages"

    try:
        wait_until_clear(partial(_not_in_effect, kube, scope, bool(version)), _READY_SECONDS)
    except _Inconclusive as refusal:
        time.sleep(_RELOAD_SECONDS)
        return f"the admission policies are installed, but could not be tried: {refusal}"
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


class _Inconclusive(Exception):
    """Something else, such as another's policy or a ResourceQuota, refuses every trial Job."""


def _trial_namespaces(scope: Scope) -> list[str]:
    """Those in which a Job is sure to be queued. We may not read their other labels."""
    selector = scope.kueue.managed_jobs_namespace_selector
    keys = {*selector.match_labels, *(each.key for each in selector.match_expressions)}
    names = (sorted(scope.namespaces) or ["default"]) if keys <= {_NAME_LABEL} else []
    return [name for name in names if is_managed(scope.kueue, BATCH_JOB, {_NAME_LABEL: name})]


def _not_in_effect(kube: Kube, scope: Scope, suspends: bool) -> str:
    """Tries a Job in the first namespace that lets one reach our policies, if any exists yet."""
    refusal = None
    for namespace in _trial_namespaces(scope):
        try:
            job = try_job(kube, namespace, {QUEUE_LABEL: "trial"})
            outcome = "suspended" if job["spec"].get("suspend") else "let through"
        except NotFound:
            continue
        except ApiError as error:
            if "spec.suspend: true" not in str(error):
                refusal = refusal or error
                continue
            outcome = "refused"
        if outcome == ("suspended" if suspends else "refused"):
            return ""
        return f"the admission policies have not taken effect: a trial Job was {outcome}"
    if refusal:
        raise _Inconclusive(refusal)
    return ""
