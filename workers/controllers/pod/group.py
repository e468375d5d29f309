"""What a group of pods says of itself: its queue, its size and its roles. It does no I/O."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from shared.api.indexes import number_in
from shared.api.kueue.common import QUEUE_LABEL
from shared.api.pods.groups import GroupId, GroupKind
from shared.api.pods.metadata import (
    FAST_ADMISSION_ANNOTATION,
    MAX_GROUP_SIZE,
    SERVING_ANNOTATION,
    TOTAL_COUNT_ANNOTATION,
    labels_of,
)
from shared.api.pods.serving import LEADER_WORKER_SET, STATEFUL_SET, queues_its_pods, templates_of
from shared.api.resources import POD, Json, Resource
from workers.controllers.pod.members import Member, role_of
from workers.controllers.pod.slots import GroupSize

SINGLE_ROLE = "main"


@dataclass(frozen=True)
class Group:
    id: GroupId
    resource: Resource
    job: Json
    """The object whose labels the Workloads follow: the pods' owner, or else the oldest pod."""
    members: Sequence[Member]
    size: GroupSize
    queue: str
    templates: Mapping[str, Json] = field(default_factory=dict)
    """By role, for pods that do not exist yet."""
    refused: Sequence[tuple[Member, str]] = ()
    """Gated pods that name the group and cannot join it, each with the reason."""

    @property
    def owners_templates(self) -> list[Json]:
        return [] if self.resource == POD else list(templates_of(self.resource, self.job).values())


def members_of(group: GroupId, trimmed_pods: Sequence[Json]) -> list[Member]:
    """The running pods come first, then the waiting ones, each oldest first."""
    is_single = group.kind is GroupKind.SINGLE
    members = (Member(pod, SINGLE_ROLE if is_single else pod["role"]) for pod in trimmed_pods)
    return sorted(members, key=lambda each: (not each.runs, not each.waits, each.age_order))


def plain_group(id: GroupId, members: Sequence[Member]) -> Group:
    first = members[0]
    if id.kind is GroupKind.SINGLE:
        size = GroupSize(1)
    else:
        is_fast = first.annotations.get(FAST_ADMISSION_ANNOTATION) == "true" and not first.ended
        serving = first.annotations.get(SERVING_ANNOTATION) == "true"
        size = GroupSize(_total(first), first.role if is_fast else "", serving)
    refused = [(m, why) for m in members if m.waits and (why := _why_refused(id, m, first))]
    uids = {member.uid for member, _ in refused}
    accepted = [member for member in members if member.uid not in uids]
    return Group(id, POD, first.obj, accepted, size, first.queue, refused=refused)


def stateful_set_group(id: GroupId, members: Sequence[Member], owner: Json) -> Group:
    """Pods that do not exist yet will be like the newest one."""
    newest = max(members, key=lambda each: each.age_order, default=None)
    role = newest.role if newest else ""
    return _owned(id, STATEFUL_SET, owner, members, owner["spec"].get("replicas", 1), role)


def leader_worker_group(id: GroupId, members: Sequence[Member], owner: Json) -> Group:
    """Its workers are created after its leader, and perhaps only once that one runs."""
    spec = owner["spec"]["leaderWorkerTemplate"]
    exists = bool(members) or number_in(id.name.rpartition("-")[2]) < owner["spec"].get(
        "replicas", 1
    )
    total = spec.get("size", 1) if exists else 0
    if not members:
        return _owned(id, LEADER_WORKER_SET, owner, members, total, "")
    worker = max((m for m in members if m.rank), key=lambda each: each.age_order, default=None)
    if worker or "leaderTemplate" not in spec:
        return _owned(id, LEADER_WORKER_SET, owner, members, total, (worker or members[0]).role)
    role = role_of(template := spec["workerTemplate"])
    return _owned(id, LEADER_WORKER_SET, owner, members, total, role, {role: template})


def abandoned_group(id: GroupId, members: Sequence[Member]) -> Group:
    """The pods of an owner that is gone are charged for as long as they exist."""
    size = GroupSize(0, serving=True, has_owner=True)
    return Group(id, POD, members[0].obj, members, size, members[0].queue)


def _owned(
    id: GroupId,
    resource: Resource,
    owner: Json,
    members: Sequence[Member],
    total: int,
    expected_role: str,
    templates: Mapping[str, Json] | None = None,
) -> Group:
    if not queues_its_pods(resource, owner):  # They will start ungated, and be charged then.
        expected_role = ""
    size = GroupSize(min(total, MAX_GROUP_SIZE), expected_role, serving=True, has_owner=True)
    queue = labels_of(owner).get(QUEUE_LABEL) or (members[0].queue if members else "")
    return Group(id, resource, owner, members, size, queue, templates or {})


def _total(member: Member) -> int:
    return min(number_in(member.annotations.get(TOTAL_COUNT_ANNOTATION, "")), MAX_GROUP_SIZE)


def _why_refused(id: GroupId, member: Member, first: Member) -> str:
    if not member.queue:
        return f"its label {QUEUE_LABEL} is empty: name a LocalQueue"
    if id.kind is GroupKind.SINGLE:
        return ""
    if not _total(member):
        return f"its annotation {TOTAL_COUNT_ANNOTATION} must be a positive number of pods"
    for what, own, others in (
        (f"label {QUEUE_LABEL}", member.queue, first.queue),
        (f"annotation {TOTAL_COUNT_ANNOTATION}", _total(member), _total(first)),
    ):
        if own != others:
            return f"its {what} is {own}, and that of {first.name} is {others}: make them agree"
    return ""
