"""Which pod each place of a topology assignment is for, also after some pods have left. No I/O."""

from collections.abc import Sequence

from shared.api.kueue.topology import TopologyRequest
from shared.api.kueue.topology_annotations import RANKS
from shared.api.kueue.workload import Workload
from workers.jobframework.job_workload import JobWorkload, parse_pods
from workers.jobframework.leaves import Leaves
from workers.jobframework.pod_ids import PodId, PodIds


def ranked_by_set(workload: JobWorkload) -> dict[str, PodIds]:
    """A pod's rank is its position among these, which include the pods that have left.

    The ungater takes finished slices out of an assignment. The record of ranks follows only when
    the job next shrinks, so until then those slices are left out here.
    """
    text = workload.model.metadata.annotations.get(RANKS)
    ranked = parse_pods(text) if text else dict(workload.pods_by_set)
    for name, pods in ranked.items():
        leaves = Leaves.of(workload.model.status.admission, name)
        if leaves and leaves.sizes.total() < len(pods) and slice_size(workload.model, name):
            in_order = sorted(pods)
            ranks = ranks_of_live_slices(workload, name, in_order)
            ranked[name] = PodIds(in_order[rank] for rank in ranks)
    return ranked


def ranks_of_live_slices(workload: JobWorkload, pod_set: str, ranked: Sequence[PodId]) -> list[int]:
    """A slice is live while the Workload covers any of its pods."""
    size = slice_size(workload.model, pod_set)
    covered = workload.pods_by_set.get(pod_set, PodIds())
    live = {rank // size for rank, pod in enumerate(ranked) if pod in covered}
    return [rank for rank in range(len(ranked)) if rank // size in live]


def slice_size(workload: Workload, pod_set: str) -> int:
    """Of its widest slices, or 0 if it has none."""
    asked = (s.topology_request or {} for s in workload.spec.pod_sets if s.name == pod_set)
    request = TopologyRequest.read(next(asked, {}))
    layers = request.podset_slice_required_topology_constraints
    return layers[0].size if layers else request.pod_set_slice_size or 0
