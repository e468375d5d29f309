"""Deployments, StatefulSets and LeaderWorkerSets. They cannot be suspended, so their pods wait."""

from shared.api.kueue.common import GROUP, QUEUE_LABEL
from shared.api.pods.metadata import PARENT_ANNOTATION, annotations_of
from shared.api.resources import Json, Resource

DEPLOYMENT = Resource("apps/v1", "Deployment", "deployments")
REPLICA_SET = Resource("apps/v1", "ReplicaSet", "replicasets")
STATEFUL_SET = Resource("apps/v1", "StatefulSet", "statefulsets")

_LWS = "leaderworkerset"
LEADER_WORKER_SET = Resource(f"{_LWS}.x-k8s.io/v1", "LeaderWorkerSet", f"{_LWS}s")
LWS_NAME_LABEL = f"{_LWS}.sigs.k8s.io/name"
LWS_GROUP_INDEX_LABEL = f"{_LWS}.sigs.k8s.io/group-index"
LWS_WORKER_INDEX_LABEL = f"{_LWS}.sigs.k8s.io/worker-index"
POD_INDEX_LABEL = "apps.kubernetes.io/pod-index"

TEMPLATE_PATHS: dict[Resource, list[tuple[str, ...]]] = {
    DEPLOYMENT: [("spec", "template")],
    STATEFUL_SET: [("spec", "template")],
    LEADER_WORKER_SET: [
        ("spec", "leaderWorkerTemplate", "leaderTemplate"),
        ("spec", "leaderWorkerTemplate", "workerTemplate"),
    ],
}


def is_a_replica(obj: Json) -> bool:
    """Whether a ReplicaSet, StatefulSet or DaemonSet replaces this pod as soon as it ends."""
    owners = obj["metadata"].get("ownerReferences", ())
    return any(each.get("controller") and each["apiVersion"] == "apps/v1" for each in owners)


def templates_of(resource: Resource, obj: Json) -> dict[tuple[str, ...], Json]:
    """The pod templates that it has, by path."""
    found = {}
    for path in TEMPLATE_PATHS[resource]:
        template = obj
        for name in path:
            template = template.get(name) or {}
        if template:
            found[path] = template
    return found


def copied_labels(resource: Resource) -> list[str]:
    """Those that its pods need. Only a Deployment's pods have a Workload each."""
    of_workloads = [f"{GROUP}/priority-class", f"{GROUP}/max-exec-time-seconds"]
    return [QUEUE_LABEL, *(of_workloads if resource == DEPLOYMENT else ())]


def queues_its_pods(resource: Resource, obj: Json) -> bool:
    """False if it had the queue label before any policy could pass that on to its templates."""
    templates = templates_of(resource, obj).values()
    return all(PARENT_ANNOTATION in annotations_of(template) for template in templates)


def pod_selector(resource: Resource, obj: Json) -> str:
    if resource == LEADER_WORKER_SET:
        return f"{LWS_NAME_LABEL}={obj['metadata']['name']}"
    selector = obj["spec"]["selector"]
    terms = [f"{key}={value}" for key, value in selector.get("matchLabels", {}).items()]
    for each in selector.get("matchExpressions", ()):
        key, operator = each["key"], each["operator"]
        among = f"{key} {operator.lower()} ({','.join(each.get('values', ()))})"
        terms.append({"Exists": key, "DoesNotExist": f"!{key}"}.get(operator, among))
    return ",".join(terms)
