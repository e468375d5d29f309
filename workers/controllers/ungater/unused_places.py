"""Finds the places in an assignment that a job has no more pods for. It does no I/O.

Admission books every place, so a job that has shrunk would keep those nodes until it ends.
"""

from collections import Counter
from collections.abc import Sequence

from shared.api.kueue.topology import TopologyRequest
from shared.api.kueue.topology_assignment import read_assignment, write_assignment
from shared.api.kueue.workload import Workload
from shared.api.resources import Json
from workers.controllers.ungater.decide import is_admitted
from workers.controllers.ungater.pod_states import Pod


def without_unused_places(workload: Workload, pods: Sequence[Pod]) -> dict[str, Json]:
    """By pod set, a smaller assignment. Only once every pod that is still needed has its place is
    it certain which places are unused. Slices stay whole, as they are known by their positions."""
    admission, smaller = workload.status.admission, {}
    reclaimed = {each.name: each.count for each in workload.status.reclaimable_pods}
    if not (admission and reclaimed and is_admitted(workload)):
        return {}
    encoded = {each.name: each.topology_assignment for each in admission.pod_set_assignments}
    for pod_set in workload.spec.pod_sets:
        name, request = pod_set.name, TopologyRequest.read(pod_set.topology_request or {})
        has_slices = (
            request.pod_set_slice_size or request.podset_slice_required_topology_constraints
        )
        if name in reclaimed and not has_slices and (assignment := encoded.get(name)):
            standing = [pod for pod in pods if pod.pod_set == name and not pod.is_gated]
            if used := _used_part(assignment, standing, pod_set.count - reclaimed[name]):
                smaller[name] = used
    return smaller


def _used_part(encoded: Json, standing: Sequence[Pod], needed: int) -> Json | None:
    assignment = read_assignment(encoded)
    if not 0 < len(standing) == needed < sum(count for _, count in assignment.domains):
        return None
    left = Counter(tuple(map(pod.node_selector.get, assignment.levels)) for pod in standing)
    domains = []
    for leaf, count in assignment.domains:
        if used := min(count, left[leaf]):
            domains.append((leaf, used))
            left[leaf] -= used
    return None if left.total() else write_assignment(assignment._replace(domains=domains))
