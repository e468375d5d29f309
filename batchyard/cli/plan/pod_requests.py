"""What planned pods would ask of quota: alone, in a group, or as the replicas of their owner."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from batchyard.cli.plan.job_request import JobRequest, is_of
from shared.api.indexes import number_in
from shared.api.kueue.common import QUEUE_LABEL
from shared.api.pods.metadata import (
    FAST_ADMISSION_ANNOTATION,
    GROUP_NAME,
    MAX_GROUP_SIZE,
    TOTAL_COUNT_ANNOTATION,
    annotations_of,
    labels_of,
)
from shared.api.pods.serving import DEPLOYMENT, LEADER_WORKER_SET, STATEFUL_SET
from shared.api.resources import POD, Json, Resource
from shared.errors import Problem
from workers.controllers.pod.members import role_of
from workers.jobframework.pod_ids import pod_ids
from workers.jobframework.request import QuotaRequest


def requests_of_pods(obj: Json, everything: Sequence[Json]) -> list[JobRequest] | None:
    for resource in (DEPLOYMENT, STATEFUL_SET, LEADER_WORKER_SET):
        if is_of(obj, resource):
            return list(_serving(obj, resource))
    return list(_pod(obj, everything)) if is_of(obj, POD) else None


def _serving(obj: Json, resource: Resource) -> Iterator[JobRequest]:
    """A labelled StatefulSet is admitted whole, and each replica of the others by itself."""
    spec, name = obj["spec"], obj["metadata"]["name"]
    replicas = min(spec.get("replicas", 1), MAX_GROUP_SIZE)
    is_whole = resource == STATEFUL_SET and QUEUE_LABEL in labels_of(obj)
    if resource == LEADER_WORKER_SET:
        group = spec["leaderWorkerTemplate"]
        workers = [group["workerTemplate"]] * (min(group.get("size", 1), MAX_GROUP_SIZE) - 1)
        pods = [group.get("leaderTemplate", group["workerTemplate"]), *workers]
    else:
        pods = [spec["template"]] * (replicas if is_whole else 1)
    queue = labels_of(obj).get(QUEUE_LABEL) or labels_of(pods[0] if pods else obj).get(QUEUE_LABEL)
    if is_whole or not (queue and replicas):
        yield JobRequest(obj, resource, name, _of_pods(queue or "", pods if replicas else []))
        return
    request = _of_pods(queue, pods)
    yield from (JobRequest(obj, resource, f"{name}-{n}", request) for n in range(replicas))


def _pod(pod: Json, everything: Sequence[Json]) -> Iterator[JobRequest]:
    """The first pod of a group stands for it."""
    queue, group = labels_of(pod).get(QUEUE_LABEL, ""), _group_of(pod)
    if not (queue and group[1]):
        deadline = pod["spec"].get("activeDeadlineSeconds")
        yield JobRequest(pod, POD, pod["metadata"]["name"], _of_pods(queue, [pod], deadline))
        return
    pods = [each for each in everything if is_of(each, POD) and _group_of(each) == group]
    if pod is not pods[0]:
        return
    total = min(number_in(annotations_of(pod).get(TOTAL_COUNT_ANNOTATION, "")), MAX_GROUP_SIZE)
    if annotations_of(pod).get(FAST_ADMISSION_ANNOTATION) == "true":
        pods += [pod] * (total - len(pods))
    if not 0 < total <= len(pods):
        raise Problem(
            f"the group {group[1]} has {len(pods)} of its pods here, and {TOTAL_COUNT_ANNOTATION}"
            f" says {total}: plan all of them together"
        )
    yield JobRequest(pod, POD, group[1], _of_pods(queue, pods[:total]))


def _group_of(pod: Json) -> tuple[str, str]:
    name = annotations_of(pod).get(GROUP_NAME) or labels_of(pod).get(GROUP_NAME, "")
    return pod["metadata"]["namespace"], name


def _of_pods(queue: str, pods: Sequence[Json], deadline: int | None = None) -> QuotaRequest:
    templates: dict[str, Json] = {}
    counts = Counter[str]()
    for pod, alike in groupby(pods):
        templates.setdefault(role := role_of(pod), pod)
        counts[role] += len(list(alike))
    return QuotaRequest(
        queue, dict(sorted(templates.items())), pod_ids(counts), active_deadline_seconds=deadline
    )
