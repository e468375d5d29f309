"""The rows of the ledger. A change to their form needs a new layout version in the store."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict

from shared.api.kueue.workload import PodSet
from shared.api.kueue.workload_status import Admission, PodSetRequest
from workers.controllers.admission.queues import Cause


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


class Holding(Record):
    """Quota that is charged to a ClusterQueue."""

    queue: str
    usage: dict[str, int]
    since: float
    admitted: bool = False
    leaving: bool = False
    """Evicted or being deleted. The quota comes free when the pods are gone."""
    outside: bool = False
    """In a namespace that batchyard does not serve, so it cannot be made to leave."""


class Promise(Record):
    """An admission that is decided, and not yet seen on the Workload."""

    admission: Admission
    holding: Holding
    version: str | None = None
    """With the resourceVersion that it is written to, it is an *assumption*. Without, it is a
    *claim*: quota that is kept for a preemptor while its victims leave."""
    victims: dict[str, str] = {}
    """The uids of those that are still to be evicted, with the reason for each."""


class Entry(Record):
    """One unfinished Workload."""

    uid: str
    name: str
    """`namespace/name`"""
    version: str = ""
    local_queue: str = ""
    priority: int = 0
    priority_class: str | None = None
    queued_at: int = 0
    pending: bool = False
    """It wants quota, now or after a backoff."""
    line: str | None = None
    """Set if it wants quota now."""
    confirmed: Holding | None = None
    promise: Promise | None = None
    due: float | None = None
    """When its status must be reviewed next."""
    untold: bool = False
    """Its status may not say why it waits. That is put right when nothing else is to do."""
    failures: int = 0
    benched: bool = False
    """Its admission was refused, so it stands aside until it is due."""

    @property
    def assumption(self) -> Promise | None:
        return self.promise if self.promise and self.promise.version else None

    @property
    def claim(self) -> Promise | None:
        return self.promise if self.promise and not self.promise.version else None

    @property
    def holding(self) -> Holding | None:
        return self.assumption.holding if self.assumption else self.confirmed

    @property
    def place(self) -> str:
        """Sorts Workloads of equal priority. Timestamps have whole seconds, so names break ties."""
        return f"{self.queued_at:012d} {self.name} {self.uid}"


class Shape(Record):
    """All that admission knows of a pending Workload, but for its age."""

    priority: int
    pod_sets: list[PodSet]
    is_running: bool = False
    """Its pods were adopted, so it is charged whether or not there is room."""
    may_preempt: bool = True
    may_preempt_to_borrow: bool = True


class Line(Record):
    """The pending Workloads of one LocalQueue that have one shape. What holds for the first of
    them holds for all, so a backlog costs no more to judge than its shapes."""

    shape: Shape
    length: int = 0
    why: Cause | None = None
    """Why they wait. It depends on the setup alone, so it seldom has to be rewritten."""
    requests: list[PodSetRequest] = []


class Tally(Record):
    """The sums over a ClusterQueue's or a LocalQueue's entries."""

    pending: int = 0
    reserving: int = 0
    admitted: int = 0
    assumed: int = 0
    reserved: dict[str, int] = {}
    in_use: dict[str, int] = {}
    priorities: dict[str, int] = {}
    """How many hold quota at each priority."""


class Figures(Record):
    """For metrics: a ClusterQueue as it was last reported, and what has happened in it."""

    state: str = "pending"
    cohort: str = ""
    pending: int = 0
    nominal: dict[str, int] = {}
    reservations: int = 0
    evictions: dict[str, int] = {}


class Fence(Record):
    """The ConfigMap of promises, as this ledger last saw it."""

    uid: str
    version: str
    sequence: int
    digest: str
    written_at: float


class Progress(Record):
    """What one turn leaves for the next."""

    fence: Fence | None = None
    setup: str = ""
    """A digest of the setup that the lines were judged under."""
    backlog: list[str] = []
    """ClusterQueues in whose trees more may be admitted, those that have waited longest first."""
    unreported: bool = False
    reported_at: float = 0


class Signature(Record):
    """Tells whether an object that Workloads depend on has changed."""

    text: str
