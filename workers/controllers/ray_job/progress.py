"""A RayJob's status while a turn works on it, and what the turn has seen of the attempt."""

from typing import Any

from shared.api.events import Event
from shared.api.objects import pick
from shared.api.ray.job import SCHEDULED_ANNOTATION, RayJobSpec, SubmissionMode
from shared.api.ray.job_status import JobRecords, RayJobStatus, State
from shared.api.resources import Json
from shared.api.schedule import Run
from shared.api.times import parse_time
from shared.cron.history import RunHistory
from workers.controllers.ray_job.children import Cluster, Submitter, SubmitterPod
from workers.controllers.ray_job.observation import Observation, Reply
from workers.jobframework.pod_status import with_stuck_pods

_EDITABLE_WHILE_RUNNING = (
    "jobId",
    "backoffLimit",
    "activeDeadlineSeconds",
    "preRunningDeadlineSeconds",
    "shutdownAfterJobFinishes",
    "ttlSecondsAfterFinished",
    "deletionStrategy",
)
"""For a job without a schedule. With one, every edit waits for the next run."""

_STALE_REPLY_SECONDS = 60


def spec_in_effect(written: Json, pinned: Json | None) -> Json:
    if pinned is None:
        return written
    if written.get("schedule"):
        return pinned
    kept = {name: value for name, value in pinned.items() if name not in _EDITABLE_WHILE_RUNNING}
    return kept | pick(written, *_EDITABLE_WHILE_RUNNING)


class Progress:
    def __init__(self, seen: Observation, now: float) -> None:
        self.seen, self.job, self.now = seen, seen.job, now
        self.status = self.job.status
        self.events: list[Event] = []
        self.history: RunHistory | None = None
        if self.job.spec.schedule:
            self.history = RunHistory(self.job.metadata, self.job.spec, self.status, now)
        self.pin(self.records.spec)

    def pin(self, spec: Json | None) -> None:
        """Sets the spec that the run keeps to, whatever is edited meanwhile."""
        self.record(spec=spec)
        self.written_spec = spec_in_effect(self.seen.written_spec, spec)
        self.spec = self.job.spec if spec is None else RayJobSpec.read(self.written_spec)

    def set(self, **fields: Any) -> None:
        self.status = self.status.model_copy(update=fields)

    def record(self, **fields: Any) -> None:
        self.set(batchyard=self.records.model_copy(update=fields))

    def enter(self, state: State, reason: str = "", message: str = "") -> None:
        self.set(job_deployment_status=state, reason=reason, message=message)

    def final_status(self) -> RayJobStatus:
        if self.history:
            self.set(**self.history.status_fields())
            self.record(**self.history.record_fields())
        self.record(queue_labels=self.seen.queue.labels)
        self.set(message=with_stuck_pods(self.status.message, self.seen.stuck_pods))
        self.set(observed_generation=self.job.metadata.generation)
        return self.status

    @property
    def state(self) -> State:
        return self.status.job_deployment_status

    @property
    def records(self) -> JobRecords:
        return self.status.batchyard

    @property
    def run(self) -> Run | None:
        return next(iter(self.history.active), None) if self.history else None

    @property
    def queue(self) -> str:
        """A job on a cluster that it selects runs on that cluster's quota."""
        return "" if self.spec.selected_cluster else self.seen.queue.name

    @property
    def is_suspended_by_user(self) -> bool:
        return self.job.spec.suspend and not (self.history or self.records.suspended_for_quota)

    @property
    def scheduled_time(self) -> str:
        from_cron_job = self.job.metadata.annotations.get(SCHEDULED_ANNOTATION, "")
        return self.run.scheduled_time if self.run else from_cron_job

    @property
    def own_cluster(self) -> Cluster | None:
        name = self.status.ray_cluster_name
        return next((cluster for cluster in self.seen.clusters if cluster.name == name), None)

    @property
    def cluster(self) -> Cluster | None:
        selected = self.seen.selected
        is_selected = selected and selected.name == self.status.ray_cluster_name
        return selected if is_selected else self.own_cluster

    @property
    def submitter(self) -> Submitter | None:
        submitter = self.seen.submitter
        return submitter if submitter and submitter.attempt == str(self.records.attempts) else None

    @property
    def submitter_pods(self) -> list[SubmitterPod]:
        attempt = str(self.records.attempts)
        return [pod for pod in self.seen.submitter_pods if pod.attempt == attempt]

    @property
    def submitter_problem(self) -> str:
        return next((pod.problem for pod in self.submitter_pods if pod.problem), "")

    @property
    def submitter_has_ended(self) -> bool:
        """A Job whose pod has a sidecar never ends, so its pod is looked at too."""
        job_has_ended = self.submitter is not None and self.submitter.ended
        return job_has_ended or any(pod.ended for pod in self.submitter_pods)

    @property
    def submitter_is_running(self) -> bool:
        is_sidecar = self.spec.submission_mode == SubmissionMode.SIDECAR
        return (is_sidecar or self.submitter is not None) and not self.submitter_has_ended

    @property
    def reply(self) -> Reply | None:
        """Unless it is about another attempt, or is from before an outage of batchyard."""
        reply = self.seen.reply
        if reply is None or reply.query.attempt != self.records.attempts:
            return None
        return reply if self.now - reply.sent_at < _STALE_REPLY_SECONDS else None

    def deadline(self, seconds: int | None) -> float | None:
        start = self.status.start_time
        return parse_time(start) + seconds if start and seconds else None
