"""Checks the names that a run refers to, and creates its objects."""

from collections.abc import Collection
from contextlib import suppress

from batchyard.cli.run.manifests import RunSpec, config_map_manifests, job_manifest
from batchyard.client.connection import Connection
from batchyard.client.job_kinds import VOLCANO_JOB_KIND
from batchyard.client.kinds import Job
from batchyard.client.text import warn
from shared.api.events import name_some
from shared.api.kueue.cluster_queue import CLUSTER_QUEUE
from shared.api.kueue.local_queue import LOCAL_QUEUE
from shared.api.kueue.priority_class import WORKLOAD_PRIORITY_CLASS
from shared.api.kueue.resource_flavor import RESOURCE_FLAVOR
from shared.api.kueue.topology import TOPOLOGY
from shared.api.objects import controller_reference
from shared.api.resources import CONFIG_MAP, Json, Resource
from shared.api.volcano.job import JOB
from shared.errors import Problem
from shared.kube.errors import AlreadyExists, ApiError, NotFound


def start(connection: Connection, run: RunSpec) -> Job:
    """The job comes first, so that its ConfigMaps are never without their owner."""
    _require(connection, LOCAL_QUEUE, run.queue)
    _require(connection, WORKLOAD_PRIORITY_CLASS, run.priority)
    if run.same and run.queue:
        warn_if_unplaced(connection, run.queue)
    try:
        job = Job(VOLCANO_JOB_KIND, connection.kube.create(JOB, job_manifest(run), on_warning=warn))
    except AlreadyExists:
        raise Problem(
            f"vcjob/{run.name} already exists: choose another --name, or remove it with"
            f" `batchyard delete -n {run.namespace} vcjob/{run.name}`"
        ) from None
    try:
        for config_map in config_map_manifests(run):
            _ship(connection, job, config_map)
    except BaseException:  # Ctrl-C too, as the job would wait for its folder for ever.
        warn(f"deleting {job.title}, as its folder could not be sent")
        with suppress(Problem):
            connection.kube.delete(JOB, job.obj, propagation="Background")
        raise
    return job


def find_level(connection: Connection, name: str) -> str:
    """The node label of the level that a short name, such as `rack`, stands for."""
    try:
        topologies = connection.kube.list(TOPOLOGY)
    except ApiError as error:
        if is_whole_label(name):
            return name
        raise Problem(f"give --same the level's whole node label, as {error}") from None
    labels = {level["nodeLabel"] for each in topologies for level in each["spec"]["levels"]}
    return match_level(name, labels)


def is_whole_label(name: str) -> bool:
    return "/" in name


def match_level(name: str, labels: Collection[str]) -> str:
    if name in labels:
        return name
    short = "hostname" if name in ("host", "node") else name
    endings = tuple(separator + short for separator in "/-._")
    matches = sorted(label for label in labels if label.endswith(endings))
    if len(matches) > 1:
        raise Problem(f"--same {name} is ambiguous: say {' or '.join(matches)}")
    if not matches:
        known = f"the levels are {', '.join(sorted(labels))}" if labels else "there is no Topology"
        raise Problem(f"--same {name} names no level: {known}")
    return matches[0]


def _require(connection: Connection, resource: Resource, name: str | None) -> None:
    """A job with a misspelt name would wait for ever. One who may not look finds that out later."""
    if name is None:
        return
    namespace = connection.namespace if resource.namespaced else None
    try:
        names = sorted(
            each["metadata"]["name"] for each in connection.kube.list(resource, namespace)
        )
    except NotFound:
        names = []
    except ApiError:
        return
    if name not in names:
        where = f" in namespace {namespace}" if namespace else ""
        fix = f"choose from {name_some(names[:10], len(names))}" if names else "create it"
        raise Problem(f"there is no {resource.kind} {name}{where}: {fix}")


def warn_if_unplaced(connection: Connection, local_queue: str) -> None:
    """A networkTopology is optional, so the gang would run spread out without a word."""
    kube = connection.kube
    with suppress(ApiError):  # The person may not be allowed to see the cluster's queues.
        local = kube.get(LOCAL_QUEUE, connection.namespace, local_queue) or {}
        name = local.get("spec", {}).get("clusterQueue")
        if not (name and (queue := kube.get(CLUSTER_QUEUE, None, name))):
            return
        groups = queue["spec"].get("resourceGroups", ())
        flavors = {flavor["name"] for group in groups for flavor in group["flavors"]}
        topologies = {each["metadata"]["name"] for each in kube.list(TOPOLOGY)}
        if not any(
            each["metadata"]["name"] in flavors
            and each.get("spec", {}).get("topologyName") in topologies
            for each in kube.list(RESOURCE_FLAVOR)
        ):
            warn(f"--same has no effect, as no flavor of ClusterQueue {name} has a Topology")


def _ship(connection: Connection, job: Job, config_map: Json) -> None:
    # Blocking the owner's deletion takes a further right on some clusters.
    owner = controller_reference(JOB, job.name, job.uid) | {"blockOwnerDeletion": False}
    config_map["metadata"]["ownerReferences"] = [owner]
    try:
        connection.kube.create(CONFIG_MAP, config_map)
    except AlreadyExists:
        # A deleted job of this name had the same folder, and the garbage collector is about to act.
        if stale := connection.kube.get(CONFIG_MAP, job.namespace, config_map["metadata"]["name"]):
            connection.kube.delete(CONFIG_MAP, stale)
        connection.kube.create(CONFIG_MAP, config_map)
