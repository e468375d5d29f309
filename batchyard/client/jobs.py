"""Finds the jobs that a person names."""

from collections.abc import Sequence
from contextlib import suppress

from batchyard.client.connection import Connection
from batchyard.client.described_kinds import DESCRIBED_KINDS
from batchyard.client.job_kinds import Kind
from batchyard.client.kinds import KINDS, SCHEDULE_KINDS, Job, parse_reference
from batchyard.client.text import show_error
from shared.api.kueue.workload_status import FINISHED, QUOTA_RESERVED
from shared.api.objects import has_condition
from shared.api.pods.groups import group_of
from shared.api.resources import POD, Json, Resource
from shared.errors import Problem, Unreachable
from shared.kube.discovery import Discovery
from shared.kube.errors import ApiError, NotFound


def find_job(connection: Connection, reference: str, among: Sequence[Kind] = KINDS) -> Job:
    kinds, name = parse_reference(reference, among)
    found = [
        Job(kind, obj)
        for kind in readable_kinds(connection, kinds, connection.namespace)
        if (obj := connection.kube.get(kind.resource, connection.namespace, name))
        and kind.includes(obj)
    ]
    if not found:
        noun, command = ("schedule", "schedules") if among == SCHEDULE_KINDS else ("job", "get")
        raise Problem(
            f"there is no {noun} {reference} in namespace {connection.namespace}:"
            f" `batchyard {command} -A` lists all {noun}s"
        )
    if len(found) > 1:
        raise Problem(f"{reference} is ambiguous: say {' or '.join(job.title for job in found)}")
    return found[0]


def find_jobs(
    connection: Connection, references: Sequence[str], among: Sequence[Kind] = KINDS
) -> list[Job]:
    """Reports each one that it cannot find, and returns the others."""
    jobs = []
    for reference in references:
        try:
            jobs.append(find_job(connection, reference, among))
        except Unreachable:
            raise
        except Problem as problem:
            show_error(str(problem))
    return jobs


def list_jobs(
    connection: Connection,
    namespace: str | None,
    among: Sequence[Kind] = KINDS,
    *,
    labels: str | None = None,
) -> list[Job]:
    jobs: list[Job] = []
    for kind in readable_kinds(connection, among, namespace):
        with suppress(NotFound):  # Its CRD has just been deleted.
            listed = connection.kube.list(kind.resource, namespace, labels=kind.selector(labels))
            jobs += (Job(kind, obj) for obj in listed if kind.includes(obj))
    return jobs


def workload_uids(connection: Connection, job: Job) -> set[str]:
    """The job-uid labels that its Workloads may have."""
    if job.kind.workload_uids:
        return set(job.kind.workload_uids(job.obj))
    pods = connection.kube.list(POD, job.namespace, labels=job.kind.pod_selector(job.obj))
    return {group_of(pod).uid for pod in pods if job.kind.owns(job.obj, pod)}


def has_ended_with_quota(job: Job, workloads: Sequence[Json]) -> bool:
    """Another's operator may leave pods running, such as a TFJob's parameter servers."""
    return (
        job.kind in DESCRIBED_KINDS
        and job.kind.summary(job.obj).outcome is not None
        and any(
            has_condition(w, QUOTA_RESERVED) and not has_condition(w, FINISHED) for w in workloads
        )
    )


def readable_kinds(
    connection: Connection, kinds: Sequence[Kind], namespace: str | None
) -> list[Kind]:
    discovery = Discovery(connection.kube)
    served = [k.resource for k in kinds if not k.optional or discovery.was_served(k.resource)]
    if not served:
        missing = kinds[0].resource.name
        raise Problem(f"the cluster does not serve {missing}: install its CRD and its operator")
    readable = readable_resources(connection, served, namespace)
    return [kind for kind in kinds if kind.resource in readable]


def readable_resources(
    connection: Connection, resources: Sequence[Resource], namespace: str | None
) -> list[Resource]:
    """A cluster may lack some kinds, and a person the right to some. Lacking all is an error."""
    readable = []
    refusal = None
    for resource in resources:
        try:
            path = resource.path(namespace)
            connection.kube.transport.request("GET", path, query={"limit": 1})
            readable.append(resource)
        except NotFound:
            continue
        except ApiError as error:
            if error.code != 403:
                raise
            refusal = refusal or error
    if not readable:
        missing = resources[0].name
        raise refusal or Problem(f"the cluster does not serve {missing}: run `batchyard install`")
    return readable
