"""All that the scheduler decides from: the queues' configuration, and the unfinished Workloads.

It is plain data in memory. The admission controller keeps one up to date from its mail, and the
command line builds one from the API server. Only the `put_` methods change what it describes. They
keep the sums and indexes right, and mark the queues in which something may now be admitted.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from shared.admission.capacity import Capacities
from shared.admission.config import (
    CONFIG_RESOURCES,
    AdmissionSettings,
    ClusterQueueInfo,
    QueueConfig,
    configured_part,
)
from shared.admission.entries import (
    NO_USAGE,
    Consumption,
    Entry,
    EquivalenceClass,
    QueueUsage,
    Reservation,
)
from shared.admission.evaluation import Evaluation, evaluate
from shared.admission.index import Index
from shared.admission.line import Line
from shared.admission.placement.bookings import booked_by, booking_of
from shared.admission.placement.ceiling import within_nodes
from shared.admission.placement.demand import Booking
from shared.admission.placement.inventory import Inventory
from shared.admission.quota import Allocation, QuotaNode, QuotaUsage
from shared.api.kueue.resource_flavor import RESOURCE_FLAVOR
from shared.api.kueue.topology import TOPOLOGY
from shared.api.resources import NAMESPACE, Json, Resource

MOST_MOVES = 200
"""Lost nodes are replaced for this many Workloads at a time, as the fence must record each."""


class Snapshot:
    def __init__(self, settings: AdmissionSettings) -> None:
        self.settings = settings
        self.objects: dict[Resource, dict[str, Json]] = {
            resource: {} for resource in (*CONFIG_RESOURCES, NAMESPACE)
        }
        self.entries: dict[str, Entry] = {}
        self.classes: dict[str, EquivalenceClass] = {}
        self.consumption: dict[str, Consumption] = {}
        self.inventory = Inventory()
        self.workloads: dict[str, Json] = {}
        """Trimmed, by uid. Only a forecast needs them, to tell what a victim asks for next."""

        # These follow from the above. The indexes from `holders` on are by ClusterQueue.
        self.members = Index(lambda entry: entry.class_id)
        self.holders = Index(_queue_held)
        self.cheapest_holders = Index(_queue_held, _cost_of_eviction)
        self.releasing = Index(_queue_released)
        self.assumed = Index(lambda e: e.assumed.reservation.queue if e.assumed else None)
        self.nominated = Index(lambda e: e.nomination.reservation.queue if e.nomination else None)
        self.unready = Index(_queue_awaited if settings.block_admission else lambda _: None)
        # These are by the Workload's name.
        self.placed = Index(lambda e: e.name if e.reservation and e.reservation.nodes else None)
        self.moving = Index(lambda entry: entry.name if entry.move else None)
        self.unsettled = Index(lambda entry: entry.name if entry.unsettled else None)
        self.queue_usage: dict[str, QueueUsage] = {}
        self.local_usage: dict[str, QueueUsage] = {}
        self._class_ids: dict[str, set[str]] = defaultdict(set)
        self._evaluations: dict[str, Evaluation] = {}
        self._on_nodes: dict[str, tuple[int, Evaluation, Evaluation]] = {}
        self._lines: dict[str, Line] = {}

        # The scheduler looks only where something has changed, or where it had to stop last time.
        self.all_dirty = True
        self.dirty_queues: set[str] = set()
        self.dirty_local_queues: set[str] = set()
        self.backlog: list[str] = []
        self.rechecks: dict[str, float] = {}
        """As the last `Decisions` left them."""

    @cached_property
    def config(self) -> QueueConfig:
        return QueueConfig(self.objects, self.settings.resources)

    def classes_of(self, local_queue: str) -> list[str]:
        return sorted(filter(self.members.__contains__, self._class_ids.get(local_queue, ())))

    def classes_in(self, queue: ClusterQueueInfo) -> list[str]:
        return [class_id for name in queue.local_queues for class_id in self.classes_of(name)]

    def busy_queues(self, root: QuotaNode) -> list[ClusterQueueInfo]:
        """Those of a tree in which something waits or holds quota. No other bears on a decision."""
        config, queues = self.config, self.config.trees[root]
        if len(queues) > len(self.local_usage):
            behind = filter(None, map(config.cluster_queue_of, self.local_usage))
            names = {*self.queue_usage, *self.nominated.groups(), *(each.name for each in behind)}
            found = filter(None, map(config.queues.get, sorted(names)))
            return [queue for queue in found if queue.node.root is root]
        return [
            queue
            for queue in queues
            if queue.name in self.queue_usage
            or queue.name in self.nominated
            or any(name in self.local_usage for name in queue.local_queues)
        ]

    def line(self, queue: ClusterQueueInfo) -> Line:
        inventory = self.inventory
        nodes = (inventory.generation, inventory.is_listed) if self.config.places(queue) else None
        line = self._lines.get(queue.name)
        if line is None or line.nodes != nodes:
            line = self._lines[queue.name] = Line(nodes)
            line.changed.update(self.classes_in(queue))
        while line.changed:
            line.discard(class_id := line.changed.pop())
            for first in self.members.get(class_id, 1):
                line.add(class_id, first, self.evaluation(class_id))
                if self.explained(class_id, self.evaluation(class_id)) != self.classes[class_id]:
                    line.unexplained.add(class_id)
        return line

    def explained(self, class_id: str, evaluation: Evaluation) -> EquivalenceClass:
        """The class, with what its members' statuses should say."""
        each = self.classes[class_id]
        queue = self.config.cluster_queue_of(each.local_queue)
        checks = queue.checks_for(None) if queue else []
        return each.but(why=evaluation.why, requests=list(evaluation.requests), checks=checks)

    def evaluation(self, class_id: str) -> Evaluation:
        if class_id not in self._evaluations:
            each = self.classes[class_id]
            namespace = self.objects[NAMESPACE].get(each.local_queue.partition("/")[0])
            labels = namespace["metadata"].get("labels", {}) if namespace else {}
            self._evaluations[class_id] = evaluate(self.config, each, labels)
        found = self._evaluations[class_id]
        if not (found.request and found.request.placing and self.inventory.is_listed):
            return found
        generation = self.inventory.generation
        earlier = self._on_nodes.get(class_id)
        if not earlier or earlier[0] != generation or earlier[1] is not found:
            self._on_nodes[class_id] = generation, found, within_nodes(found, self.inventory)
        return self._on_nodes[class_id][2]

    @property
    def knows_nodes(self) -> bool:
        """Until it does, nothing is placed and no node counts as lost."""
        return self.inventory.is_listed and not self.unsettled.all()

    def waiting_for_nodes(self) -> list[ClusterQueueInfo]:
        config, pending = self.config, (n for n, usage in self.local_usage.items() if usage.pending)
        queues = set(filter(None, map(config.cluster_queue_of, pending))) if config.levels else ()
        return sorted(filter(config.places, queues), key=lambda queue: queue.name)

    def allocation(self, entry: Entry, held: Reservation) -> Allocation:
        """For what the entry holds, or what is about to be decided for it."""
        node = self.config.queues[held.queue].node
        if not self.config.levels:
            return Allocation(node, held.usage)
        if held is entry.reservation:
            return Allocation(node, held.usage, Booking(entry.name, is_held=True))
        booking = booking_of(self.config, entry, held.nodes) if held.nodes else None
        return Allocation(node, held.usage, booking)

    def quota_usage(self, queues: Iterable[ClusterQueueInfo]) -> QuotaUsage:
        """A new copy, to which what is reserved in `queues` is charged."""
        quota = QuotaUsage()
        for queue in queues:
            quota.charge(
                Allocation(queue.node, self.queue_usage.get(queue.name, NO_USAGE).reserved)
            )
        return quota

    def capacities(self, queues: Iterable[ClusterQueueInfo]) -> Capacities:
        """Without the nodes, which belong to no tree."""
        return Capacities(self.quota_usage(queues))

    def put_object(self, resource: Resource, name: str, obj: Json | None) -> bool:
        """None removes it. Returns whether that changes the queues' configuration."""
        old = self.objects[resource].pop(name, None)
        if obj:
            self.objects[resource][name] = obj
        if configured_part(resource, old) == configured_part(resource, obj):
            return False
        if resource == NAMESPACE:
            for class_id, each in self.classes.items():
                if each.local_queue.startswith(f"{name}/"):
                    self._evaluations.pop(class_id, None)
                    self._move_in_line(each.local_queue, class_id)
                    self.dirty_local_queues.add(each.local_queue)
            return False
        if resource in (RESOURCE_FLAVOR, TOPOLOGY):
            self.inventory.doubt_all()
        vars(self).pop("config", None)
        self._evaluations.clear()
        self._lines.clear()
        self.all_dirty = True
        return True

    def put_class(self, class_id: str, new: EquivalenceClass | None) -> None:
        """A class must be here for as long as it has members."""
        if new:
            self.classes[class_id] = new
            self._class_ids[new.local_queue].add(class_id)
            self._move_in_line(new.local_queue, class_id)
        elif old := self.classes.pop(class_id, None):
            self._evaluations.pop(class_id, None)
            self._on_nodes.pop(class_id, None)
            self._class_ids[old.local_queue].remove(class_id)
            if not self._class_ids[old.local_queue]:
                del self._class_ids[old.local_queue]

    def put_entry(self, uid: str, new: Entry | None) -> None:
        old = self.entries.pop(uid, None)
        if new:
            self.entries[uid] = new
        for index in (self.members, self.holders, self.releasing, self.assumed, self.nominated):
            index.replace(old, new)
        for index in (self.unready, self.placed, self.moving, self.unsettled):
            index.replace(old, new)
        self.cheapest_holders.replace(old, new)
        self._book(uid, old, new)
        if _scheduled_part(old) != _scheduled_part(new):
            for entry, sign in ((old, -1), (new, 1)):
                if entry:
                    self._count(entry, sign)

    def put_workload(self, entry: Entry, its_class: EquivalenceClass | None) -> None:
        if entry.class_id:
            self.put_class(entry.class_id, its_class)
        self.put_entry(entry.uid, entry)

    def put_consumption(self, local_queue: str, new: Consumption | None) -> None:
        self.consumption.pop(local_queue, None)
        if new:
            self.consumption[local_queue] = new
        self.dirty_local_queues.add(local_queue)

    def mark_clean(self) -> None:
        self.all_dirty = False
        self.dirty_queues.clear()
        self.dirty_local_queues.clear()
        self.inventory.mark_clean()

    def _book(self, uid: str, old: Entry | None, new: Entry | None) -> None:
        inventory, placements = self.inventory, booked_by(new)
        if placements != booked_by(old):
            booking = booking_of(self.config, new, placements) if new and placements else None
            inventory.put_booking(uid, booking)
        if new and placements and not (old and old.version == new.version):
            inventory.unsure.add(new.name)
        if old and old.unsettled and not (new and new.unsettled):
            inventory.doubt_all()
        if old and old.move and not (new and new.move) and len(self.moving.all()) + 1 >= MOST_MOVES:
            inventory.doubt_all()

    def _count(self, entry: Entry, sign: int) -> None:
        _add(self.local_usage, entry.local_queue, entry, sign)
        self.dirty_local_queues.add(entry.local_queue)
        if entry.class_id:
            self._move_in_line(entry.local_queue, entry.class_id)
        if entry.reservation:
            _add(self.queue_usage, entry.reservation.queue, entry, sign)
            self.dirty_queues.add(entry.reservation.queue)
        if entry.nomination:
            self.dirty_queues.add(entry.nomination.reservation.queue)

    def _move_in_line(self, local_queue: str, class_id: str) -> None:
        queue = self.config.cluster_queue_of(local_queue) if self._lines else None
        if queue and queue.name in self._lines:
            self._lines[queue.name].changed.add(class_id)


