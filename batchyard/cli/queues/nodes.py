"""What stands between a pending Workload and room on nodes."""

from shared.admission.entries import Entry
from shared.admission.placement.ceiling import in_flavors, some_choices
from shared.admission.placement.demand import NodeRequest
from shared.admission.placement.obstacles import obstacle
from shared.admission.placement.room import NodeRoom
from shared.admission.quota import QuotaUsage
from shared.admission.quota_request import QuotaRequest
from shared.admission.snapshot import Snapshot

_SHOWN = 3


def node_obstacles(
    snapshot: Snapshot, entry: Entry, request: QuotaRequest, quota: QuotaUsage
) -> list[str]:
    """For each choice of flavors, those with quota first. Empty if the nodes are no obstacle."""
    if not snapshot.inventory.is_listed:
        return ["to see whether they have room, you need the right to list all nodes and pods"]
    room, counts = NodeRoom(snapshot.inventory), request.least_counts
    if entry.nomination:  # What is kept for it is not in its way.
        room.release(snapshot.allocation(entry, entry.nomination.reservation))
    choices = some_choices(request)
    asked = [
        (choice, allocation)
        for choice in choices
        if (allocation := request.of(entry).allocation(choice, counts))
    ]
    asked = [each for each in asked if quota.fits(each[1])] or asked
    if any(room.fits(allocation) for _, allocation in asked):
        return []
    return [
        f"{in_flavors(choice, choices)}it {obstacle(room, allocation.nodes)}"
        for choice, allocation in asked[:_SHOWN]
        if isinstance(allocation.nodes, NodeRequest)
    ]
