"""The room on nodes, as a Capacity: a working copy over the inventory, which it never changes."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial

from shared.admission.placement.amounts import NOTHING, Amounts, add, add_to, smaller
from shared.admission.placement.counts import Counts
from shared.admission.placement.demand import Booking, NodeRequest, Part, PodKind
from shared.admission.placement.inventory import ByHost, Inventory
from shared.admission.placement.search import Search
from shared.admission.quota import Allocation


class NodeRoom:
    def __init__(self, inventory: Inventory, *, empty: bool = False) -> None:
        """With `empty`, it answers as if every node were ready, and nothing ran."""
        self.inventory = inventory
        self.is_empty = empty
        self._free: ByHost = {}
        self._counts: dict[PodKind, Counts] = {}
        self._charged: list[Booking] = []

    def narrowed(self, *others: "NodeRoom") -> "NodeRoom":
        """A copy, which has only what is also free in the others."""
        room = NodeRoom(self.inventory)
        room._free, room._charged = dict(self._free), list(self._charged)
        for other in others:
            hosts = room._free.keys() | other._free.keys()
            room._free = {host: smaller(room.free(host), other.free(host)) for host in hosts}
        return room

    def fits(self, allocation: Allocation) -> bool:
        nodes = allocation.nodes
        if isinstance(nodes, NodeRequest):
            return self.place(nodes) is not None
        return nodes is None or all(
            amount <= free.get(name, 0)
            for host, amounts in _by_host(nodes.parts).items()
            for free in [self.free(host)]
            for name, amount in amounts.items()
        )

    def charge(self, allocation: Allocation) -> None:
        """An allocation that is not yet placed takes only quota."""
        if isinstance(booking := allocation.nodes, Booking):
            self.shift(self.use_of(booking), -1)
            if not booking.is_held:
                self._charged.append(booking)

    def release(self, allocation: Allocation) -> None:
        if isinstance(booking := allocation.nodes, Booking):
            self.shift(self.use_of(booking), 1)
            self._charged = [each for each in self._charged if each.workload != booking.workload]

    def place(self, request: NodeRequest) -> Booking | None:
        """It charges nothing."""
        # Pods that are left from an earlier admission would be mistaken for the new ones.
        earlier = () if self.is_empty else self.inventory.running.get(request.workload or "-", ())
        with self.shifted({host: self.free(host) for host in earlier}, -1):
            parts = Search(self, request).run(request.demand)
        return None if parts is None else Booking(request.workload, parts, request.job)

    def is_usable(self, booking: Booking, request: NodeRequest) -> bool:
        """Would the nodes that were chosen earlier still do, if they had room?"""
        kinds = {each.name: kind for each, kind in request.demand.pod_sets}
        return kinds.keys() == {part.name for part in booking.parts} and not any(
            self.inventory.views.unusable(kinds[part.name], part.hosts) for part in booking.parts
        )

    def placed(self, allocation: Allocation) -> Allocation | None:
        """Whether or not it has the quota."""
        if not isinstance(allocation.nodes, NodeRequest):
            return allocation
        booking = self.place(allocation.nodes)
        return allocation._replace(nodes=booking) if booking else None

    def use_of(self, booking: Booking) -> Mapping[str, Amounts]:
        if booking.is_held:
            return self.inventory.used.get(booking.workload, {})
        return _by_host(booking.parts)

    def free(self, host: str) -> Amounts:
        if host in self._free:
            return self._free[host]
        if self.is_empty:
            return self.inventory.hosts[host].allocatable
        return self.inventory.free.get(host, NOTHING)

    def counts(self, kind: PodKind) -> Counts:
        if not (self._free or kind in self._counts):
            return self.inventory.views.counts(kind, empty=self.is_empty)
        if kind not in self._counts:
            self._counts[kind] = self.inventory.views.counts(kind, empty=self.is_empty).fork()
            self._counts[kind].stale.update(self._free)
        free_on = partial(self.inventory.views.free_on, kind.filter, self.is_empty, self._free)
        return self._counts[kind].refresh(free_on)

    def siblings(self, request: NodeRequest) -> Iterator[Booking]:
        """What the job's other Workloads have booked."""
        if request.job and not self.is_empty:
            for each in (*self.inventory.jobs.get(request.job, {}).values(), *self._charged):
                if each.job == request.job and each.workload != request.workload:
                    yield each

    def shift(self, change: Mapping[str, Amounts], sign: int) -> None:
        """Frees these amounts, or with the sign -1 takes them."""
        for host, amounts in change.items():
            self._free[host] = add(self.free(host), amounts, sign)
        for counts in self._counts.values():
            counts.stale.update(change)

    @contextmanager
    def shifted(self, change: Mapping[str, Amounts], sign: int) -> Iterator[None]:
        self.shift(change, sign)
        yield
        self.shift(change, -sign)

    def take(self, parts: Iterable[Part], sign: int = 1) -> None:
        self.shift(_by_host(parts), -sign)


def _by_host(parts: Iterable[Part]) -> ByHost:
    table: ByHost = {}
    for part in parts:
        multiples = {count: add(NOTHING, part.requests, count) for count in set(part.counts)}
        for host, count in zip(part.hosts, part.counts, strict=True):
            if host in table:
                add_to(table, host, multiples[count])
            else:
                table[host] = multiples[count]
    return table
