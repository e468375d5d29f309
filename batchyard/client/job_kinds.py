"""What the commands know about each kind of job: its names, its progress and its pods."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from functools import partial

from batchyard.client.text import Styled
from shared.api.batch import BATCH_JOB
from shared.api.indexes import number_in
from shared.api.kueue.common import QUEUE_LABEL
from shared.api.objects import owner_of
from shared.api.ray.cron_job import RAY_CRON_JOB
from shared.api.ray.groups import WorkerGroup
from shared.api.ray.job import JOB_UID_LABEL, RAY_JOB
from shared.api.ray.job_status import FINAL_STATES, UNDER_WAY, RayStatus, State
from shared.api.resources import Json, Resource
from shared.api.volcano.array import MAX_RUNNING_ANNOTATION
from shared.api.volcano.cron_job import CRON_JOB
from shared.api.volcano.job import JOB, JOB_NAME_LABEL, TASK_LABEL
from shared.api.volcano.job_status import Phase
from shared.api.volcano.queue import VOLCANO_QUEUE_LABEL
from shared.api.volcano.task import MAX_PODS


class Outcome(IntEnum):
    """How a job ended. The values are the exit codes of `submit --wait`."""

    SUCCEEDED = 0
    FAILED = 3
    STOPPED = 4
    DELETED = 5


@dataclass(frozen=True)
class Summary:
    phase: str
    """Empty until a controller has seen the job."""
    reason: str = ""
    message: str = ""
    outcome: Outcome | None = None
    pods: str = "-"
    """Those that run or have succeeded, out of all, such as `2/3`."""
    retries: int = 0

    @property
    def styled_phase(self) -> Styled:
        styles = {None: "cyan", Outcome.SUCCEEDED: "green", Outcome.FAILED: "red"}
        return Styled(self.phase or "New", styles.get(self.outcome, "yellow"))


def _queue_label(job: Json) -> str:
    return str(job["metadata"].get("labels", {}).get(QUEUE_LABEL, ""))


@dataclass(frozen=True)
class Kind:
    resource: Resource
    spellings: tuple[str, ...]
    """Accepted as KIND in KIND/NAME. The first is printed, so no other kind may have it."""
    summary: Callable[[Json], Summary]
    pod_selector: Callable[[Json], str] = lambda job: ""
    owns: Callable[[Json, Json], bool] = lambda job, pod: True
    """Checks a selected pod, as an earlier job of the same name gave its pods the same labels."""
    tasks: Callable[[Json], list[str]] = lambda job: []
    task_label: str = ""
    queue: Callable[[Json], str] = _queue_label
    pod_sets: Callable[[Json], list[tuple[Json, int]]] = lambda job: []
    """Each pod template, with how many of its pods run at once."""
    required_label: str | None = None
    """Commands ignore an object of this kind that lacks this label."""
    is_a_child: Callable[[Json], bool] = lambda job: False
    """Commands ignore it too if it runs on another job's quota."""
    suspended_by_admission: bool = False
    """Its own suspend field is batchyard's to set, so a person deactivates its Workload."""
    workload_uids: Callable[[Json], list[str]] | None = lambda job: [job["metadata"]["uid"]]
    """The job-uid labels of its Workloads. None if each of its pods is queued for itself."""
    serves: bool = False
    """It never ends. So `submit` updates it, and a wait for it ends once it is Running."""
    optional: bool = False
    """Its CRD is another's, which most clusters lack."""
    only_makes_jobs: bool = False
    """Such an object can be suspended and deleted, but has no pods and no outcome."""
    may_have_schedule: bool = False
    needs_schedule: bool = False

    def selector(self, labels: str | None = None) -> str | None:
        """Selects the kind's jobs, or those of them that `labels` selects."""
        return ",".join(filter(None, (self.required_label, labels))) or None

    def includes(self, obj: Json) -> bool:
        if self.needs_schedule and not obj["spec"].get("schedule"):
            return False
        if self.is_a_child(obj):
            return False
        labels = obj["metadata"].get("labels")
        return not self.required_label or (
            isinstance(labels, dict) and self.required_label in labels
        )


_VOLCANO_OUTCOMES = {
    Phase.COMPLETED: Outcome.SUCCEEDED,
    Phase.FAILED: Outcome.FAILED,
    Phase.ABORTED: Outcome.STOPPED,
    Phase.TERMINATED: Outcome.STOPPED,
}


def _volcano_summary(job: Json) -> Summary:
    status = job.get("status", {})
    state = status.get("state", {})
    total = sum(task.get("replicas", 0) for task in job.get("spec", {}).get("tasks", ()))
    return Summary(
        state.get("phase", ""),
        state.get("reason", ""),
        state.get("message", ""),
        _VOLCANO_OUTCOMES.get(state.get("phase")),
        pods=f"{status.get('running', 0) + status.get('succeeded', 0)}/{total}",
        retries=status.get("retryCount", 0),
    )


