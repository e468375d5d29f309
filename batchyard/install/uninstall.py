"""Takes batchyard out of a cluster, so that nothing waits for it any more.

It goes by what is installed, and not by the settings, which may have been wider once.
"""

import time
from collections.abc import Callable
from contextlib import suppress

from batchyard.install.gated_pods import report_gated_pods
from batchyard.install.other_operators import DEPLOYMENT, is_ours, is_scaled_up, scale_down
from batchyard.install.policies import remove_policies
from batchyard.install.polling import wait_until_clear
from batchyard.install.topology_gates import lift_topology_gates
from shared.api.catalog import DEFINITIONS
from shared.api.described.description import Description
from shared.api.described.fields import is_suspended
from shared.api.described.kinds import described_kinds
from shared.api.kueue.cluster_queue import CLUSTER_QUEUE
from shared.api.kueue.common import QUEUE_LABEL
from shared.api.kueue.resource_flavor import RESOURCE_FLAVOR
from shared.api.kueue.topology import TOPOLOGY
from shared.api.objects import full_name, is_being_deleted, title
from shared.api.ray.job import RAY_JOB
from shared.api.ray.job_status import UNDER_WAY
from shared.api.registrations import REGISTRATIONS
from shared.api.resources import (
    ADMISSION_CONFIG_MAP,
    CONFIG_MAP,
    CRD,
    SYSTEM_NAMESPACE,
    Json,
    Resource,
)
from shared.errors import Problem
from shared.kube.client import Kube
from shared.kube.errors import Conflict, NotFound
from shared.settings import settings

_FINALIZERS = frozenset(each.finalizer for each in REGISTRATIONS if each.finalizer)
_OUR_WATCHERS = "app.kubernetes.io/name=batchyard,app.kubernetes.io/component=watch"
_ANSWER_SECONDS = 5
_DELETION_SECONDS = 120
_STOP = "stop every `batchyard watch` and worker, and run this again"

Report = Callable[[str], None]


def uninstall(kube: Kube, report: Report, *, delete_jobs: bool = False) -> None:
    found = ((each.resource, kube.get(CRD, None, each.resource.name)) for each in DEFINITIONS)
    crds = {resource: crd for resource, crd in found if crd and is_ours(crd)}
    held = {
        resource: objects for resource in crds if (objects := _with_our_finalizers(kube, resource))
    }
    _refuse_while_running(kube, held)

    if removed := remove_policies(kube):
        report(f"{len(removed)} admission policies and bindings are removed")
    for resource, objects in held.items():
        for obj in objects:
            _remove_our_finalizers(kube, resource, obj)
        report(f"the finalizer is removed from {len(objects)} of {resource.name}")
    if any(_with_our_finalizers(kube, resource) for resource in crds):
        raise Problem(f"finalizers have come back, so batchyard is still running: {_STOP}")
    record = kube.get(CONFIG_MAP, SYSTEM_NAMESPACE, ADMISSION_CONFIG_MAP)
    if record and kube.delete(CONFIG_MAP, record):
        report(f"the ConfigMap {full_name(record)} is removed")

    if TOPOLOGY in crds:
        lift_topology_gates(kube, report)

    if delete_jobs:
        _delete_everything(kube, crds, report)
    elif crds:
        report(f"{len(crds)} CRDs are kept, with all their objects; --delete-jobs deletes them")
    else:
        report("none of batchyard's CRDs is installed")
    if CLUSTER_QUEUE in crds:
        _report_waiting(kube, report)


def _report_waiting(kube: Kube, report: Report) -> None:
    for kind in described_kinds(settings().scope):
        _report_suspended(kube, kind, report)
    report_gated_pods(kube, report)


def _report_suspended(kube: Kube, kind: Description, report: Report) -> None:
    with suppress(NotFound):
        queued = kube.list(kind.resource, labels=QUEUE_LABEL)
        if waiting := [job for job in queued if is_suspended(kind, job)]:
            report(
                f"queued {kind.api_version} {kind.kind}s that stay suspended: {len(waiting)}, such"
                f" as {full_name(waiting[0])}. Each runs once its {kind.suspend} is false"
            )


def _refuse_while_running(kube: Kube, held: dict[Resource, list[Json]]) -> None:
    """The processes may run anywhere, so this removes one finalizer to see if they put it back."""
    for deployment in filter(is_scaled_up, kube.list(DEPLOYMENT, labels=_OUR_WATCHERS)):
        raise Problem(
            "batchyard is still running, so nothing was changed: uninstall its Helm release,"
            f" or run {scale_down(deployment)}"
        )
    reconciled = (
        (resource, obj)
        for resource in (RESOURCE_FLAVOR, CLUSTER_QUEUE, RAY_JOB)
        for obj in held.get(resource, ())
        if not is_being_deleted(obj)
        and (resource != RAY_JOB or obj.get("status", {}).get("jobDeploymentStatus") in UNDER_WAY)
    )
    if (trial := next(reconciled, None)) is None:
        return
    _remove_our_finalizers(kube, *trial)
    for _ in range(4 * _ANSWER_SECONDS):
        time.sleep(0.25)
        if _has_our_finalizer(_read_again(kube, *trial)):
            raise Problem(f"batchyard is still running, so nothing was changed: {_STOP}")


def _with_our_finalizers(kube: Kube, resource: Resource) -> list[Json]:
    return [
        obj for objects, _ in kube.pages(resource) for obj in objects if _has_our_finalizer(obj)
    ]


def _has_our_finalizer(obj: Json | None) -> bool:
    return obj is not None and not _FINALIZERS.isdisjoint(obj["metadata"].get("finalizers", ()))


def _remove_our_finalizers(kube: Kube, resource: Resource, obj: Json | None) -> None:
    """Keeps other finalizers, including one that is added at the same time."""
    while obj and _has_our_finalizer(obj):
        metadata = obj["metadata"]
        kept = [name for name in metadata["finalizers"] if name not in _FINALIZERS]
        changes = {"finalizers": kept, "resourceVersion": metadata["resourceVersion"]}
        with suppress(Conflict, NotFound):
            kube.patch(resource, obj, {"metadata": changes})
            return
        obj = _read_again(kube, resource, obj)


def _read_again(kube: Kube, resource: Resource, obj: Json) -> Json | None:
    return kube.get(resource, obj["metadata"].get("namespace"), obj["metadata"]["name"])


def _delete_everything(kube: Kube, crds: dict[Resource, Json], report: Report) -> None:
    """Objects go first. Once their kind is gone, the garbage collector leaves their pods."""
    for resource in crds:
        if objects := kube.list(resource):
            for obj in objects:
                kube.delete(resource, obj, propagation="Foreground")
            report(f"deleting {len(objects)} of {resource.name}")

    def not_gone() -> str:
        for left in (title(each, obj) for each in crds for obj in kube.list(each)):
            return (
                f"the {left} has not gone yet, so the CRDs are kept: look at its pods and"
                " finalizers, and run this again"
            )
        return ""

    wait_until_clear(not_gone, _DELETION_SECONDS)
    for resource, crd in crds.items():
        kube.delete(CRD, crd)
        report(f"{resource.name} is deleted")
