"""Numbers the pods that KubeRay made, as our own are numbered. It does no I/O."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count

from shared.api.ray.cluster import RayCluster
from shared.api.resources import Json
from workers.controllers.ray_cluster.pod_states import (
    HOST_LABEL,
    INDEX_ANNOTATION,
    REPLICA_LABEL,
    REPLICA_NAME_LABEL,
    SERIES_ANNOTATION,
    Pod,
    trim_pod,
)


def number_pods(cluster: RayCluster, pods: Sequence[Json]) -> Iterator[tuple[Json, Json]]:
    """Each pod that lacks a position, with the metadata that gives it one.

    Quota is for the first so many positions, so there are no gaps. Given the result of any part of
    these changes, it yields the rest.
    """
    sizes = {group.group_name: group.num_of_hosts for group in cluster.spec.worker_group_specs}
    groups: dict[str, list[tuple[Pod, Json]]] = defaultdict(list)
    for state, pod in sorted(((Pod.from_trimmed(trim_pod(p)), p) for p in pods), key=_rank):
        groups[state.group].append((state, pod))
    for group, members in groups.items():
        size = max(sizes.get(group, 1), 1)
        for pod, replica, host in _positions(members, size):
            position = {SERIES_ANNOTATION: "0", INDEX_ANNOTATION: str(replica * size + host)}
            labels = {REPLICA_LABEL: str(replica)} if group in sizes else {}
            labels |= {HOST_LABEL: str(host)} if size > 1 else {}
            yield pod, {"labels": labels, "annotations": position}


def _positions(members: Sequence[tuple[Pod, Json]], size: int) -> Iterator[tuple[Json, int, int]]:
    """Hosts with one replica name go together. An older KubeRay gives none, and then any do."""
    hosts: dict[int, set[int]] = defaultdict(set)
    incomplete: dict[str, set[int]] = defaultdict(set)
    free = (number for number in count() if number not in hosts)
    for state, pod in members:
        its_own = incomplete[pod["metadata"].get("labels", {}).get(REPLICA_NAME_LABEL, "")]
        replica, host = state.replica, state.host
        if state.unnumbered:
            replica = min(its_own) if its_own else next(free)
            host = next(number for number in count() if number not in hosts[replica])
            yield pod, replica, host
        hosts[replica].add(host)
        its_own.add(replica)
        if len(hosts[replica]) >= size:
            its_own.remove(replica)


def _rank(member: tuple[Pod, Json]) -> tuple[bool, bool, int, int, str]:
    """Those that stay get the low numbers, and keep KubeRay's if these have no gaps."""
    pod = member[0]
    return pod.unnumbered, pod.deleting or pod.ended, pod.replica, pod.host, pod.name
