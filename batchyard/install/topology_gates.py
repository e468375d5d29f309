"""Lifts the topology gates that nothing would lift once batchyard is gone."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from shared.api.batch import BATCH_JOB
from shared.api.described.description import Description
from shared.api.described.fields import holds, is_suspended
from shared.api.described.kinds import described_kinds
from shared.api.events import name_some
from shared.api.kueue.common import QUEUE_LABEL
from shared.api.kueue.topology_annotations import POD_SET_LABEL, TOPOLOGY_GATE
from shared.api.objects import pick, title
from shared.api.resources import POD, Json, Resource
from shared.api.scope import Scope
from shared.kube.client import Kube
from shared.kube.errors import Conflict, NotFound
from shared.settings import settings

_NAMED = 5


def lift_topology_gates(kube: Kube, report: Callable[[str], None]) -> None:
    """Templates go first, so that no gated pod is made from them after the pods have been freed."""
    running, lifted = [], 0
    for kind in described_kinds(Scope(job_kinds=settings().scope.job_kinds)):
        for job in _gated_jobs(kube, kind):
            if not is_suspended(kind, job):
                running.append(title(kind.resource, job))
                continue
            if kind.resource == BATCH_JOB:  # Until it is cleared, the template cannot be changed.
                job = kube.patch(BATCH_JOB, job, {"status": {"startTime": None}}, "status")
            lifted += _lift(kube, kind.resource, job)
    pods = kube.list(POD, labels=POD_SET_LABEL, fields="status.phase=Pending")
    if lifted := lifted + sum(_lift(kube, POD, pod) for pod in pods):
        report(f"the gate {TOPOLOGY_GATE} is removed from {lifted} pods and suspended jobs")
    if running:
        report(
            f"running jobs whose new pods would wait at the gate {TOPOLOGY_GATE}:"
            f" {name_some(running[:_NAMED], len(running))}. Their templates cannot be changed"
            " while they run. Run this again to free such pods, or suspend the job first"
        )


def _gated_jobs(kube: Kube, kind: Description) -> Iterator[Json]:
    """A batch/v1 Job may have the gate from its parent, and no queue label of its own."""
    with suppress(NotFound):  # Its CRD is not installed.
        labels = None if kind.resource == BATCH_JOB else QUEUE_LABEL
        for jobs, _ in kube.pages(kind.resource, labels=labels):
            for job in jobs:
                has_ended = holds(kind.succeeded, job) or holds(kind.failed, job)
                if not has_ended and _ungated(job.get("spec")) != job.get("spec"):
                    yield job


def _lift(kube: Kube, resource: Resource, obj: Json | None) -> bool:
    while obj and (spec := _ungated(obj["spec"])) != obj["spec"]:
        metadata = obj["metadata"]
        changed = {name: value for name, value in spec.items() if value != obj["spec"][name]}
        with suppress(Conflict, NotFound):
            kube.patch(
                resource, obj, {"metadata": pick(metadata, "resourceVersion"), "spec": changed}
            )
            return True
        obj = kube.get(resource, metadata["namespace"], metadata["name"])
    return False


def _ungated(value: Any) -> Any:
    """Each kind keeps its templates somewhere else, so the gate is taken out of every list."""
    if isinstance(value, list):
        return [_ungated(each) for each in value if each != {"name": TOPOLOGY_GATE}]
    if isinstance(value, dict):
        return {name: _ungated(each) for name, each in value.items()}
    return value
