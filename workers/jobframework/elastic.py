"""Decides which pods of an elastic job ask for quota next. It does no I/O.

A Workload may have only one pod set with a minCount, and its count cannot grow once it is admitted.
So an elastic job asks again and again: first for its gang and as many more pods as fit, and then,
in a new Workload each time, for the pods that are still left out.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Set
from itertools import takewhile

from workers.jobframework.job_workload import JobWorkload
from workers.jobframework.pod_ids import PodId, PodIds
from workers.jobframework.pod_sets import group_into_pod_sets
from workers.jobframework.request import Ask, Gang, QuotaRequest

Partition = frozenset[PodId]
"""Pods that are admitted together or not at all. Mostly it is a single pod."""


def missing_from_gang(request: QuotaRequest, admitted: Set[PodId]) -> set[PodId]:
    """The pods that the gang still needs. As in Volcano, one that has ended counts as present."""
    gang, present = _gang(request), request.ended | admitted & request.wanted
    counts = Counter({group: len(each) for group, each in PodIds(present).by_group.items()})
    needed: set[PodId] = set()
    optional = []
    for group, partitions in _partitions(gang, request.wanted - present).items():
        for turn, partition in enumerate(partitions):
            if counts[group] < gang.groups[group].minimum:
                needed |= partition
                counts[group] += len(partition)
            else:
                optional.append((gang.groups[group].stage, turn, partition))
    # The groups of a stage take turns, so that a master is not left out for its own workers.
    for *_, partition in sorted(optional, key=lambda each: each[:2]):
        if len(present) + len(needed) >= gang.size:
            break
        needed |= partition
    return needed


def next_ask(request: QuotaRequest, pods: Set[PodId], admitted: Set[PodId]) -> Ask:
    """Which of `pods` one Workload asks for, while the job's other Workloads have `admitted`."""
    needed, spare = _split(request, pods, admitted)
    set_of = {
        pod: name for name, members in group_into_pod_sets(request, pods).items() for pod in members
    }
    name = set_of[min(spare[0])] if spare else ""
    # A later group never passes an earlier one, for which it may have to wait with its quota.
    spare = list(takewhile(lambda partition: set_of[min(partition)] == name, spare))
    if not any(set_of[pod] == name for pod in needed):  # A minCount cannot be 0.
        return Ask(needed)
    return Ask(needed.union(*spare), optional=frozenset[PodId]().union(*spare))


def fitting(request: QuotaRequest, workload: JobWorkload, admitted: Set[PodId]) -> set[PodId]:
    """The pods that get to run, when admission has given each pod set only so many places."""
    if request.gang is None:  # An edit has made the job need all its pods, so it must ask again.
        return set()
    set_of = {pod: name for name, members in workload.pods_by_set.items() for pod in members}
    needed, spare = _split(request, request.wanted & set_of.keys(), admitted)
    places, chosen = Counter(workload.admitted_counts), set[PodId]()
    for partition in (*_in_order(_gang(request), needed), *spare):
        if len(partition) <= places[name := set_of[min(partition)]]:
            places[name] -= len(partition)
            chosen |= partition
    return chosen


def _split(
    request: QuotaRequest, pods: Set[PodId], admitted: Set[PodId]
) -> tuple[Partition, list[Partition]]:
    """The least of `pods` that is worth admitting, and the others in the order of their turn."""
    needed = frozenset(missing_from_gang(request, admitted) & pods)
    spare = _in_order(_gang(request), pods - needed)
    return (needed, spare) if needed or not spare else (spare[0], spare[1:])


def _in_order(gang: Gang, pods: Set[PodId]) -> list[Partition]:
    return [partition for each in _partitions(gang, pods).values() for partition in each]


def _partitions(gang: Gang, pods: Iterable[PodId]) -> dict[str, list[Partition]]:
    """By group, in the order of the gang's groups."""
    found: dict[str, dict[int, set[PodId]]] = {group: defaultdict(set) for group in gang.groups}
    for group, index in sorted(pods):
        found[group][index // gang.groups[group].partition_size].add((group, index))
    return {group: list(map(frozenset, each.values())) for group, each in found.items()}


def _gang(request: QuotaRequest) -> Gang:
    assert request.gang
    return request.gang
