"""What the commands know about queued pods, and about the kinds that are queued through theirs."""

from functools import partial

from batchyard.client.job_kinds import Kind, Outcome, Summary
from shared.api.kueue.common import QUEUE_LABEL
from shared.api.objects import owner_of
from shared.api.pods.groups import group_of, groups_of_owner
from shared.api.pods.metadata import PARENT_ANNOTATION, Charge, annotations_of, is_gated, labels_of
from shared.api.pods.serving import (
    DEPLOYMENT,
    LEADER_WORKER_SET,
    REPLICA_SET,
    STATEFUL_SET,
    pod_selector,
)
from shared.api.resources import POD, Json, Resource

_OUTCOMES = {"Succeeded": Outcome.SUCCEEDED, "Failed": Outcome.FAILED}


def _pod_summary(pod: Json) -> Summary:
    status = pod.get("status", {})
    phase, containers = status.get("phase", "Pending"), status.get("containerStatuses", ())
    counted = partial(
        Summary,
        pods=f"{int(phase in ('Running', 'Succeeded'))}/1",
        retries=sum(each.get("restartCount", 0) for each in containers),
    )
    if is_gated(pod):
        queue = labels_of(pod).get(QUEUE_LABEL, "")
        return counted(phase, "NotAdmitted", f"it is not admitted to queue {queue}")
    # A pod that was stopped for quota has not failed, whatever its containers exit with.
    for each in status.get("conditions", ()):
        if each["type"] == "TerminationTarget" and "deletionTimestamp" in pod["metadata"]:
            return counted("Deleted", each["reason"], each["message"], Outcome.DELETED)
    return counted(phase, *_pod_problem(status), _OUTCOMES.get(phase))


def _pod_problem(status: Json) -> tuple[str, str]:
    for each in status.get("conditions", ()):
        if (each["type"], each["status"]) == ("PodScheduled", "False"):
            return each.get("reason", ""), each.get("message", "")
    for each in (*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ())):
        state = each.get("state", {})
        if code := state.get("terminated", {}).get("exitCode"):
            reason = state["terminated"].get("reason", "")
            return reason, f"container {each['name']} exited with code {code}"
        if message := state.get("waiting", {}).get("message"):
            return state["waiting"].get("reason", ""), message
    return status.get("reason", ""), status.get("message", "")


def _is_a_child(pod: Json) -> bool:
    """The pods of a job or of a serving kind are shown as part of that."""
    charge = Charge.of(pod)
    return PARENT_ANNOTATION in annotations_of(pod) or bool(charge and charge.parent)


def _serving_summary(obj: Json) -> Summary:
    wanted, status = obj["spec"].get("replicas", 1), obj.get("status", {})
    ready = status.get("readyReplicas", 0)
    generation = obj["metadata"].get("generation")
    is_current = status.get("observedGeneration", generation) == generation
    pods = f"{ready}/{wanted}"
    if not is_current or ready < wanted:
        return Summary(
            "Pending", "NotReady", f"{ready} of its {wanted} replicas are ready", pods=pods
        )
    if status.get("updatedReplicas", wanted) < wanted:
        return Summary("Pending", "RollingOut", "some replicas have an earlier template", pods=pods)
    return Summary("Running", pods=pods)


def _is_of_deployment(deployment: Json, pod: Json) -> bool:
    replica_set: str = owner_of(pod, REPLICA_SET).get("name", "")
    return bool(replica_set.rpartition("-")[0] == deployment["metadata"]["name"])


def _leader_worker_pod_sets(obj: Json) -> list[tuple[Json, int]]:
    spec, replicas = obj["spec"]["leaderWorkerTemplate"], obj["spec"].get("replicas", 1)
    workers = spec["workerTemplate"], (spec.get("size", 1) - 1) * replicas
    return [(spec.get("leaderTemplate", spec["workerTemplate"]), replicas), workers]


def _serving_kind(resource: Resource, short_name: str) -> partial[Kind]:
    return partial(
        Kind,
        resource,
        (resource.kind.lower(), resource.plural, short_name, resource.name),
        _serving_summary,
        pod_selector=partial(pod_selector, resource),
        pod_sets=lambda obj: [(obj["spec"]["template"], obj["spec"].get("replicas", 1))],
        required_label=QUEUE_LABEL,
        suspended_by_admission=True,
        workload_uids=lambda obj: [each.uid for each in groups_of_owner(resource, obj)],
        serves=True,
    )


POD_KIND = Kind(
    POD,
    ("pod", "pods", "po"),
    _pod_summary,
    pod_selector=lambda pod: QUEUE_LABEL,
    owns=lambda job, pod: pod["metadata"]["uid"] == job["metadata"]["uid"],
    pod_sets=lambda pod: [(pod, 1)],
    required_label=QUEUE_LABEL,
    is_a_child=_is_a_child,
    workload_uids=lambda pod: [group_of(pod).uid],
    suspended_by_admission=True,
)
DEPLOYMENT_KIND = _serving_kind(DEPLOYMENT, "deploy")(owns=_is_of_deployment, workload_uids=None)
STATEFUL_SET_KIND = _serving_kind(STATEFUL_SET, "sts")(
    owns=lambda obj, pod: owner_of(pod, STATEFUL_SET).get("uid") == obj["metadata"]["uid"],
)
LEADER_WORKER_SET_KIND = _serving_kind(LEADER_WORKER_SET, "lws")(
    pod_sets=_leader_worker_pod_sets, optional=True
)
