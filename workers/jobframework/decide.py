"""Decides what a job's Workloads allow, and what is to happen to them. It does no I/O."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from enum import Enum, auto

from shared.api.kueue.workload_status import EVICTED, FINISHED, MAX_POD_SETS, PODS_READY
from shared.api.resources import Json
from workers.jobframework.demand import Demand, Grant, Slot
from workers.jobframework.pod_sets import divide, shape_digest, shape_of
from workers.jobframework.tickets import Ticket


class Verb(Enum):
    ADOPT = auto()
    """For one that Kueue made: note which pods it stands for."""
    REWRITE = auto()
    """While no quota is reserved: ask for these slots."""
    NARROW = auto()
    """While quota is reserved: stand for only these slots."""
    REPORT = auto()
    """Bring PodsReady and the reclaimable pods up to date."""
    VACATE = auto()
    """After an eviction: clear the admission."""
    FINISH = auto()
    DELETE = auto()
    LET_GO = auto()
    """Remove our finalizer."""


@dataclass(frozen=True)
class Step:
    """One write to one Workload. Its echo brings the turn that takes the next."""

    verb: Verb
    ticket: Ticket
    slots: Set[Slot] = frozenset()

    @property
    def frees(self) -> Set[Slot]:
        """The slots whose quota this gives back."""
        ticket = self.ticket
        # Our finalizer outlasts a delete.
        keeps = self.verb in (Verb.ADOPT, Verb.REPORT, Verb.DELETE)
        if keeps or not ticket.reserved or ticket.has(FINISHED):
            return frozenset()
        return ticket.covered - self.slots


def grant(tickets: Sequence[Ticket], demand: Demand) -> Grant:
    """The first ticket is the gang's. Without it, the later ones admit nothing."""
    valid = [ticket for ticket in tickets if _admits(ticket, demand)]
    if not valid or valid[0] is not tickets[0]:
        valid = []
    seats = {slot: seat for ticket in valid for slot, seat in ticket.seats().items()}
    reasons = (ticket.why_not_admitted() for ticket in tickets if not ticket.is_admitted)
    waiting = next(filter(None, reasons), f"waiting to be admitted to queue {demand.queue}")
    if not tickets and not _fits_a_workload(demand, demand.wanted):
        waiting = (
            f"its pods have more than {MAX_POD_SETS} different sets of requests and node"
            " constraints, which is more than a Workload holds: make some alike"
        )
    return Grant(seats, waiting)


def is_settled(tickets: Sequence[Ticket], demand: Demand) -> bool:
    """For a job whose pods began without quota: has admission had its say on them?"""
    if any(t.has(EVICTED) or t.deleting or not t.workload.spec.active for t in tickets):
        return True
    return demand.wanted <= set().union(*(t.covered for t in tickets if t.is_admitted))


def steps(tickets: Sequence[Ticket], demand: Demand) -> Iterator[Step]:
    if not tickets:
        return
    first, *later = tickets
    if demand.ending or _admits(first, demand):
        spare = _spare_ticket(tickets, demand)
        for ticket in tickets:
            extra = _uncovered(tickets, demand) if ticket is spare else frozenset()
            yield from _tend(ticket, demand, ticket.covered & demand.wanted | extra)
    elif later:
        # The gang queues again as one, under its first ticket.
        for ticket in later:
            yield from _discard(ticket, demand)
    else:
        yield from _tend(first, demand, demand.wanted)


def slots_to_ask_for(tickets: Sequence[Ticket], demand: Demand) -> Set[Slot]:
    """The wanted slots that need a new Workload."""
    if any(ticket.is_kueues for ticket in tickets):
        return frozenset()
    if tickets and (not _admits(tickets[0], demand) or _spare_ticket(tickets, demand)):
        return frozenset()
    uncovered = _uncovered(tickets, demand)
    return uncovered if _fits_a_workload(demand, uncovered) else frozenset()


def reclaimable(ticket: Ticket) -> dict[str, int]:
    """By pod set, the pods that the ticket asked for and no longer stands for."""
    pod_sets = ticket.workload.spec.pod_sets
    counts = {each.name: each.count - len(ticket.division.get(each.name, ())) for each in pod_sets}
    return {name: count for name, count in counts.items() if count > 0}


