"""What the commands know about each kind of job. A new kind is one more entry in KINDS."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import partial

from batchyard.client.text import Styled
from shared.api.batch import BATCH_JOB
from shared.api.kueue.common import QUEUE_LABEL
from shared.api.objects import is_being_deleted, owner_of
from shared.api.ray.cron_job import RAY_CRON_JOB
from shared.api.ray.job import JOB_UID_LABEL, RAY_JOB
from shared.api.ray.job_status import FINAL_STATES, RayStatus, State
from shared.api.resources import Json, Resource
from shared.api.volcano.cron_job import CRON_JOB
from shared.api.volcano.job import JOB, JOB_NAME_LABEL, TASK_LABEL
from shared.api.volcano.job_status import Phase
from shared.errors import Problem


class Outcome(IntEnum):
    """How a job ended. The values are the exit codes of `submit --wait`."""

    SUCCEEDED = 0
    FAILED = 3
    STOPPED = 4
    DELETED = 5


@dataclass(frozen=True)
class Standing:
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


@dataclass(frozen=True)
class Kind:
    resource: Resource
    spellings: tuple[str, ...]
    """Accepted as KIND in KIND/NAME. The first is printed, so no other kind may have it."""
    standing: Callable[[Json], Standing]
    pod_selector: Callable[[Json], str]
    owns: Callable[[Json, Json], bool] = lambda job, pod: True
    """Given the job and a selected pod. A predecessor of the same name has the same labels."""
    tasks: Callable[[Json], list[str]] = lambda job: []
    task_label: str = ""
    required_label: str | None = None
    """Without it, an object of this kind is none of batchyard's business."""
    needs_schedule: bool = False

    def includes(self, obj: Json) -> bool:
        if self.needs_schedule and not obj["spec"].get("schedule"):
            return False
        labels = obj["metadata"].get("labels")
        return not self.required_label or (
            isinstance(labels, dict) and self.required_label in labels
        )


@dataclass(frozen=True)
class Job:
    """An object of any of the kinds."""

    kind: Kind
    obj: Json

    @property
    def name(self) -> str:
        return str(self.obj["metadata"]["name"])

    @property
    def namespace(self) -> str:
        return str(self.obj["metadata"]["namespace"])

    @property
    def uid(self) -> str:
        return str(self.obj["metadata"]["uid"])

    @property
    def title(self) -> str:
        return f"{self.kind.spellings[0]}/{self.name}"

    def standing(self, *, gone: bool = False) -> Standing:
        """A job that ended before it was deleted keeps its outcome."""
        standing = self.kind.standing(self.obj)
        if standing.outcome is None and (gone or is_being_deleted(self.obj)):
            return Standing("Deleted", "", "deleted before it was seen to end", Outcome.DELETED)
        return standing


_VOLCANO_OUTCOMES = {
    Phase.COMPLETED: Outcome.SUCCEEDED,
    Phase.FAILED: Outcome.FAILED,
    Phase.ABORTED: Outcome.STOPPED,
    Phase.TERMINATED: Outcome.STOPPED,
}


def _volcano_standing(job: Json) -> Standing:
    status = job.get("status", {})
    state = status.get("state", {})
    total = sum(task.get("replicas", 0) for task in job.get("spec", {}).get("tasks", ()))
    return Standing(
        state.get("phase", ""),
        state.get("reason", ""),
        state.get("message", ""),
        _VOLCANO_OUTCOMES.get(state.get("phase")),
        pods=f"{status.get('running', 0) + status.get('succeeded', 0)}/{total}",
        retries=status.get("retryCount", 0),
    )


def _batch_standing(job: Json) -> Standing:
    spec, status = job["spec"], job.get("status", {})
    holding = {c["type"]: c for c in status.get("conditions", ()) if c["status"] == "True"}
    up = status.get("ready", 0) + status.get("succeeded", 0)
    total = spec.get("completions", spec["parallelism"])
    counted = partial(Standing, pods=f"{up}/{total}", retries=status.get("failed", 0))
    for phase, outcome in (("Complete", Outcome.SUCCEEDED), ("Failed", Outcome.FAILED)):
        if ending := holding.get(phase):
            return counted(phase, ending.get("reason", ""), ending.get("message", ""), outcome)
    if spec.get("suspend"):
        queue = job["metadata"].get("labels", {}).get(QUEUE_LABEL, "")
        return counted("Suspended", "NotAdmitted", f"it is not admitted to queue {queue}")
    return counted("Running")


def _ray_standing(job: Json) -> Standing:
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
    is_up = cluster and state in (State.INITIALIZING, State.WAITING, State.RUNNING)
    return Standing(
        state,
        status.get("reason", ""),
        status.get("message", ""),
        outcome,
        pods=f"{up}/{cluster.get('desiredWorkerReplicas', 0) + 1}" if is_up else "-",
        retries=max(status.get("failed", 0) - (state == State.FAILED), 0),
    )


KINDS = (
    Kind(
        JOB,
        ("vcjob", "vj", "job", "jobs", "job.batch.volcano.sh", JOB.name),
        _volcano_standing,
        pod_selector=lambda job: f"{JOB_NAME_LABEL}={job['metadata']['name']}",
        owns=lambda job, pod: owner_of(pod, JOB).get("uid") == job["metadata"]["uid"],
        tasks=lambda job: [
            task.get("name") or f"default{position}"
            for position, task in enumerate(job["spec"]["tasks"])
        ],
        task_label=TASK_LABEL,
    ),
    Kind(
        BATCH_JOB,
        ("job.batch", "job", "jobs", BATCH_JOB.name),
        _batch_standing,
        pod_selector=lambda job: f"batch.kubernetes.io/controller-uid={job['metadata']['uid']}",
        required_label=QUEUE_LABEL,
    ),
    Kind(
        RAY_JOB,
        ("rayjob", "rayjobs", "rayjob.ray.io", RAY_JOB.name),
        _ray_standing,
        pod_selector=lambda job: f"{JOB_UID_LABEL}={job['metadata']['uid']}",
    ),
)

CRON_KINDS = tuple(
    Kind(resource, spellings, lambda _: Standing("Scheduled"), pod_selector=lambda _: "")
    for resource, spellings in (
        (RAY_CRON_JOB, ("raycronjob", "raycronjobs", RAY_CRON_JOB.name)),
        (CRON_JOB, ("cronvcjob", "cronvj", "cronjob", "cronjobs", CRON_JOB.name)),
    )
)
"""They only make jobs. They can be suspended and deleted, but have no pods and no outcome."""

SCHEDULE_KINDS = (
    *(replace(kind, needs_schedule=True) for kind in KINDS if kind.resource == RAY_JOB),
    *CRON_KINDS,
)


def kind_of(manifest: Json) -> Kind | None:
    wanted = manifest["apiVersion"], manifest["kind"]
    alike = (kind for kind in KINDS if (kind.resource.api_version, kind.resource.kind) == wanted)
    return next((kind for kind in alike if kind.includes(manifest)), None)


def parse_reference(reference: str, among: Sequence[Kind] = KINDS) -> tuple[list[Kind], str]:
    """The kinds that NAME or KIND/NAME may mean, and the name."""
    spelling, slash, name = reference.rpartition("/")
    kinds = [kind for kind in among if not slash or spelling.lower() in kind.spellings]
    if not kinds or not name:
        known = ", ".join(kind.spellings[0] for kind in among)
        raise Problem(f"{reference!r} is not NAME or KIND/NAME, where KIND is one of: {known}")
    return kinds, name
