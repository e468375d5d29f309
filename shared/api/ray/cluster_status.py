"""The status of a RayCluster."""

from pydantic import Field

from shared.api.conditions import Conditions
from shared.api.model import Int32, Int64, Model, Time

HEAD_READY = "HeadPodReady"
PROVISIONED = "RayClusterProvisioned"
REPLICA_FAILURE = "ReplicaFailure"
SUSPENDING = "RayClusterSuspending"
SUSPENDED = "RayClusterSuspended"


class HeadInfo(Model):
    """Where the head is."""

    pod_name: str = ""
    pod_ip: str = Field(default="", alias="podIP")
    service_name: str = ""
    service_ip: str = Field(default="", alias="serviceIP")
    """The pod's address, if the Service is headless."""


class HeadProcess(Model):
    """One life of Ray's head. The next knows nothing of its jobs."""

    uid: str
    """The pod's."""
    restarts: Int32 = 0
    """The restart count of the container that runs Ray."""


class PodFailure(Model):
    """The latest failure of a pod, which may since have been replaced."""

    message: str
    time: Time


class ClusterRecords(Model):
    """What batchyard must remember of the cluster. Do not edit it."""

    default_auth_mode: str = ""
    """BATCHYARD_RAY_AUTH_MODE when the cluster was first seen, so that all its pods agree."""
    token_secret: str = ""
    """The Secret that holds the cluster's token."""
    names: dict[str, str] = {}
    """By kind, the names of what it owns, where another object had the usual name."""
    cluster_domain: str = ""
    """The DNS domain in the addresses that its pods are given."""
    ignored_fields: list[str] = []
    """The fields, labels and annotations that have no effect here."""
    pod_series: Int32 = 0
    """New pods' names are made from it. It rises when a pod goes, so no name is used twice."""
    head: HeadProcess | None = None
    """The latest head that was seen."""
    head_lost: bool = False
    """The head is gone, and is not to be replaced."""
    last_failure: PodFailure | None = None
    failures: Int32 = 0
    """Failures since the cluster was last ready. Each lengthens the wait for a replacement."""
    suspended_for_quota: bool = False
    """It was created suspended in a queue, so its first admission unsuspends it."""
    queue_labels: dict[str, str] = {}
    """The label that names its queue. If that is removed, it is put back."""
    uncharged: bool = False
    """Its pods began under another operator, or while quota was disabled. They run on until a
    Workload accounts for them."""
    pods_of_job: dict[str, Int32] = {}
    """For a RayJob's cluster: by group, the pods on that job's quota."""


class ClusterSummary(Model):
    """What the cluster is doing. Counters that are zero are left out."""

    state: str = ""
    """`ready` while the head and all desired workers are, `suspended` once its pods are gone."""
    reason: str = ""
    """What keeps the cluster from being ready."""
    conditions: Conditions = []
    head: HeadInfo = HeadInfo()
    endpoints: dict[str, str] = {}
    """The head Service's ports by name: the node port if there is one, else the pod's."""
    desired_worker_replicas: Int32 = 0
    min_worker_replicas: Int32 = 0
    max_worker_replicas: Int32 = 0
    available_worker_replicas: Int32 = 0
    """Worker pods that are running."""
    ready_worker_replicas: Int32 = 0
    desired_cpu: str = Field(default="", alias="desiredCPU")
    desired_memory: str = ""
    desired_gpu: str = Field(default="", alias="desiredGPU")
    desired_tpu: str = Field(default="", alias="desiredTPU")
    state_transition_times: dict[str, Time] = {}
    """When the cluster last entered each state."""
    last_update_time: Time | None = None
    observed_generation: Int64 = 0


class RayClusterStatus(ClusterSummary):
    """What the cluster is doing. Counters that are zero are left out."""

    batchyard: ClusterRecords = ClusterRecords()
