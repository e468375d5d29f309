"""What the scheduler knows of Workloads.

The admission controller keeps these in Redis, so a change to their form needs a new layout version.
"""

from typing import Any, NamedTuple, Self

from pydantic import BaseModel, ConfigDict

from shared.admission.config import Cause
from shared.admission.placement.records import ANYWHERE, Locality, Move, Placement
from shared.admission.quota import total
from shared.api.kueue.workload import PodSet
from shared.api.kueue.workload_status import Admission, PodSetRequest


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)

    @classmethod
    def parse(cls, text: str | None) -> Self | None:
        return cls.model_validate_json(text) if text else None


class Reservation(Record):
    """Quota that is charged to a ClusterQueue."""

    queue: str
    usage: dict[str, int]
    since: float
    nodes: list[Placement] = []
    admitted: bool = False
    admitted_at: float | None = None
    ends_at: float | None = None
    """When its time limit ends it. That is not known before it has passed its admission checks."""
    releasing: bool = False
    """The Workload is evicted or being deleted. The quota comes free when its pods are gone."""
    outside: bool = False
    """The Workload is in a namespace that batchyard does not serve, so it cannot be evicted."""


class AssumedAdmission(Record):
    """An admission that is decided and charged, but not yet seen on the Workload."""

    admission: Admission
    """Without its nodes, which only the reservation has."""
    reservation: Reservation
    version: str
    """The resourceVersion that it is written to."""
    passes: str = ""
    """The Workload whose reservation it passes by ending in time, if any."""


class Nomination(Record):
    """Quota that is kept for a preemptor while its victims stop."""

    admission: Admission
    reservation: Reservation
    victims: dict[str, str] = {}
    """The uids of those that are still to be evicted, with the reason for each."""
    awaits: list[str] = []
    """The names of the Workloads whose pods must leave its nodes."""


class Rank(NamedTuple):
    """Lower goes first. Timestamps have whole seconds, so names break ties."""

    negated_priority: int
    queued_at: int
    name: str
    uid: str


class Entry(Record):
    """One unfinished Workload."""

    uid: str
    name: str
    """As `namespace/name`."""
    owner: str = ""
    """Its job, as `Kind namespace/name`."""
    job: str = ""
    """Equal for the Workloads of one job, which share the domains that it requires."""
    part: int = 0
    """Its place among them. It tells which is newer, as timestamps have only whole seconds."""
    locality: Locality = ANYWHERE
    version: str = ""
    local_queue: str = ""
    priority: int = 0
    priority_class: str | None = None
    queued_at: int = 0
    time_limit: int | None = None
    """How long it may run from its admission. It is no part of its Shape, because limits that all
    differ would leave one Workload in each class."""
    pending: bool = False
    """It wants quota, now or after a backoff."""
    class_id: str | None = None
    """Its EquivalenceClass, if it wants quota now."""
    confirmed: Reservation | None = None
    """What its status says that it holds."""
    unready: bool = False
    """It holds quota, and its pods are not ready."""
    assumed: AssumedAdmission | None = None
    nomination: Nomination | None = None
    move: Move | None = None
    stranded: str = ""
    """Why it must be evicted, if it has lost nodes that cannot be replaced."""
    unsettled: str = ""
    """A resourceVersion to which a lost turn may still write nodes that nobody knows."""
    backing_off: bool = False
    """The write of its admission was refused, so it is passed over until it is due."""
    due: float | None = None
    """When the controller must next review its status."""
    status_stale: bool = False
    """Its status may not say why it waits. That is corrected when there is nothing else to do."""
    failures: int = 0
    """How many writes to it have failed in a row."""

    @property
    def title(self) -> str:
        """What a person knows it as."""
        return self.owner or f"Workload {self.name}"

    @property
    def namespace(self) -> str:
        return self.name.partition("/")[0]

    @property
    def reservation(self) -> Reservation | None:
        return self.assumed.reservation if self.assumed else self.confirmed

    @property
    def rank(self) -> Rank:
        return Rank(-self.priority, self.queued_at, self.name, self.uid)

    def end_if_started(self, now: float) -> float | None:
        """A limit counts from the Admitted condition, whose time has whole seconds."""
        return None if self.time_limit is None else int(now) + self.time_limit


class Shape(Record):
    """All that admission knows of a pending Workload, except its name and age."""

    priority: int
    pod_sets: list[PodSet]
    partly_ended: list[str] = []
    """The pod sets whose counts leave out pods that have ended."""
    locality: Locality = ANYWHERE
    is_running: bool = False
    """Its pods were adopted, so it is charged whether or not there is room."""
    timed_out_flavors: list[str] = []
    may_preempt: bool = True
    may_preempt_to_borrow: bool = True


class EquivalenceClass(Record):
    """The pending Workloads of one LocalQueue that have one shape. If the first of them does not
    fit, none does, so the cost of a backlog follows its shapes and not its length."""

    local_queue: str
    shape: Shape
    why: Cause | None = None
    """Why they wait, as their status says it. It depends on the queues' configuration alone, so
    statuses are seldom rewritten."""
    requests: list[PodSetRequest] = []
    checks: list[str] = []


class QueueUsage(Record):
    """The sums over a ClusterQueue's or a LocalQueue's entries."""

    pending: int = 0
    reserving: int = 0
    admitted: int = 0
    assumed: int = 0
    reserved: dict[str, int] = {}
    in_use: dict[str, int] = {}

    def counting(self, entry: Entry, sign: int) -> Self:
        if (reservation := entry.reservation) is None:
            return self.but(pending=self.pending + sign * entry.pending)
        usage = {pair: sign * amount for pair, amount in reservation.usage.items()}
        return self.but(
            reserving=self.reserving + sign,
            assumed=self.assumed + sign * bool(entry.assumed),
            admitted=self.admitted + sign * reservation.admitted,
            reserved=total(self.reserved, usage),
            in_use=total(self.in_use, usage) if reservation.admitted else self.in_use,
        )


NO_USAGE = QueueUsage()


class Consumption(Record):
    """A LocalQueue's moving average of use, by resource, in cores, bytes or units."""

    consumed: dict[str, float] = {}
    at: int
    in_use: dict[str, float] = {}
    """What its admitted Workloads have held since then."""
