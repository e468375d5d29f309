"""The writes that follow when nodes are lost, or the knowledge of which nodes were given."""

from shared.admission.config import Cause
from shared.admission.entries import Entry
from shared.admission.placement.bookings import with_assignments
from shared.admission.snapshot import Snapshot
from shared.api.kueue.workload_status import EVICTED
from shared.api.resources import Json
from workers.controllers.admission.transitions import NextStatus, evict

_INTERRUPTED_ANNOTATION = "batchyard.io/placement-interrupted-at"


def mend_nodes(draft: NextStatus, entry: Entry, snapshot: Snapshot) -> None:
    admission, evicted = draft.status.admission, draft.condition(EVICTED)
    if admission is None or (evicted and evicted.status == "True"):
        return
    if entry.stranded:
        evict(draft, Cause("NodeFailures", entry.stranded))
    elif move := entry.move:
        config, inventory = snapshot.config, snapshot.inventory
        draft.change(admission=with_assignments(admission, move.nodes, config, inventory))
        draft.moved = move.message


def settling_patch(entry: Entry) -> Json | None:
    """Any change ends the doubt. Either it lands, and the lost turn's write never can, or that
    write came first, and the Workload's next version shows its nodes."""
    if not entry.unsettled:
        return None
    return {"metadata": {"annotations": {_INTERRUPTED_ANNOTATION: entry.unsettled}}}
