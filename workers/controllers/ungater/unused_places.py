"""Finds the places in an assignment that a job has no more pods for. It does no I/O.

Admission books every place, so a job that has shrunk would keep those nodes until it ends.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby

from shared.api.kueue.annotations import PODS_ANNOTATION
from shared.api.kueue.topology_assignment import read_assignment, write_assignment
from shared.api.kueue.workload import PodSet, Workload
from shared.api.resources import Json
from workers.controllers.ungater.decide import is_admitted
from workers.controllers.ungater.pod_states import Pod
from workers.jobframework.job_workload import JobWorkload
from workers.jobframework.ranks import ranked_by_set, ranks_of_live_slices, slice_size

Place = tuple[str | None, ...]


def without_unused_places(workload: Workload, pods: Sequence[Pod]) -> dict[str, Json]:
    """By pod set, a smaller assignment. Only once every pod that is still needed has its place is
    it certain which places are unused."""
    status, smaller = workload.status, {}
    reclaimed = {each.name: each.count for each in status.reclaimable_pods}
    if not (status.admission and reclaimed and is_admitted(workload)):
        return {}
    encoded = {each.name: each.topology_assignment for each in status.admission.pod_set_assignments}
    for pod_set in workload.spec.pod_sets:
        name = pod_set.name
        if name in reclaimed and (assignment := encoded.get(name)):
            standing = [pod for pod in pods if pod.pod_set == name and not pod.is_gated]
            if 0 < len(standing) == pod_set.count - reclaimed[name] and (
                used := _used_part(workload, pod_set, assignment, standing)
            ):
                smaller[name] = used
    return smaller


def _used_part(
    workload: Workload, pod_set: PodSet, encoded: Json, standing: Sequence[Pod]
) -> Json | None:
    assignment = read_assignment(encoded)
    places = [leaf for leaf, count in assignment.domains for _ in range(count)]
    taken = Counter(tuple(map(pod.node_selector.get, assignment.levels)) for pod in standing)
    if slice_size(workload, pod_set.name):
        ranks = _ranks_in_whole_slices(workload, pod_set, len(places))
    else:
        ranks = _ranks_that_are_taken(places, taken.copy())
    kept = [places[rank] for rank in ranks]
    if len(kept) == len(places) or taken - Counter[Place](kept):
        return None
    domains = [(leaf, len(list(run))) for leaf, run in groupby(kept)]
    return write_assignment(assignment._replace(domains=domains))


def _ranks_that_are_taken(places: Sequence[Place], taken: Counter[Place]) -> Iterable[int]:
    for rank, leaf in enumerate(places):
        if taken[leaf]:
            taken[leaf] -= 1
            yield rank


def _ranks_in_whole_slices(workload: Workload, pod_set: PodSet, places: int) -> Iterable[int]:
    """Slices are known by their positions. Ranks that are read from labels could not follow if
    those moved, so such a pod set keeps all its places."""
    is_ranked_by_labels = "podIndexLabel" in (pod_set.topology_request or {})
    if is_ranked_by_labels or PODS_ANNOTATION not in workload.metadata.annotations:
        return range(places)
    of_job = JobWorkload.read(workload.to_json())
    ranked = sorted(ranked_by_set(of_job).get(pod_set.name, ()))
    if len(ranked) != places:
        return range(places)
    return ranks_of_live_slices(of_job, pod_set.name, ranked)
