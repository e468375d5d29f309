"""Kueue's LocalQueue."""

from shared.api.crd import Column
from shared.api.kueue.common import (
    ACTIVE,
    API_VERSION,
    FairSharing,
    FlavorUsage,
    Name,
    QueueStatus,
    StopPolicy,
    define,
)
from shared.api.model import Metadata, Model, immutable
from shared.api.resources import Json, Resource

LOCAL_QUEUE = Resource(API_VERSION, "LocalQueue", "localqueues")


class LocalQueueSpec(Model):
    """Where the queue leads."""

    cluster_queue: Name | None = None
    """The ClusterQueue whose quota its Workloads use."""
    stop_policy: StopPolicy = "None"
    """Hold admits nothing more. HoldAndDrain also evicts what is admitted."""
    fair_sharing: FairSharing | None = None
    """Where its ClusterQueue admits by usage, what it has used is divided by the weight."""

    rules = immutable("clusterQueue")


class LocalQueueStatus(QueueStatus):
    flavor_usage: list[FlavorUsage] = []
    """v1beta1's name for flavorsUsage."""
    flavors: list[Json] = []
    """From v1beta1. Not written."""


class LocalQueue(Model):
    """A namespace's way into a ClusterQueue. Jobs name it in their queue label."""

    metadata: Metadata
    spec: LocalQueueSpec = LocalQueueSpec()
    status: LocalQueueStatus = LocalQueueStatus()


DEFINITION = define(
    LOCAL_QUEUE,
    LocalQueue,
    ("lq", "queue", "queues"),
    Column("ClusterQueue", ".spec.clusterQueue"),
    Column("Pending Workloads", ".status.pendingWorkloads", "integer"),
    Column("Admitted Workloads", ".status.admittedWorkloads", "integer"),
    ACTIVE,
)
