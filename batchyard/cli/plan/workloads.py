"""The Workloads that planned objects would bring, and the queues that Volcano's Queues would."""

from collections.abc import Sequence

from batchyard.cli.plan.cluster import PlannedCluster
from batchyard.cli.plan.job_request import JobRequest
from shared.admission.pods import read_template, trim_template
from shared.admission.requests import pod_requests
from shared.api.kueue.cluster_queue import CLUSTER_QUEUE
from shared.api.kueue.local_queue import LOCAL_QUEUE
from shared.api.kueue.resource_flavor import RESOURCE_FLAVOR
from shared.api.kueue.workload import WORKLOAD
from shared.api.objects import controller_reference
from shared.api.resources import Json
from shared.api.volcano.queue import QUEUE, Queue
from shared.errors import Problem
from workers.controllers.volcano_queue import decide as volcano
from workers.jobframework import decide, job_labels, patches
from workers.jobframework.job_workload import workload_name


def workload_for(cluster: PlannedCluster, planned: JobRequest) -> Json:
    """As the job framework would create it."""
    job, resource, name, request = planned
    metadata = job["metadata"]
    if (ask := decide.next_workload([], request)) is None:
        raise Problem(decide.admitted_pods([], request).waiting)
    workload = patches.workload_fields(request, *ask)
    workload["metadata"] |= {
        "name": workload_name(resource, name, metadata["uid"], 0),
        "namespace": metadata["namespace"],
        "ownerReferences": [controller_reference(resource, name, metadata["uid"])],
    }
    added = job_labels.workload_patch(cluster, job, request, workload)
    workload["metadata"]["annotations"] |= added.get("metadata", {}).get("annotations", {})
    workload["spec"] |= {field: v for field, v in added["spec"].items() if v is not None}
    if request.volcano_queue:
        _open_volcano_queue(cluster, workload)
    return WORKLOAD.manifest(**workload)


def put_volcano_queue(cluster: PlannedCluster, obj: Json, requested: Sequence[str] = ()) -> None:
    """Its ClusterQueue lists every resource that a job has asked of it."""
    queue = Queue.read(obj)
    name = volcano.cluster_queue_name(queue.metadata.name)
    present = cluster.get(CLUSTER_QUEUE, None, name) or {"metadata": {"name": name}, "spec": {}}
    covered = [r for g in present["spec"].get("resourceGroups", ()) for r in g["coveredResources"]]
    spec = present["spec"] | volcano.cluster_queue_spec(queue.spec, [*covered, *requested])
    cluster.put(CLUSTER_QUEUE.manifest(present["metadata"], spec=spec))
    if cluster.get(RESOURCE_FLAVOR, None, volcano.SHARED_NAME) is None:
        cluster.put(RESOURCE_FLAVOR.manifest({"name": volcano.SHARED_NAME}))


def _open_volcano_queue(cluster: PlannedCluster, workload: Json) -> None:
    name, namespace = workload["spec"]["queueName"], workload["metadata"]["namespace"]
    if (queue := cluster.get(QUEUE, None, name)) is None:
        return
    pods = (read_template(trim_template(each["template"])) for each in workload["spec"]["podSets"])
    put_volcano_queue(cluster, queue, [r for pod in pods for r in pod_requests(pod, (), {})])
    if not (cluster.get(LOCAL_QUEUE, namespace, name) or cluster.requires_a_queue(namespace)):
        spec = {"clusterQueue": volcano.cluster_queue_name(name)}
        cluster.put(LOCAL_QUEUE.manifest({"name": name, "namespace": namespace}, spec=spec))
