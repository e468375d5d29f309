"""What a RayJob asks of quota: its cluster and its submitter, for as long as they exist."""

from shared.api.model import Metadata
from shared.api.ray.checks import job_problem
from shared.api.ray.cluster import RayCluster, RayClusterSpec
from shared.api.ray.groups import SUBMITTER_POD_SET
from shared.api.ray.job import RayJobSpec, SubmissionMode
from shared.api.ray.job_status import FINAL_STATES, RayStatus, State
from shared.api.resources import Json
from workers.controllers.ray_cluster.quota import templates_of
from workers.controllers.ray_job import manifests
from workers.controllers.ray_job.progress import Progress
from workers.jobframework.decide import admitted_pods
from workers.jobframework.job_workload import pods_of
from workers.jobframework.pod_ids import PodIds, pod_ids
from workers.jobframework.request import Completion, QuotaRequest


def quota_request(progress: Progress) -> QuotaRequest:
    workloads, queue = progress.seen.workloads, progress.queue
    held = pods_of(workloads) if _may_have_pods(progress) else PodIds()
    if not queue:
        return QuotaRequest(held=held)

    completion = None
    if progress.state in FINAL_STATES and not progress.history:
        completion = Completion(
            progress.status.job_status == RayStatus.SUCCEEDED, progress.status.message
        )
    if not _wants_quota(progress):
        return QuotaRequest(queue, held=held, completion=completion)
    templates = _templates(progress)
    sizes = dict.fromkeys(templates, 1) | manifests.pod_counts(progress)
    return QuotaRequest(
        queue,
        templates,
        volcano_queue=progress.seen.queue.is_volcanos,
        active_deadline_seconds=_longest_stay(progress.spec),
        grows=False,
        wanted=pod_ids(sizes),
        held=held,
        ready=progress.state in (State.WAITING, State.RUNNING, *FINAL_STATES),
        completion=completion,
        uncharged=progress.records.uncharged,
    )


def why_not_admitted(progress: Progress) -> str:
    """Why the job may have no pods, if so."""
    if not progress.queue or (request := quota_request(progress)).uncharged:
        return ""
    admitted = admitted_pods(progress.seen.workloads, request)
    return "" if admitted.pods else admitted.waiting


def _longest_stay(spec: RayJobSpec) -> int | None:
    """Each attempt has the whole deadline, and the cluster holds quota until it is deleted."""
    is_deleted = spec.shutdown_after_job_finishes and not spec.deletion_strategy
    if not (spec.active_deadline_seconds and is_deleted):
        return None
    return spec.active_deadline_seconds * (spec.backoff_limit + 1) + spec.ttl_seconds_after_finished


def _wants_quota(progress: Progress) -> bool:
    if progress.state in FINAL_STATES:
        return bool(progress.seen.clusters) and progress.records.spec is not None
    if progress.history:
        return progress.run is not None
    is_valid = progress.records.spec is not None or not job_problem(progress.spec)
    return is_valid and not progress.is_suspended_by_user


def _may_have_pods(progress: Progress) -> bool:
    """What is being deleted creates no more pods, and those that it has are looked for live."""
    submitter = progress.seen.submitter
    is_starting = progress.state in (State.INITIALIZING, State.WAITING, State.RUNNING)
    has_cluster = any(not cluster.deleting for cluster in progress.seen.clusters)
    has_submitter = submitter is not None and not (submitter.ended or submitter.deleting)
    return is_starting or has_cluster or has_submitter


def _templates(progress: Progress) -> dict[str, Json]:
    spec = RayClusterSpec.read(manifests.cluster_spec(progress))
    templates = templates_of(RayCluster(metadata=Metadata(name="any"), spec=spec))
    if progress.spec.submission_mode == SubmissionMode.K8S_JOB:
        templates[SUBMITTER_POD_SET] = manifests.submitter_template(progress, spec)
    return templates
