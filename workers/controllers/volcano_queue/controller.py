"""One turn of a Queue: update its ClusterQueue, and create a LocalQueue where a job waits.

The garbage collector removes both when the Queue goes. The ClusterQueue then drains, as any does.
"""

from contextlib import suppress

from shared.api.kueue.cluster_queue import CLUSTER_QUEUE
from shared.api.kueue.local_queue import LOCAL_QUEUE
from shared.api.kueue.resource_flavor import RESOURCE_FLAVOR
from shared.api.objects import controller_reference, is_being_deleted, owner_of
from shared.api.resources import Json, Resource
from shared.api.volcano.command import COMMAND, creation_order
from shared.api.volcano.queue import QUEUE, VOLCANO_QUEUE_LABEL, Queue
from shared.kube.errors import AlreadyExists, ApiError
from shared.settings import settings
from workers.controllers.volcano_queue import decide
from workers.controllers.volcano_queue.commands import event_for, should_close
from workers.controllers.volcano_queue.pod_groups import write_pod_group
from workers.controllers.volcano_queue.watches import (
    CLUSTER_QUEUES,
    COMMANDS,
    LOCAL_QUEUES,
    NAME,
    QUEUES,
    WORKLOADS,
)
from workers.jobframework.namespaces import requires_a_queue
from workers.runtime.controller import Controller, ReconcileContext, Result
from workers.runtime.summary import State

_RETRY_SECONDS = 10


def reconcile(ctx: ReconcileContext) -> Result:
    if ctx.key.namespace:
        workloads = ctx.members(WORKLOADS).present
        return Result(memo=write_pod_group(ctx, workloads[0]) if workloads else {})
    obj = next(iter(ctx.members(QUEUES).present), None)
    if obj is None or is_being_deleted(obj):
        return Result(ctx.deletion_summary(QUEUES))
    queue = Queue.read(obj)
    name = decide.cluster_queue_name(queue.metadata.name)
    cluster_queue = next(
        (q for q in ctx.members(CLUSTER_QUEUES).present if q["metadata"]["name"] == name), None
    )

    commands = sorted(ctx.members(COMMANDS).present, key=creation_order)
    close = should_close(queue, commands)

    try:
        problem = _sync_cluster_queue(ctx, obj, queue, cluster_queue, close)
    except ApiError as error:
        problem = f"its ClusterQueue {name} cannot be written: {error}"
    memo = _create_local_queues(ctx, obj, queue)
    reported = cluster_queue.get("status", {}) if cluster_queue and not problem else {}
    status = decide.status_of(queue, reported, problem, close, fair_sharing=settings().fair_sharing)
    if status != queue.status:
        ctx.write_status(QUEUE, obj, status.to_json())
    elif commands:
        ctx.confirm(QUEUE, obj)
    # The newest goes last, so a turn that stops halfway leaves the one that counts.
    for command in () if problem else commands:
        ctx.send_event(QUEUE, obj, event_for(queue, command))
        ctx.kube.delete(COMMAND, command)
    return Result(memo=memo, timer=memo.get("until", ctx.now + _RETRY_SECONDS if problem else None))


def _create_local_queues(ctx: ReconcileContext, obj: Json, queue: Queue) -> Json:
    """Returns the memo, which says where it has tried, and when to try again."""
    # A LocalQueue that somebody else made under this name is left alone, and so takes the jobs.
    existing = {each["metadata"]["namespace"] for each in ctx.members(LOCAL_QUEUES).present}
    tried = set(ctx.memo.get("tried", ())) if ctx.memo.get("until", 0) > ctx.now else set()
    missing = {each["metadata"]["namespace"] for each in ctx.members(WORKLOADS).present} - existing
    name = queue.metadata.name
    for namespace in sorted(missing - tried):
        if requires_a_queue(ctx, namespace):  # There, no author may choose which quota to use.
            continue
        ctx.confirm(QUEUE, obj)
        with suppress(ApiError):  # Its jobs say that it is missing, and it is tried again.
            spec = {"clusterQueue": decide.cluster_queue_name(name)}
            ctx.kube.create(LOCAL_QUEUE, _owned(LOCAL_QUEUE, queue, name, spec, namespace))
    until = ctx.memo["until"] if tried else ctx.now + _RETRY_SECONDS
    return {"tried": sorted(missing), "until": until} if missing else {}


def _sync_cluster_queue(
    ctx: ReconcileContext, obj: Json, queue: Queue, cluster_queue: Json | None, close: bool | None
) -> str:
    """Returns why the ClusterQueue cannot be used, or an empty string."""
    name = decide.cluster_queue_name(queue.metadata.name)
    if cluster_queue and owner_of(cluster_queue, QUEUE).get("uid") != queue.metadata.uid:
        return f"the ClusterQueue {name} is another Queue's, and has not gone yet"
    present = cluster_queue["spec"] if cluster_queue else {}
    groups = present.get("resourceGroups", ())
    waiting = ctx.members(WORKLOADS).present
    requested = {resource for each in waiting for resource in each["requests"]}
    requested.update(resource for group in groups for resource in group["coveredResources"])
    spec = decide.cluster_queue_spec(queue.spec, requested)
    spec |= decide.stop_policy(queue, close, present.get("stopPolicy"))
    # The cache may not show the last Command's write yet, so a new Command is always written.
    if close is None and _includes(present, spec):
        return ""

    ctx.confirm(QUEUE, obj)
    if cluster_queue:
        ctx.kube.patch(CLUSTER_QUEUE, cluster_queue, {"spec": spec})
        return ""
    with suppress(AlreadyExists):
        ctx.kube.create(RESOURCE_FLAVOR, RESOURCE_FLAVOR.manifest({"name": decide.SHARED_NAME}))
    try:
        ctx.kube.create(CLUSTER_QUEUE, _owned(CLUSTER_QUEUE, queue, name, spec))
    except AlreadyExists:
        live = ctx.kube.get(CLUSTER_QUEUE, None, name)
        if live and owner_of(live, QUEUE).get("uid") != queue.metadata.uid:
            return f"the ClusterQueue {name} exists, and is not this Queue's"
        if live and close is not None:
            ctx.kube.patch(CLUSTER_QUEUE, live, {"spec": decide.stop_policy(queue, close, None)})
    return ""


def _owned(
    resource: Resource, queue: Queue, name: str, spec: Json, namespace: str | None = None
) -> Json:
    owner = queue.metadata
    metadata = {
        "name": name,
        "namespace": namespace,
        "labels": {VOLCANO_QUEUE_LABEL: owner.name},
        "ownerReferences": [controller_reference(QUEUE, owner.name, owner.uid)],
    }
    return resource.manifest(metadata, spec=spec)


def _includes(stored: object, wanted: object) -> bool:
    """The API server adds defaults, and an administrator may set what we do not."""
    if isinstance(stored, dict) and isinstance(wanted, dict):
        return all(
            name in stored and _includes(stored[name], each) for name, each in wanted.items()
        )
    return stored == wanted


def _states(status: Json) -> list[State]:
    return [State(status.get("state", ""), status.get("batchyard", {}).get("message", ""))]


VOLCANO_QUEUES = Controller(
    NAME,
    QUEUE,
    (QUEUES, CLUSTER_QUEUES, LOCAL_QUEUES, WORKLOADS, COMMANDS),
    reconcile,
    states=_states,
)
