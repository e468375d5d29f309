"""Asks the API server for what belongs to a job: its runtime, its parents and its pods."""

import re
from collections.abc import Sequence

from shared.api.batch import BATCH_JOB
from shared.api.described.children import is_pod_of, parent_of
from shared.api.described.description import Description
from shared.api.described.kinds import CLUSTER_TRAINING_RUNTIME, TRAIN_JOB, TRAINING_RUNTIME
from shared.api.kueue.common import QUEUE_LABEL
from shared.api.pods.metadata import without_those_queued_alone
from shared.api.resources import POD, Json
from shared.kube.client import Kube
from workers.controllers.external.batch_job import BatchJob
from workers.controllers.external.decide import DescribedJob
from workers.controllers.external.train_job import TrainJob
from workers.jobframework.namespaces import is_managed
from workers.runtime.controller import ReconcileContext

_MOST_ANCESTORS = 10
_LABEL_VALUE = re.compile(r"[-\w.]{1,63}")
_UNFINISHED = "status.phase!=Succeeded,status.phase!=Failed"


def read_job(kube: Kube, kind: Description, obj: Json) -> DescribedJob:
    """`obj` may be a manifest that has not been stored."""
    if kind.resource == BATCH_JOB:
        return BatchJob(kind, obj)
    if kind.resource != TRAIN_JOB:
        return DescribedJob(kind, obj)
    job = TrainJob(kind, obj)
    if job.completion or not job.needs_runtime:
        return job
    reference = obj["spec"]["runtimeRef"]
    is_namespaced = reference.get("kind") == TRAINING_RUNTIME.kind
    resource = TRAINING_RUNTIME if is_namespaced else CLUSTER_TRAINING_RUNTIME
    return TrainJob(kind, obj, kube.get(resource, obj["metadata"]["namespace"], reference["name"]))


def has_queued_ancestor(
    ctx: ReconcileContext, kinds: Sequence[Description], kind: Description, obj: Json
) -> bool:
    """The policies let only an operator write the references that this follows."""
    for _ in range(_MOST_ANCESTORS):
        if (parent := parent_of(kinds, kind, obj)) is None:
            return False
        kind, reference = parent
        found = ctx.kube.get(kind.resource, ctx.key.namespace, reference["name"])
        if found is None or found["metadata"]["uid"] != reference["uid"]:
            return False
        if QUEUE_LABEL in found["metadata"].get("labels", {}) and is_managed(ctx, kind.resource):
            return True
        obj = found
    return False


def unfinished_pods(kind: Description, ctx: ReconcileContext) -> list[Json]:
    """The job may be gone, and another may have its name."""
    key = ctx.key
    if kind.job_uid_label:
        labels = f"{kind.job_uid_label}={key.uid}"
        return _list_unfinished(ctx, labels)
    if not _LABEL_VALUE.fullmatch(key.name):
        return []
    labels = f"{kind.job_name_label}={key.name}"
    pods = _list_unfinished(ctx, labels)
    current = ctx.kube.get(kind.resource, key.namespace, key.name) if pods else None
    return [pod for pod in pods if is_pod_of(pod, key.name, key.uid, current)]


def _list_unfinished(ctx: ReconcileContext, labels: str) -> list[Json]:
    listed = ctx.kube.list(POD, ctx.key.namespace, labels=labels, fields=_UNFINISHED)
    return without_those_queued_alone(listed)
