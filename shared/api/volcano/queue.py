"""Volcano's Queue: `scheduling.volcano.sh/v1beta1`."""

from typing import Annotated, Literal

from pydantic import Field

from shared.api.crd import AGE, Column, Definition
from shared.api.model import Count, Int32, Metadata, Model
from shared.api.quantities import Quantity
from shared.api.resources import Json, Resource

QUEUE = Resource("scheduling.volcano.sh/v1beta1", "Queue", "queues", namespaced=False)
VOLCANO_QUEUE_LABEL = "volcano.sh/queue-name"
LONGEST_QUEUE_NAME = 63
"""It is the value of a label."""

Resources = Annotated[dict[str, Quantity], Field(max_length=32)]


class Guarantee(Model):
    """What the queue never lends."""

    resource: Resources = {}
    """The part of `deserved` that stays free for this queue, even while it is idle."""


class QueueSpec(Model):
    """The queue's share. A resource that neither capability nor deserved names has no limit."""

    capability: Resources = {}
    """The most that its jobs may use together."""
    deserved: Resources = {}
    """Its own share. Above it, it borrows what other queues deserve and do not use."""
    guarantee: Guarantee = Guarantee()
    reclaimable: bool = True
    """Whether other queues may evict its jobs to take back what it has borrowed."""
    dequeue_strategy: Literal["fifo", "traverse"] = "traverse"
    """Under fifo, a job that does not fit holds up those behind it."""
    weight: Count = 1
    """Its weight in borrowing, where BATCHYARD_FAIR_SHARING is on."""
    parent: str = ""
    """No effect here."""
    priority: Int32 = 0
    """No effect here."""
    affinity: Json | None = None
    """No effect here."""
    extend_clusters: list[Json] = []
    """No effect here."""
    type: str = ""
    """No effect here."""


class QueueRecords(Model):
    """How batchyard serves the queue."""

    cluster_queue: str = ""
    """The ClusterQueue that admits its jobs."""
    ignored_fields: list[str] = []
    """The fields of its spec, and Volcano's labels and annotations, that have no effect here."""
    message: str = ""
    """Why it admits nothing, if it does not."""


class QueueStatus(Model):
    """What is in the queue."""

    state: Literal["Open", "Closed", "Closing", "Unknown"] | None = None
    """Once it is closed, Closing until its admitted jobs have ended. Unknown if it cannot admit."""
    pending: Int32 = 0
    """Jobs that wait for quota."""
    running: Int32 = 0
    """Jobs that hold quota."""
    allocated: dict[str, Quantity] = {}
    """The quota that they hold."""
    inqueue: Int32 = 0
    """Not written."""
    completed: Int32 = 0
    """Not written."""
    unknown: Int32 = 0
    """Not written."""
    reservation: Json | None = None
    """Not written."""
    batchyard: QueueRecords = QueueRecords()


class Queue(Model):
    """A share of the cluster, which jobs of any namespace can name."""

    metadata: Metadata
    spec: QueueSpec = QueueSpec()
    status: QueueStatus = QueueStatus()


DEFINITION = Definition(
    QUEUE,
    Queue,
    short_names=("q", "queue-v1beta1"),
    longest_name=LONGEST_QUEUE_NAME,
    columns=(
        Column("State", ".status.state"),
        Column("Running", ".status.running", "integer"),
        Column("Pending", ".status.pending", "integer"),
        AGE,
    ),
)