def _tend(ticket: Ticket, demand: Demand, wanted: Set[Slot]) -> Iterator[Step]:
    if demand.ending and not ticket.deleting:
        yield from _finish(ticket, demand)
    elif not wanted or _is_void(ticket, demand):
        yield from _discard(ticket, demand)
    elif ticket.is_kueues:
        yield Step(Verb.ADOPT, ticket)
    elif not ticket.reserved:
        if not _asks_for(ticket, demand, wanted):
            yield Step(Verb.REWRITE, ticket, wanted)
    elif ticket.has(EVICTED):
        if not _in_use(ticket, demand):
            yield Step(Verb.VACATE, ticket)
    elif (needed := ticket.covered & (wanted | demand.held)) != ticket.covered:
        yield Step(Verb.NARROW, ticket, needed)
    elif _report_is_due(ticket, demand):
        yield Step(Verb.REPORT, ticket)


def _asks_for(ticket: Ticket, demand: Demand, wanted: Set[Slot]) -> bool:
    asked = sum(each.count for each in ticket.workload.spec.pod_sets)
    is_ours = not ticket.adopted_shapes and ticket.says_running == demand.uncharged
    is_sized = wanted == ticket.covered and asked == len(wanted)
    return is_ours and is_sized and _matches(ticket, demand)


def _finish(ticket: Ticket, demand: Demand) -> Iterator[Step]:
    if not ticket.has(FINISHED):
        if not _in_use(ticket, demand):
            yield Step(Verb.FINISH, ticket)
    elif ticket.has_finalizer:
        yield Step(Verb.LET_GO, ticket)


def _discard(ticket: Ticket, demand: Demand) -> Iterator[Step]:
    if _in_use(ticket, demand):
        return
    if not ticket.deleting:
        yield Step(Verb.DELETE, ticket)
    elif ticket.has_finalizer:
        yield Step(Verb.LET_GO, ticket)


def _admits(ticket: Ticket, demand: Demand) -> bool:
    return ticket.is_admitted and not _is_void(ticket, demand)


def _is_void(ticket: Ticket, demand: Demand) -> bool:
    """It cannot serve the job any more, and cannot be changed so that it does."""
    if ticket.deleting or ticket.has(FINISHED):
        return True
    if ticket.is_kueues:
        return False
    outgrown = not demand.grows and not demand.wanted <= ticket.covered
    return ticket.reserved and (outgrown or not _matches(ticket, demand))


def _matches(ticket: Ticket, demand: Demand) -> bool:
    def is_alike(group: str, template: Json) -> bool:
        if adopted := ticket.adopted_shapes.get(group):
            return adopted == shape_digest(demand.templates[group])
        return shape_of(template) == shape_of(demand.templates[group])

    spec = ticket.workload.spec
    return spec.queue_name == demand.queue and all(
        group in demand.templates and is_alike(group, each.template)
        for each in spec.pod_sets
        for group in {group for group, _ in ticket.division.get(each.name, ())}
    )


def _in_use(ticket: Ticket, demand: Demand) -> bool:
    return ticket.reserved and not ticket.covered.isdisjoint(demand.held)


def _uncovered(tickets: Sequence[Ticket], demand: Demand) -> Set[Slot]:
    return demand.wanted - set().union(*(ticket.covered for ticket in tickets))


def _spare_ticket(tickets: Sequence[Ticket], demand: Demand) -> Ticket | None:
    """One that is still waiting, and so can ask for more."""
    return next((t for t in tickets if not t.reserved and not _is_void(t, demand)), None)


def _fits_a_workload(demand: Demand, wanted: Set[Slot]) -> bool:
    return len(divide(demand, wanted)) <= MAX_POD_SETS


def _report_is_due(ticket: Ticket, demand: Demand) -> bool:
    reported = {each.name: each.count for each in ticket.workload.status.reclaimable_pods}
    ready_is_stale = ticket.is_admitted and ticket.has(PODS_READY) != demand.ready
    return ready_is_stale or reported != reclaimable(ticket)
