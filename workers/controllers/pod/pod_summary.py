"""What a large group's turn leaves for the next, so that it need not read unchanged pods again.

Among started pods that are alike, a decision looks only at the oldest and the newest. So those are
read, and the oldest brings the slots of the rest as its `peers`.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple, Self

from pydantic import BaseModel

from shared.api.indexes import format_indexes, parse_indexes
from shared.api.pods.metadata import KUEUES_FINALIZER, RETRIABLE_ANNOTATION
from workers.controllers.pod.members import Member, Peers, slots_of_peers
from workers.jobframework.pod_status import is_worth_summarizing


class _Alike(NamedTuple):
    likeness: str
    oldest: str
    newest: str
    indexes: str
    """Of the slots of the pods in between."""
    unready: str


class PodSummary(BaseModel):
    alike: list[_Alike]
    others: list[str]
    """The names of the pods that every turn reads, such as those that are gated or have failed."""

    @classmethod
    def of(cls, members: Sequence[Member]) -> Self | None:
        by_likeness = defaultdict(list)
        for member in sorted(members, key=lambda each: each.age_order):
            by_likeness[_likeness(member)].append(member)
        others = [member.name for member in by_likeness.pop("", [])]
        alike, unread = [], 0
        for likeness, pods in by_likeness.items():
            indexes, unready = next((pod.peers for pod in pods if pod.peers.indexes), Peers())
            for pod in pods[1:-1]:
                assert pod.charge
                indexes |= {pod.charge.index}
                unready |= () if pod.ready else {pod.charge.index}
            unread += len(indexes)
            texts = format_indexes(indexes), format_indexes(unready)
            alike.append(_Alike(likeness, pods[0].name, pods[-1].name, *texts))
        return cls(alike=alike, others=others) if is_worth_summarizing(unread) else None

    @property
    def names_to_read(self) -> list[str]:
        """Besides the changed pods."""
        return self.others + [name for each in self.alike for name in (each.oldest, each.newest)]

    def with_peers(
        self, present: Sequence[Member], gone: Sequence[Member], in_cache: int
    ) -> list[Member] | None:
        """None if the oldest or newest of some pods is no longer like them, if the cache has lost
        a pod without mail, or if two pods have one slot."""
        members, always_read = {pod.name: pod for pod in present}, set(self.names_to_read)
        changed = [pod for pod in (*present, *gone) if pod.name not in always_read]
        for each in self.alike:
            if not (indexes := parse_indexes(each.indexes)):
                continue
            oldest, newest = members.get(each.oldest), members.get(each.newest)
            if not (oldest and newest and _likeness(oldest) == _likeness(newest) == each.likeness):
                return None
            indexes -= _indexes_beside(oldest, changed)
            peers = Peers(indexes, parse_indexes(each.unready) & indexes)
            members[oldest.name] = replace(oldest, peers=peers)
        found = list(members.values())
        is_complete = len(found) + sum(len(pod.peers.indexes) for pod in found) == in_cache
        return found if is_complete and not _share_a_slot(found) else None


def _likeness(pod: Member) -> str:
    """All that a decision asks of a pod, but for its age, slot and readiness. It is empty for a pod
    that must be read."""
    is_kueues = KUEUES_FINALIZER in pod.obj["metadata"].get("finalizers", ())
    if not (pod.charge and (pod.runs or pod.succeeded)) or pod.deleting or is_kueues:
        return ""
    traits = (
        pod.charge.workload_uid,
        pod.charge.role,
        pod.role,
        pod.succeeded,
        pod.obj["spec"].get("priorityClassName"),
        pod.rank_label,
        pod.rank > 0,
        pod.annotations.get(RETRIABLE_ANNOTATION) == "false",
    )
    return repr(traits)


def _indexes_beside(oldest: Member, pods: Collection[Member]) -> set[int]:
    """Of the pods that are charged to the same Workload and role."""
    assert oldest.charge
    same = oldest.charge.workload_uid, oldest.charge.role
    return {c.index for pod in pods if (c := pod.charge) and (c.workload_uid, c.role) == same}


def _share_a_slot(members: Sequence[Member]) -> bool:
    """Then their ages say which of them keeps it."""
    running = [pod for pod in members if pod.runs and pod.slot]
    slots = slots_of_peers(running) | (pod.slot for pod in running if pod.slot)
    return len(slots) < sum(1 + len(pod.peers.indexes) for pod in running)
