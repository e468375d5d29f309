"""Keeps a preemptor's nodes for it while its victims stop."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager

from shared.admission.capacity import Capacities
from shared.admission.placement.demand import Booking, NodeRequest
from shared.admission.placement.room import NodeRoom
from shared.admission.quota import Allocation


def placed_again(capacities: Capacities, kept: Allocation, asked: Allocation) -> Allocation | None:
    """On the nodes that it had, if they will still do, so that no eviction is wasted."""
    room, booking, request = capacities.nodes, kept.nodes, asked.nodes
    if request is None:
        return capacities.place(kept._replace(nodes=None))
    assert room
    assert isinstance(request, NodeRequest)
    if isinstance(booking, Booking) and room.is_usable(booking, request) and capacities.fits(kept):
        return kept
    return capacities.place(asked)


@contextmanager
def without_pods_of(room: NodeRoom | None, workloads: Iterable[str]) -> Iterator[None]:
    """A victim's controller may give its quota back while its pods are still terminating."""
    with ExitStack() as stack:
        if room:
            for name in workloads:
                stack.enter_context(room.shifted(room.inventory.left_behind(name), 1))
        yield


def standing_on(room: NodeRoom, booking: Booking, others: Iterable[Allocation]) -> list[str]:
    """The Workloads among `others` that use any of the booking's hosts."""
    hosts = room.use_of(booking).keys()
    bookings = (each.nodes for each in others if isinstance(each.nodes, Booking))
    return [each.workload for each in bookings if not hosts.isdisjoint(room.use_of(each))]
