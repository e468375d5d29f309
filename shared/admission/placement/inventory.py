"""The nodes, and who uses how much of each. It is the part of the snapshot that placement reads.

On each host, a Workload uses the larger of what it has booked and what its pods request. So a pod
is never counted twice, and still counts when its Workload has gone.
"""

from collections import defaultdict
from collections.abc import Iterable

from shared.admission.placement.amounts import NOTHING, Amounts, add, add_to, larger
from shared.admission.placement.demand import Booking
from shared.admission.placement.nodes import NodeInfo, PodInfo, takes_room
from shared.admission.placement.views import Views
from shared.api.resources import LISTED, NODE, POD, Json, Resource

ByHost = dict[str, Amounts]


class Inventory:
    def __init__(self) -> None:
        self.nodes: dict[str, NodeInfo] = {}
        self.pods: dict[str, PodInfo] = {}
        self.bookings: dict[str, Booking] = {}
        """By the Workload's uid."""
        self.listed: set[Resource] = set()
        """Of nodes and pods, those of which it has a whole list."""

        # These follow from the above. A Workload is given by its name, and "" is everybody else.
        self.hosts: dict[str, NodeInfo] = {}
        self.free: ByHost = {}
        self.used: dict[str, ByHost] = {}
        self.booked: dict[str, ByHost] = {}
        self.running: dict[str, ByHost] = {}
        self.jobs: dict[str, dict[str, Booking]] = defaultdict(dict)
        self._names: dict[str, set[str]] = defaultdict(set)
        self._pods_on: dict[str, set[str]] = defaultdict(set)
        self.views = Views(self.hosts, self.free)

        # What the scheduler has still to look at.
        self.has_changed = False
        self.has_gained = False
        self.generation = 0
        """Rises when the nodes change in a way that would show even if they were all empty."""
        self.unsure: set[str] = set()
        """The Workloads that may have lost a node."""

    @property
    def is_listed(self) -> bool:
        return self.listed >= {NODE, POD}

    def put(self, resource: Resource, name: str, trimmed: Json | None) -> bool:
        """Takes a node, a pod or the mark that all are listed. Returns whether that is news."""
        if name == LISTED:
            is_news = (resource in self.listed) != bool(trimmed)
            if is_news:
                self.listed ^= {resource}
                self.generation += 1
                self.doubt_all()
        elif resource == NODE:
            node = NodeInfo.read(name, trimmed) if trimmed else None
            if is_news := node != self.nodes.get(name):
                self._put_node(name, node)
        else:
            pod = PodInfo.read(trimmed) if trimmed and takes_room(trimmed) else None
            if is_news := pod != self.pods.get(name):
                self._put_pod(name, pod)
        return is_news

    def _put_node(self, name: str, new: NodeInfo | None) -> None:
        old = self.nodes.get(name)
        moves = (old and old.host) != (new and new.host)
        pods = [self.pods[pod] for pod in self._pods_on.get(name, ())] if moves else []
        for pod in pods:
            self._count_pod(pod, -1)
        if old:
            del self.nodes[name]
            self._names[old.host].remove(name)
        if new:
            self.nodes[name] = new
            self._names[new.host].add(name)
        for host in {each.host for each in (old, new) if each}:
            self._update_host(host)
        for pod in pods:
            self._count_pod(pod, 1)

    def _put_pod(self, name: str, new: PodInfo | None) -> None:
        old = self.pods.get(name)
        if new:  # It is added first, so that a pod that only changes gains nobody any room.
            self._count_pod(new, 1)
        if old:
            self._count_pod(old, -1)
            del self.pods[name]
            self._pods_on[old.node].remove(name)
            if not self._pods_on[old.node]:
                del self._pods_on[old.node]
            if old.workload in self.booked:
                self.unsure.add(old.workload)
        if new:
            self.pods[name] = new
            self._pods_on[new.node].add(name)

    def put_booking(self, uid: str, new: Booking | None) -> None:
        if (old := self.bookings.get(uid)) == new:
            return
        if new:
            self._count_booking(new, 1)
        if old:
            self._count_booking(old, -1)
            del self.bookings[uid], self.jobs[old.job][uid]
            if not self.jobs[old.job]:
                del self.jobs[old.job]
        if new:
            self.bookings[uid] = self.jobs[new.job][uid] = new

    def doubt_all(self) -> None:
        self.has_changed = self.has_gained = True
        self.unsure.update(self.booked)

    def mark_clean(self) -> None:
        self.has_changed = self.has_gained = False
        self.unsure.clear()

    def __deepcopy__(self, memo: object) -> "Inventory":
        """What the tables hold is replaced and never changed, so the copy shares it."""
        copy = Inventory()
        for name in ("nodes", "pods", "bookings", "listed", "hosts", "free"):
            getattr(copy, name).update(getattr(self, name))
        for name in ("used", "booked", "running", "jobs", "_names", "_pods_on"):
            getattr(copy, name).update({k: v.copy() for k, v in getattr(self, name).items()})
        copy.generation, copy.has_gained = self.generation, self.has_gained
        return copy

    def forget_pods(self, workload: str) -> None:
        """For a forecast, in which a Workload's pods stop with it."""
        nodes = [self.hosts[host].name for host in self.running.get(workload, ())]
        for name in [name for node in nodes for name in self._pods_on.get(node, ())]:
            if self.pods[name].workload == workload:
                self._put_pod(name, None)

    def left_behind(self, workload: str) -> ByHost:
        """What its pods still take on hosts that it no longer books."""
        booked = self.booked.get(workload, {})
        return {h: use for h, use in self.running.get(workload, {}).items() if h not in booked}

    def has_live_pod(self, workload: str, host: str) -> bool:
        pods = self.pods_on(self.hosts[host].name) if host in self.hosts else ()
        return any(pod.workload == workload and not pod.terminating for pod in pods)

    def pods_on(self, node: str) -> list[PodInfo]:
        return [self.pods[name] for name in self._pods_on.get(node, ())]

    def _update_host(self, host: str) -> None:
        names = sorted(self._names[host])
        if not names:
            del self._names[host]
        if not host:
            return
        old, new = self.hosts.pop(host, None), self.nodes[names[0]] if names else None
        if new and len(names) > 1:
            new = new._replace(trouble=f"has the same hostname label as {names[1]}")
        if old:
            add_to(self.free, host, old.allocatable, -1)
        if new:
            add_to(self.free, host, new.allocatable)
            self.hosts[host] = new
        self.views.note_node(host, old, new)
        self.has_changed = self.has_gained = True
        self.generation += (old and old._replace(trouble="")) != (new and new._replace(trouble=""))
        if old:
            self.unsure.update(name for name, hosts in self.booked.items() if host in hosts)

    def _count_pod(self, pod: PodInfo, sign: int) -> None:
        if (node := self.nodes.get(pod.node)) and node.host:
            add_to(self.running.setdefault(pod.workload, {}), node.host, pod.requests, sign)
            self._update_use(pod.workload, [node.host], sign)

    def _count_booking(self, booking: Booking, sign: int) -> None:
        booked = self.booked.setdefault(booking.workload, {})
        for part in booking.parts:
            for host, count in zip(part.hosts, part.counts, strict=True):
                add_to(booked, host, part.requests, sign * count)
        self._update_use(booking.workload, (h for part in booking.parts for h in part.hosts), sign)

    def _update_use(self, workload: str, hosts: Iterable[str], sign: int) -> None:
        booked, running = self.booked.get(workload, {}), self.running.get(workload, {})
        used, changed = self.used.setdefault(workload, {}), []
        for host in hosts:
            old = used.pop(host, NOTHING)
            if new := larger(booked.get(host, NOTHING), running.get(host, NOTHING)):
                used[host] = new
            if new != old:
                add_to(self.free, host, add(new, old, -1) if old else new, -1)
                changed.append(host)
        for table in (self.booked, self.running, self.used):
            if not table.get(workload):
                table.pop(workload, None)
        if changed:
            self.has_changed, self.has_gained = True, self.has_gained or sign < 0
            self.views.note_use(changed)