def _volcano_queue(job: Json) -> str:
    has_none = job.get("status", {}).get("batchyard", {}).get("withoutQuota")
    return _queue_label(job) or ("" if has_none else job["spec"].get("queue", ""))


def _volcano_pod_sets(job: Json) -> list[tuple[Json, int]]:
    cap = job["metadata"].get("annotations", {}).get(MAX_RUNNING_ANNOTATION, "")
    most = number_in(cap) or MAX_PODS
    return [(task["template"], min(task.get("replicas", 0), most)) for task in job["spec"]["tasks"]]


def _ray_queue(job: Json) -> str:
    return _queue_label(job) or job["metadata"].get("labels", {}).get(VOLCANO_QUEUE_LABEL, "")


def _ray_pod_sets(job: Json) -> list[tuple[Json, int]]:
    if not (cluster := job["spec"].get("rayClusterSpec")):
        return []
    workers = [
        (group["template"], WorkerGroup.read(group).desired_pods)
        for group in cluster.get("workerGroupSpecs", ())
    ]
    return [(cluster["headGroupSpec"]["template"], 1), *workers]


def _batch_summary(job: Json) -> Summary:
    spec, status = job["spec"], job.get("status", {})
    conditions = {c["type"]: c for c in status.get("conditions", ()) if c["status"] == "True"}
    up = status.get("ready", 0) + status.get("succeeded", 0)
    total = spec.get("completions", spec["parallelism"])
    counted = partial(Summary, pods=f"{up}/{total}", retries=status.get("failed", 0))
    for phase, outcome in (("Complete", Outcome.SUCCEEDED), ("Failed", Outcome.FAILED)):
        if ending := conditions.get(phase):
            return counted(phase, ending.get("reason", ""), ending.get("message", ""), outcome)
    if spec.get("suspend"):
        queue = job["metadata"].get("labels", {}).get(QUEUE_LABEL, "")
        return counted("Suspended", "NotAdmitted", f"it is not admitted to queue {queue}")
    return counted("Running")


def _ray_summary(job: Json) -> Summary:
    status = job.get("status", {})
    state, cluster = status.get("jobDeploymentStatus", ""), status.get("rayClusterStatus", {})
    outcome = None
    if state == State.VALIDATION_FAILED:  # It waits for a person.
        outcome = Outcome.FAILED
    elif state in FINAL_STATES and not job.get("spec", {}).get("schedule"):
        succeeded = status.get("jobStatus") == RayStatus.SUCCEEDED
        outcome = Outcome.FAILED if state == State.FAILED else Outcome.STOPPED
        outcome = Outcome.SUCCEEDED if succeeded else outcome
    up = cluster.get("availableWorkerReplicas", 0) + ("podIP" in cluster.get("head", {}))
    is_up = cluster and state in UNDER_WAY
    return Summary(
        state,
        status.get("reason", ""),
        status.get("message", ""),
        outcome,
        pods=f"{up}/{cluster.get('desiredWorkerReplicas', 0) + 1}" if is_up else "-",
        retries=max(status.get("failed", 0) - (state == State.FAILED), 0),
    )


VOLCANO_JOB_KIND = Kind(
    JOB,
    ("vcjob", "vj", "job", "jobs", "job.batch.volcano.sh", JOB.name),
    _volcano_summary,
    pod_selector=lambda job: f"{JOB_NAME_LABEL}={job['metadata']['name']}",
    owns=lambda job, pod: owner_of(pod, JOB).get("uid") == job["metadata"]["uid"],
    tasks=lambda job: [
        task.get("name") or f"default{position}"
        for position, task in enumerate(job["spec"]["tasks"])
    ],
    task_label=TASK_LABEL,
    queue=_volcano_queue,
    pod_sets=_volcano_pod_sets,
)
BATCH_JOB_KIND = Kind(
    BATCH_JOB,
    ("job.batch", "job", "jobs", BATCH_JOB.name),
    _batch_summary,
    pod_selector=lambda job: f"batch.kubernetes.io/controller-uid={job['metadata']['uid']}",
    pod_sets=lambda job: [(job["spec"]["template"], job["spec"]["parallelism"])],
    required_label=QUEUE_LABEL,
    suspended_by_admission=True,
)
RAY_JOB_KIND = Kind(
    RAY_JOB,
    ("rayjob", "rayjobs", "rayjob.ray.io", RAY_JOB.name),
    _ray_summary,
    pod_selector=lambda job: f"{JOB_UID_LABEL}={job['metadata']['uid']}",
    queue=_ray_queue,
    pod_sets=_ray_pod_sets,
    may_have_schedule=True,
)
_cron_kind = partial(Kind, summary=lambda _: Summary("Scheduled"), only_makes_jobs=True)
CRON_JOB_KIND = _cron_kind(CRON_JOB, ("cronvcjob", "cronvj", "cronjob", "cronjobs", CRON_JOB.name))
RAY_CRON_JOB_KIND = _cron_kind(RAY_CRON_JOB, ("raycronjob", "raycronjobs", RAY_CRON_JOB.name))
