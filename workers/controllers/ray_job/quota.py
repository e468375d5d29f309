"""What a RayJob asks of quota: its cluster and its submitter, for as long as they exist."""

from shared.api.model import Metadata
from shared.api.ray.checks import job_problem
from shared.api.ray.cluster import RayCluster, RayClusterSpec
from shared.api.ray.groups import SUBMITTER_POD_SET
from shared.api.ray.job import SubmissionMode
from shared.api.ray.job_status import FINAL_STATES, RayStatus, State
from shared.api.resources import Json
from workers.controllers.ray_cluster.quota import priority_class_of, templates_of
from workers.controllers.ray_job import manifests
from workers.controllers.ray_job.progress import Progress
from workers.jobframework.decide import grant
from workers.jobframework.demand import Demand, Ending, Slot, slots


def demand_of(progress: Progress) -> Demand | None:
    """None if quota has nothing to do with the job."""
    tickets, queue = progress.seen.tickets, progress.queue
    held: set[Slot] = set()
    if _may_have_pods(progress):
        held = held.union(*(ticket.covered for ticket in tickets))
    if not queue:
        return Demand("", {}, held=held) if tickets else None

    ending = None
    if progress.state in FINAL_STATES and not progress.book:
        ending = Ending(progress.status.job_status == RayStatus.SUCCEEDED, progress.status.message)
    if not _wants_quota(progress):
        return Demand(queue, {}, held=held, ending=ending)
    templates = _templates(progress)
    sizes = dict.fromkeys(templates, 1) | manifests.pod_counts(progress)
    return Demand(
        queue,
        templates,
        priority_class_of(templates),
        volcano_queue=progress.seen.queue.is_volcanos,
        grows=False,
        wanted=set().union(*(slots(name, count) for name, count in sizes.items())),
        held=held,
        ready=progress.state in (State.WAITING, State.RUNNING, *FINAL_STATES),
        ending=ending,
        uncharged=progress.records.uncharged,
    )


def is_held_back(progress: Progress) -> str:
    """Why the job may have no pods, if so."""
    if not (progress.queue and (demand := demand_of(progress))) or demand.uncharged:
        return ""
    granted = grant(progress.seen.tickets, demand)
    return "" if granted.seats else granted.waiting


def _wants_quota(progress: Progress) -> bool:
    if progress.state in FINAL_STATES:
        return bool(progress.seen.clusters) and progress.records.spec is not None
    if progress.book:
        return progress.run is not None
    is_valid = progress.records.spec is not None or not job_problem(progress.spec)
    return is_valid and not progress.is_suspended_by_user


def _may_have_pods(progress: Progress) -> bool:
    submitter = progress.seen.submitter
    is_starting = progress.state in (State.INITIALIZING, State.WAITING, State.RUNNING)
    return bool(is_starting or progress.seen.clusters or (submitter and not submitter.ended))


def _templates(progress: Progress) -> dict[str, Json]:
    spec = RayClusterSpec.read(manifests.cluster_spec(progress))
    templates = templates_of(RayCluster(metadata=Metadata(name="any"), spec=spec))
    if progress.spec.submission_mode == SubmissionMode.K8S_JOB:
        templates[SUBMITTER_POD_SET] = manifests.submitter_template(progress, spec)
    return templates
