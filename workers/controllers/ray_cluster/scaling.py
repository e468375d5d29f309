"""Works out which of a worker group's pods stay, and which are missing."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

from shared.api.indexes import INDEX_LIMIT, Indexes
from shared.api.ray.groups import WorkerGroup
from workers.controllers.ray_cluster.manifests import PodPosition
from workers.controllers.ray_cluster.pod_states import Pod

Replicas = dict[int, list[Pod]]


def replicas_to_keep(group: WorkerGroup, pods: Sequence[Pod], most: int, series: int) -> Replicas:
    """A replica stays or goes whole. One that lacks a host stays only if it is of the current
    series, as no pod of that has been lost: the host has yet to be created."""
    made_together: dict[tuple[int, int], list[Pod]] = defaultdict(list)
    for pod in pods:
        made_together[pod.replica, pod.series].append(pod)
    unwanted = set(group.scale_strategy.workers_to_delete)

    healthy: Replicas = {}
    for (replica, its_series), members in sorted(made_together.items()):
        missing = group.num_of_hosts - len(members)
        is_whole = missing == 0 or (missing > 0 and its_series == series)
        # Its number comes from a label, which anybody can edit.
        is_in_range = (replica + 1) * group.num_of_hosts <= INDEX_LIMIT
        is_wanted = not any(pod.ended or pod.name in unwanted for pod in members)
        if is_whole and is_in_range and is_wanted:
            healthy.setdefault(replica, members)
    # Those that are not ready have the least work to lose.
    ranked = sorted(healthy, key=lambda replica: not all(pod.ready for pod in healthy[replica]))
    return {replica: healthy[replica] for replica in ranked[:most]}


def missing_positions(group: WorkerGroup, kept: Replicas, unread: Indexes) -> Iterator[PodPosition]:
    wanted, taken = range(group.desired_replicas), unread | kept
    for replica in [*kept, *islice(Indexes(wanted) - taken, max(len(wanted) - len(taken), 0))]:
        present = {pod.host for pod in kept.get(replica, [])}
        for host in range(group.num_of_hosts):
            if host not in present:
                yield PodPosition(group, replica, host)