def _queue_held(entry: Entry) -> str | None:
    return entry.reservation.queue if entry.reservation else None


def _cost_of_eviction(entry: Entry) -> tuple[int, float, int, int, str]:
    """It orders as `Candidate.cost` does, where no min-runtime protects."""
    assert entry.reservation
    return entry.priority, -entry.reservation.since, -entry.queued_at, -entry.part, entry.uid


def _queue_released(entry: Entry) -> str | None:
    return entry.reservation.queue if entry.reservation and entry.reservation.releasing else None


def _queue_awaited(entry: Entry) -> str | None:
    is_awaited = entry.assumed or entry.unready
    return entry.reservation.queue if entry.reservation and is_awaited else None


def _scheduled_part(entry: Entry | None) -> object:
    """Leaves out the controller's notes on when to write, which decide nothing."""
    return entry and (
        *(entry.local_queue, entry.priority, entry.queued_at, entry.pending, entry.class_id),
        *(entry.confirmed, entry.assumed, entry.nomination, entry.backing_off, entry.time_limit),
    )


def _add(sums: dict[str, QueueUsage], name: str, entry: Entry, sign: int) -> None:
    usage = sums.pop(name, NO_USAGE).counting(entry, sign)
    if usage.pending or usage.reserving:
        sums[name] = usage
