"""Adopts an attempt that KubeRay began, or that began while quota was not served."""

from shared.api.ray.job_status import UNDER_WAY, State
from workers.controllers.ray_job import quota
from workers.controllers.ray_job.progress import Progress
from workers.jobframework.decide import has_admission_decided


def awaits_its_cluster(progress: Progress) -> bool:
    """Until the cluster has been adopted, it does not say which head has the job."""
    cluster = progress.cluster
    is_unadopted = cluster and not (cluster.deleting or cluster.status.batchyard.default_auth_mode)
    return _needs_adoption(progress) and bool(is_unadopted)


def adopt(progress: Progress) -> None:
    """The attempt keeps the number 0, its submission id, its cluster and its submitter."""
    if _needs_adoption(progress):
        progress.pin(progress.seen.written_spec)
        progress.record(uncharged=True)
        if progress.state == State.RUNNING and progress.cluster:
            progress.record(head=progress.cluster.head)
    progress.record(uncharged=_is_uncharged(progress))


def _needs_adoption(progress: Progress) -> bool:
    """Our own attempts pin their spec as they begin."""
    return progress.state in UNDER_WAY and progress.records.spec is None


def _is_uncharged(progress: Progress) -> bool:
    if progress.state not in UNDER_WAY or progress.own_cluster is None:
        return False
    if not progress.seen.quota_is_served:
        return True
    if not progress.records.uncharged:
        return False
    return not has_admission_decided(progress.seen.workloads, quota.quota_request(progress))
