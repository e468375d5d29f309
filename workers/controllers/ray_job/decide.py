"""Decides, from one look at a RayJob and what it owns, what to record and do. It does no I/O."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from shared.api.events import Event
from shared.api.ray.cluster import RayCluster
from shared.api.ray.deletion import DeletionPolicy
from shared.api.ray.ignored import ignored_events, ignored_fields
from shared.api.ray.job import SubmissionMode
from shared.api.ray.job_status import UNDER_WAY, RayJobStatus, State
from shared.api.resources import Json
from workers.controllers.ray_job import adoption, manifests, quota, running, states
from workers.controllers.ray_job.children import Cluster, Submitter
from workers.controllers.ray_job.cleanup import cleanup_of
from workers.controllers.ray_job.manifests import Placer
from workers.controllers.ray_job.observation import Observation, Query
from workers.controllers.ray_job.progress import Progress
from workers.jobframework.request import QuotaRequest

_SELECTED_CLUSTER_SECONDS = 2
"""No mail comes from a cluster that the job does not own, so it is looked at this often."""


@dataclass(frozen=True)
class Plan:
    status: RayJobStatus
    events: Sequence[Event] = ()
    create_cluster: Callable[[Placer], Json] | None = None
    service: Json | None = None
    """To be pointed at the cluster that is created."""
    create_submitter: Callable[[Placer, RayCluster], Json] | None = None
    """It needs the whole cluster, whose token may be in its spec and so is not cached."""
    delete_clusters: Sequence[Cluster] = ()
    delete_submitter: Submitter | None = None
    suspend_workers: Cluster | None = None
    delete_self: bool = False
    release: bool = False
    """The job is being deleted, and nothing is left to stop."""
    query: Query | None = None
    submission: Json | None = None
    """To be submitted, if Ray does not know the job."""
    request: QuotaRequest | None = None
    unsuspend: bool = False
    timer: float | None = None
    tick: float | None = None

    @property
    def creates(self) -> bool:
        return bool(self.create_cluster or self.create_submitter)

    @property
    def deletes(self) -> bool:
        parts = (self.delete_clusters, self.delete_submitter, self.suspend_workers)
        return any(parts) or self.delete_self


def decide(seen: Observation, now: float) -> Plan:
    progress = Progress(seen, now)
    if adoption.awaits_its_cluster(progress) and seen.deleted_at is None:
        return Plan(seen.job.status, timer=now + _SELECTED_CLUSTER_SECONDS)
    adoption.adopt(progress)
    if seen.deleted_at is not None:
        return _decide_deletion(progress, seen.deleted_at)
    _report_ignored_fields(progress)
    states.advance(progress)

    kept = progress.own_cluster if states.keeps_cluster(progress) else None
    unwanted = [cluster for cluster in seen.clusters if cluster is not kept]
    # A job goes with its cluster, so there is no need to stop it.
    must_stop = bool(progress.records.stopping_since) and progress.cluster not in unwanted
    query = running.query(progress, stop=must_stop)
    submits = query and running.is_ours_to_submit(progress, query)
    cleanup, needs_cluster = cleanup_of(progress), _needs_cluster(progress)
    suspends_workers = cleanup.due == DeletionPolicy.WORKERS and kept and kept.active_groups
    return Plan(
        progress.final_status(),
        progress.events,
        create_cluster=partial(manifests.cluster_manifest, progress) if needs_cluster else None,
        service=manifests.stable_service(progress) if needs_cluster else None,
        create_submitter=(
            partial(manifests.submitter_manifest, progress) if _needs_submitter(progress) else None
        ),
        delete_clusters=[cluster for cluster in unwanted if not cluster.deleting],
        delete_submitter=_unwanted_submitter(progress),
        suspend_workers=kept if suspends_workers else None,
        delete_self=cleanup.due == DeletionPolicy.SELF,
        query=query,
        submission=manifests.request_of(progress) if submits else None,
        request=quota.quota_request(progress),
        unsuspend=progress.records.suspended_for_quota and _is_admitted(progress),
        timer=min(filter(None, [cleanup.next_at, *_deadlines(progress)]), default=None),
        tick=progress.history.next_tick if progress.history else None,
    )


def _report_ignored_fields(progress: Progress) -> None:
    job, queue = progress.job, progress.seen.queue
    ignored = ignored_fields(
        job.metadata, job.spec.ray_cluster_spec, in_volcano_queue=queue.is_volcanos
    )
    progress.events += ignored_events(progress.records.ignored_fields, ignored)
    progress.record(ignored_fields=ignored)


def _decide_deletion(progress: Progress, deleted_at: float) -> Plan:
    """The job's own cluster is about to go too, so that one is asked only once."""
    insist = progress.own_cluster is None
    if not progress.records.head or running.settle_stop(progress, deleted_at, insist=insist):
        return Plan(progress.status, progress.events, release=True)
    submitter = progress.seen.submitter
    return Plan(
        progress.status,
        delete_submitter=submitter if submitter and not submitter.deleting else None,
        query=running.query(progress, stop=True),
    )


def _is_admitted(progress: Progress) -> bool:
    return progress.state != State.VALIDATION_FAILED and not quota.why_not_admitted(progress)


def _needs_cluster(progress: Progress) -> bool:
    is_starting = progress.state == State.INITIALIZING and not progress.spec.selected_cluster
    return is_starting and progress.own_cluster is None


def _needs_submitter(progress: Progress) -> bool:
    """One that was deleted is made again, unless its work is done."""
    return (
        progress.state == State.RUNNING
        and progress.spec.submission_mode == SubmissionMode.K8S_JOB
        and not (progress.status.job_status or progress.seen.submitter)
    )


def _unwanted_submitter(progress: Progress) -> Submitter | None:
    """One that has ended stays until the next attempt, as its pod has the driver's log."""
    submitter = progress.seen.submitter
    if submitter is None or submitter.deleting:
        return None
    if progress.submitter is None or progress.state in (State.SUSPENDING, State.RETRYING):
        return submitter
    if submitter.edited and progress.queue and not submitter.ended:
        return submitter  # It may no longer ask for what the job was charged.
    return None if submitter.ended or progress.state == State.RUNNING else submitter


def _deadlines(progress: Progress) -> list[float | None]:
    if progress.state not in UNDER_WAY:
        return []
    spec = progress.spec
    times = [progress.deadline(spec.active_deadline_seconds)]
    if progress.state == State.RUNNING:
        times.append(running.submitter_deadline(progress))
    else:
        times.append(progress.deadline(spec.pre_running_deadline_seconds))
        if spec.selected_cluster:
            times.append(progress.now + _SELECTED_CLUSTER_SECONDS)
    return [time for time in times if time and time > progress.now]
