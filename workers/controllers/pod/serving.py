"""Charges the pods that a Deployment, StatefulSet or LeaderWorkerSet made without its label.

That happens to one that ran before batchyard queued its kind, or that was labelled later, and on a
cluster without MutatingAdmissionPolicy. Otherwise these controllers find nothing to do.
"""

from collections.abc import Set
from contextlib import suppress
from functools import partial

from shared.api.events import Event
from shared.api.kueue.common import QUEUE_LABEL
from shared.api.objects import is_being_deleted, owner_of, pick
from shared.api.pods.groups import groups_of_owner
from shared.api.pods.metadata import PARENT_ANNOTATION, annotations_of, is_gated, labels_of
from shared.api.pods.serving import (
    DEPLOYMENT,
    LEADER_WORKER_SET,
    REPLICA_SET,
    STATEFUL_SET,
    pod_selector,
    queues_its_pods,
)
from shared.api.resources import POD, Json, Resource
from shared.kube.errors import Conflict, NotFound
from shared.store.keys import Key
from workers.controllers.pod import observe
from workers.controllers.pod.templates import (
    mark_templates,
    patch_unchanged,
    pod_marks,
    template_patch,
)
from workers.jobframework import namespaces
from workers.runtime.controller import Controller, ReconcileContext, Result, Watch

_PAUSED_ANNOTATION = "batchyard.io/paused-to-queue"
_RECHECK_SECONDS = 30


def _controller(resource: Resource) -> Controller:
    name = resource.plural

    def trim(obj: Json) -> Json:
        # The counts tell when a pod has come. A LeaderWorkerSet's would wake all its groups.
        counts = () if resource == LEADER_WORKER_SET else ("replicas", "readyReplicas")
        return {
            "metadata": pick(obj["metadata"], "name", "namespace", "uid", "generation", "labels"),
            "status": pick(obj.get("status", {}), *counts),
            "groups": list(map(list, groups_of_owner(resource, obj))),
        }

    def keys(obj: Json) -> list[Key]:
        """Its groups are woken too, as a change of its size or queue need not change any pod."""
        namespace = obj["metadata"]["namespace"]
        return [Key.of(name, obj), *(Key(observe.NAME, namespace, *id) for id in obj["groups"])]

    is_optional = resource == LEADER_WORKER_SET
    watch = Watch(f"{name}/{name}", resource, trim, keys, QUEUE_LABEL, optional=is_optional)
    return Controller(name, resource, [watch], partial(_reconcile, watch))


def _reconcile(watch: Watch, ctx: ReconcileContext) -> Result:
    resource, key = watch.resource, ctx.key
    owner = ctx.members(watch).present and ctx.kube.get(resource, key.namespace, key.name)
    if not owner or is_being_deleted(owner) or not labels_of(owner).get(QUEUE_LABEL):
        return Result()
    if not namespaces.is_managed(ctx, resource):
        ctx.send_event(resource, owner, Event("NotQueued", namespaces.NOT_MANAGED, warning=True))
        return Result()
    labelled = _label_pods(ctx, resource, owner)
    summary = f"charges {labelled} of its pods as they stand" if labelled else ""
    if resource == DEPLOYMENT:
        return Result(summary, timer=None if _mark_in_place(ctx, owner) else ctx.now + 1)
    if queues_its_pods(resource, owner):
        return Result(summary)
    if labelled:
        message = (
            "its pods began without quota, and are charged as they stand. New ones wait for quota"
            " only once it has been evicted or its pod template has changed"
        )
        ctx.send_event(resource, owner, Event("AlreadyRunning", message, warning=True))
    return Result(summary, timer=ctx.now + _RECHECK_SECONDS)


def _label_pods(ctx: ReconcileContext, resource: Resource, owner: Json) -> int:
    """Another object's selector may match the same pods, so their owners are checked."""
    labels = ",".join(filter(None, (pod_selector(resource, owner), f"!{QUEUE_LABEL}")))
    fields = "status.phase!=Succeeded,status.phase!=Failed"
    pods = ctx.kube.list(POD, ctx.key.namespace, labels=labels, fields=fields)
    if pods and resource == DEPLOYMENT:
        uids = {each["metadata"]["uid"] for each in _replica_sets(ctx, owner)}
        pods = _owned_by(pods, REPLICA_SET, uids)
    elif resource == STATEFUL_SET:
        pods = _owned_by(pods, STATEFUL_SET, {owner["metadata"]["uid"]})

    def label(pod: Json) -> None:
        with suppress(Conflict, NotFound):
            ctx.kube.patch(POD, pod, {"metadata": pod_marks(resource, owner)})

    return len(ctx.in_parallel(label, pods))


def _mark_in_place(ctx: ReconcileContext, deployment: Json) -> bool:
    """Makes a Deployment's later pods wait for quota, and returns whether that is done.

    A Deployment keeps the ReplicaSet whose template equals its own. So if both get the same marks
    while it is paused, no pod is replaced.
    """
    paused_by_us = _PAUSED_ANNOTATION in annotations_of(deployment)
    if not paused_by_us and queues_its_pods(DEPLOYMENT, deployment):
        return True
    if not paused_by_us:
        was = str(bool(deployment["spec"].get("paused"))).lower()
        pause = {"metadata": {"annotations": {_PAUSED_ANNOTATION: was}}, "spec": {"paused": True}}
        patch_unchanged(ctx, DEPLOYMENT, deployment, pause)
        return False
    if not _is_observed(deployment):
        return False
    deployment = mark_templates(ctx, DEPLOYMENT, deployment)
    active = [each for each in _replica_sets(ctx, deployment) if each["spec"].get("replicas")]
    marks, gated = pod_marks(DEPLOYMENT, deployment), is_gated(deployment["spec"]["template"])
    unmarked = [r for r in active if PARENT_ANNOTATION not in annotations_of(r["spec"]["template"])]
    for each in unmarked:
        template = template_patch(each["spec"]["template"], marks, gated=gated)
        patch_unchanged(ctx, REPLICA_SET, each, {"spec": {"template": template}})
    if unmarked or not all(map(_is_observed, active)):
        return False
    paused = annotations_of(deployment)[_PAUSED_ANNOTATION] == "true" or None
    resume = {"metadata": {"annotations": {_PAUSED_ANNOTATION: None}}, "spec": {"paused": paused}}
    patch_unchanged(ctx, DEPLOYMENT, deployment, resume)
    return True


def _is_observed(obj: Json) -> bool:
    """Whether Kubernetes' own controller has seen the latest spec."""
    return bool(obj.get("status", {}).get("observedGeneration") == obj["metadata"]["generation"])


def _replica_sets(ctx: ReconcileContext, deployment: Json) -> list[Json]:
    selector = pod_selector(DEPLOYMENT, deployment)
    listed = ctx.kube.list(REPLICA_SET, ctx.key.namespace, labels=selector)
    return _owned_by(listed, DEPLOYMENT, {deployment["metadata"]["uid"]})


def _owned_by(objects: list[Json], resource: Resource, uids: Set[str]) -> list[Json]:
    return [each for each in objects if owner_of(each, resource).get("uid") in uids]


DEPLOYMENTS = _controller(DEPLOYMENT)
STATEFUL_SETS = _controller(STATEFUL_SET)
LEADER_WORKER_SETS = _controller(LEADER_WORKER_SET)
