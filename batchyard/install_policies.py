"""Installs the admission policies that hold a queued batch/v1 Job until it is admitted."""

import time

from shared.api import batch
from shared.api.kueue.common import QUEUE_LABEL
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


def install_policies(kube: Kube) -> str:
    """Returns, in words, what happens to such a Job, once that is in effect."""
    version = next((v for v in batch.MUTATING_POLICY_VERSIONS if _serves_policies(kube, v)), None)
    for resource, obj in (
        *(batch.suspending_policy(version) if version else ()),
        *batch.guarding_policy(),
    ):
        kube.apply(resource, obj)

    deadline = time.monotonic() + _READY_SECONDS
    while (outcome := _probe(kube)) != ("suspended" if version else "refused"):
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


def _serves_policies(kube: Kube, api_version: str) -> bool:
    try:
        next(kube.pages(batch.policy_resources(api_version, "Mutating")[0]))
    except NotFound:
        return False
    return True


def _probe(kube: Kube) -> str:
    path = batch.BATCH_JOB.path("default")
    try:
        job = kube.transport.request("POST", path, _PROBE, query={"dryRun": "All"})
    except ApiError as error:
        return "refused" if "spec.suspend: true" in str(error) else f"answered with: {error}"
    return "suspended" if job["spec"].get("suspend") else "let through"
