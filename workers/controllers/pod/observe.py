"""The watches of queued pods, and the group that a turn finds in them."""

from collections.abc import Sequence

from shared.api.kueue.common import QUEUE_LABEL
from shared.api.pods.groups import GroupId, GroupKind, group_of, stateful_set_id
from shared.api.pods.serving import LEADER_WORKER_SET, STATEFUL_SET
from shared.api.resources import POD, Json
from shared.store.keys import Key
from workers.controllers.pod.group import (
    Group,
    abandoned_group,
    leader_worker_group,
    members_of,
    plain_group,
    stateful_set_group,
)
from workers.controllers.pod.members import Member, slots_of_peers, trim_pod
from workers.controllers.pod.pod_summary import PodSummary
from workers.jobframework.watch import workload_watch
from workers.runtime.controller import ReconcileContext, Watch

NAME = "pods"


def _keys(pod: Json) -> list[Key]:
    return [Key(NAME, pod["metadata"]["namespace"], *pod["group"])] if "group" in pod else []


POD_WATCH = Watch(f"{NAME}/pods", POD, trim_pod, _keys, QUEUE_LABEL)
WORKLOAD_WATCH = workload_watch(NAME, POD)


def read_members(ctx: ReconcileContext, id: GroupId, summary: PodSummary | None) -> list[Member]:
    """With a summary, only the pods that have changed, and those that it says to read."""
    if summary:
        names = [f"{ctx.key.namespace}/{name}" for name in summary.names_to_read]
        changed, departed = ctx.changed_members(POD_WATCH, names)
        present, gone = members_of(id, changed), members_of(id, list(filter(_keys, departed)))
        if members := summary.with_peers(present, gone, ctx.member_counts[POD_WATCH.stream]):
            return members
    return members_of(id, ctx.members(POD_WATCH).present)


def observe_group(ctx: ReconcileContext, id: GroupId, members: Sequence[Member]) -> Group | None:
    """None once nothing is left of it. An owner's templates are not cached, so it is read live."""
    if id.kind is GroupKind.STATEFUL_SET:
        owner = ctx.kube.get(STATEFUL_SET, ctx.key.namespace, id.name)
        if owner and stateful_set_id(owner["metadata"]) == id:
            return stateful_set_group(id, members, owner)
    elif id.kind is GroupKind.LEADER_WORKER_SET:
        if owner := ctx.kube.get(LEADER_WORKER_SET, ctx.key.namespace, id.name.rpartition("-")[0]):
            return leader_worker_group(id, members, owner)
    elif members:
        return plain_group(id, members)
    return abandoned_group(id, members) if members else None


def list_pods(ctx: ReconcileContext) -> list[Json]:
    """No selector finds a group's pods, so those that are cached are read one by one."""
    names = [each["metadata"]["name"] for each in ctx.members(POD_WATCH).present]
    found = ctx.in_parallel(lambda name: ctx.kube.get(POD, ctx.key.namespace, name), names)
    return list(filter(None, found))


def runs_uncached_pod(ctx: ReconcileContext, id: GroupId, members: Sequence[Member]) -> bool:
    """A cache that Redis has rolled back lacks the pods that were created and started since."""
    cached = {each.uid for each in members}
    if id.uid in cached:  # It is a single pod.
        return False
    fields = f"metadata.name={id.name}" if id.kind is GroupKind.SINGLE else None
    listed = ctx.kube.list(POD, ctx.key.namespace, labels=QUEUE_LABEL, fields=fields)
    own = (pod for pod in listed if pod["metadata"]["uid"] not in cached and group_of(pod) == id)
    slots = [each.slot for each in members_of(id, list(map(trim_pod, own))) if each.runs]
    # The cache has a pod for each slot of a peer, but only one.
    of_peers = slots_of_peers(each for each in members if each.runs)
    return len({slot for slot in slots if slot in of_peers}) < len(slots)
