"""Gives each pod of a group its slot: a role, and an index within it. It does no I/O.

The Workloads list the slots that hold or ask for quota, and a started pod names its own. So a slot
outlives its pod, and a replacement takes it over. A succeeded pod's slot is taken off the list.
That is all there is to remember, so no pod needs a finalizer.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import count

from shared.api.kueue.workload_status import FINISHED
from shared.api.pods.metadata import ROLE_HASH_ANNOTATION
from workers.controllers.pod.members import Member, slots_of_peers
from workers.jobframework.job_workload import JobWorkload, pods_of
from workers.jobframework.pod_ids import PodId, PodIds


@dataclass(frozen=True)
class GroupSize:
    total: int
    expected_role: str = ""
    """The role of the pods that do not exist yet, for a group that asks for quota before them."""
    serving: bool = False
    """Its pods are replaced however they end."""
    has_owner: bool = False
    """A controller decides which pods exist, so none of them is one too many."""


@dataclass
class Slots:
    charged: dict[PodId, Member] = field(default_factory=dict)
    """The running pods that name their slot."""
    uncharged: dict[PodId, Member] = field(default_factory=dict)
    """The pods that began without our gate, or have outlived their Workload."""
    waiting: dict[PodId, Member] = field(default_factory=dict)
    vacant: set[PodId] = field(default_factory=set)
    unread: PodIds = field(default_factory=PodIds)
    """Those of the running pods' peers."""
    succeeded: PodIds = field(default_factory=PodIds)
    surplus: list[Member] = field(default_factory=list)
    """The gated pods for which there is no slot."""

    @property
    def running(self) -> dict[PodId, Member]:
        return self.charged | self.uncharged

    @property
    def held(self) -> PodIds:
        return self.unread | self.running

    @property
    def all(self) -> PodIds:
        return self.held | self.waiting | self.vacant


def live(workloads: Iterable[JobWorkload]) -> list[JobWorkload]:
    return [each for each in workloads if not each.deleting and not each.has(FINISHED)]


def assign(members: Sequence[Member], workloads: Sequence[JobWorkload], size: GroupSize) -> Slots:
    slots, uncharged = _recorded(members, workloads, size)
    slots.vacant = set(pods_of(live(workloads)) - slots.held - slots.succeeded)
    waiting = sorted((each for each in members if each.waits), key=lambda each: each.age_order)
    uncharged = _take_vacant(slots, slots.uncharged, _with_kueues_roles(uncharged, workloads))
    waiting = _take_vacant(slots, slots.waiting, waiting)

    if not size.serving and any(each.is_already_running for each in workloads):
        slots.vacant.clear()  # Such a pod may have ended before it could name its slot.
    # A vacant slot gives way to a pod of another role, such as one of a new revision.
    room = size.total - len(slots.all - slots.vacant) - len(slots.succeeded) - len(uncharged)
    if not size.has_owner:
        waiting, slots.surplus = waiting[: max(room, 0)], waiting[max(room, 0) :]
    slots.vacant = set(sorted(slots.vacant, key=_by_index)[: max(room - len(waiting), 0)])

    new = _NewSlots(pods_of(workloads) | slots.all | slots.succeeded)
    for into, pods in ((slots.uncharged, uncharged), (slots.waiting, waiting)):
        into.update({new.take(pod.role): pod for pod in sorted(pods, key=lambda pod: pod.rank)})
    if size.expected_role and (size.serving or not (live(workloads) or slots.running)):
        slots.vacant |= {new.take(size.expected_role) for _ in range(size.total - len(slots.all))}
    return slots


def _recorded(
    members: Sequence[Member], workloads: Sequence[JobWorkload], size: GroupSize
) -> tuple[Slots, list[Member]]:
    """Returns the slots that pods name, and the running pods that name none."""
    slots, uncharged, succeeded = Slots(), [], []
    by_uid = {each.obj["metadata"]["uid"]: each for each in workloads}
    for member in members:
        charge = member.charge
        if charge is None or (workload := by_uid.get(charge.workload_uid)) is None:
            uncharged += [member] if member.runs else []
        elif member.runs:
            # A stale cache can give two pods one slot. The second then takes the one left vacant.
            if slots.charged.setdefault((charge.role, charge.index), member) is not member:
                uncharged.append(member)
        elif not size.serving and _has_done_its_work(member, workload):
            succeeded.append(member)
    slots.unread = slots_of_peers(each for each in members if each.runs)
    slots.succeeded = slots_of_peers(succeeded) | (each.slot for each in succeeded if each.slot)
    return slots, sorted(uncharged, key=lambda each: each.age_order)


def _has_done_its_work(pod: Member, workload: JobWorkload) -> bool:
    """Not if it belongs to an earlier run of the group, or exited with 0 as it was evicted."""
    return pod.succeeded and bool(live([workload])) and (workload.is_admitted or not pod.deleting)


def _with_kueues_roles(running: list[Member], workloads: Sequence[JobWorkload]) -> list[Member]:
    """After a take-over, the pods that Kueue started keep the quota that it gave them."""
    adopted = (each for each in workloads if each.awaits_adoption or each.adopted_shapes)
    roles = pods_of(adopted).by_group
    named = ((pod, pod.annotations.get(ROLE_HASH_ANNOTATION, "")) for pod in running)
    return [replace(pod, role=role) if role in roles else pod for pod, role in named]


def _take_vacant(slots: Slots, into: dict[PodId, Member], pods: list[Member]) -> list[Member]:
    """The oldest pods of each role get its vacant slots. Returns the others."""
    indexes = defaultdict(list)
    for role, index in sorted(slots.vacant):
        indexes[role].append(index)
    chosen: dict[str, list[Member]] = defaultdict(list)
    others: list[Member] = []
    for pod in pods:
        fits = len(chosen[pod.role]) < len(indexes[pod.role])
        (chosen[pod.role] if fits else others).append(pod)
    for role, of_role in chosen.items():
        in_rank_order = sorted(of_role, key=lambda pod: pod.rank)
        into.update(((role, i), pod) for i, pod in zip(indexes[role], in_rank_order, strict=False))
    slots.vacant -= into.keys()
    return others


def _by_index(slot: PodId) -> tuple[int, str]:
    return slot[1], slot[0]


class _NewSlots:
    def __init__(self, taken: PodIds) -> None:
        self._taken = taken
        self._next: dict[str, count[int]] = defaultdict(count)

    def take(self, role: str) -> PodId:
        return next(slot for i in self._next[role] if (slot := (role, i)) not in self._taken)
