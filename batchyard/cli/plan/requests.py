"""What a job would ask of quota, found from its manifest by its own controller's code."""

from collections.abc import Sequence

from batchyard.cli.plan.cluster import PlannedCluster
from batchyard.cli.plan.job_request import JobRequest, is_of
from batchyard.cli.plan.pod_requests import requests_of_pods
from batchyard.client.described_kinds import descriptions
from shared.api.batch import BATCH_JOB
from shared.api.kueue.common import QUEUE_LABEL
from shared.api.kueue.local_queue import LOCAL_QUEUE
from shared.api.managed import DEFAULT_QUEUE
from shared.api.pods.serving import DEPLOYMENT, STATEFUL_SET
from shared.api.ray.checks import cluster_problem, job_problem
from shared.api.ray.cluster import RAY_CLUSTER, RayCluster
from shared.api.ray.job import RAY_JOB, RayJob
from shared.api.resources import Json
from shared.api.scope import Scope
from shared.api.volcano.job import JOB, Job
from shared.api.volcano.queue import QUEUE
from shared.errors import Problem
from shared.kube.client import Kube
from workers.controllers.external.lookups import read_job
from workers.controllers.external.templates import replaced
from workers.controllers.ray_cluster import quota as ray_cluster_quota
from workers.controllers.ray_cluster.queues import queue_of
from workers.controllers.ray_job import quota as ray_job_quota
from workers.controllers.ray_job.observation import Observation
from workers.controllers.ray_job.progress import Progress
from workers.controllers.volcano_job import quota as volcano_quota
from workers.jobframework.pod_ids import pod_ids
from workers.jobframework.request import QuotaRequest


def requests_of(
    cluster: PlannedCluster, obj: Json, everything: Sequence[Json]
) -> list[JobRequest] | None:
    """One for each Workload that it would begin with, or None if it is no job."""
    requests = _as_written(cluster, obj, everything)
    names_no_queue = any(not each.request.queue for each in requests or ())
    if names_no_queue and cluster.requires_a_queue(obj["metadata"]["namespace"]):
        return _as_written(cluster, _in_the_default_queue(obj), everything)
    return requests


def _in_the_default_queue(obj: Json) -> Json:
    """A Deployment or StatefulSet never gets the label itself, but each of its pods does."""
    through_its_pods = is_of(obj, DEPLOYMENT) or is_of(obj, STATEFUL_SET)
    path = ("spec", "template") if through_its_pods else ()
    return dict(replaced(obj, (*path, "metadata", "labels", QUEUE_LABEL), DEFAULT_QUEUE))


def _as_written(kube: Kube, obj: Json, everything: Sequence[Json]) -> list[JobRequest] | None:
    name = obj["metadata"]["name"]
    for resource, read in ((JOB, _volcano_job), (RAY_JOB, _ray_job), (RAY_CLUSTER, _ray_cluster)):
        if is_of(obj, resource):
            return [JobRequest(obj, resource, name, read(kube, obj))]
    if is_of(obj, BATCH_JOB):  # The API server fills this in, unless it could not be asked.
        obj = obj | {"spec": {"parallelism": 1} | obj["spec"]}
    for kind in descriptions():
        if is_of(obj, kind.resource):
            return [JobRequest(obj, kind.resource, name, read_job(kube, kind, obj).quota_request())]
    return requests_of_pods(obj, everything)


def _volcano_job(kube: Kube, obj: Json) -> QuotaRequest:
    job = Job.read(obj)
    request = volcano_quota.quota_request(job, job.status)
    if request.volcano_queue and request.queue == "default":
        queues = (
            kube.get(each, job.metadata.namespace, "default") for each in (LOCAL_QUEUE, QUEUE)
        )
        return request if any(queues) else QuotaRequest()
    return request


def _ray_job(_: Kube, obj: Json) -> QuotaRequest:
    job, queue = RayJob.read(obj), queue_of(obj["metadata"].get("labels", {}), Scope())
    if problem := job_problem(job.spec):
        raise Problem(problem)
    # Where there is a queue, Kueue's users write `suspend: true`, and admission lifts it.
    obj = obj | {"spec": obj["spec"] | {"suspend": job.spec.suspend and not queue.name}}
    seen = Observation(RayJob.read(obj), obj["spec"], queue=queue)
    return ray_job_quota.quota_request(Progress(seen, 0))


def _ray_cluster(_: Kube, obj: Json) -> QuotaRequest:
    cluster, queue = RayCluster.read(obj), queue_of(obj["metadata"].get("labels", {}), Scope())
    if problem := cluster_problem(cluster.spec):
        raise Problem(problem)
    return QuotaRequest(
        queue.name,
        ray_cluster_quota.templates_of(cluster),
        volcano_queue=queue.is_volcanos,
        wanted=pod_ids(ray_cluster_quota.pod_counts(cluster.spec)),
    )
