"""The parts of a Workload that come from the job's labels, annotations and priority class."""

from shared.api.kueue.annotations import PART_ANNOTATION
from shared.api.kueue.backfill import BACKFILLED, DEADLINE_ANNOTATION
from shared.api.kueue.common import GATED_BY_ANNOTATION, GROUP, JOB_UID_LABEL, PRIORITY_LABEL
from shared.api.kueue.priority_class import WORKLOAD_PRIORITY_CLASS
from shared.api.kueue.topology_annotations import (
    EXTENDS,
    JOB_PREFERRED,
    JOB_REQUIRED,
    TOPOLOGY_OPTIONAL,
)
from shared.api.model import INT32_MAX
from shared.api.objects import pick
from shared.api.resources import Json, Resource
from shared.errors import Problem
from shared.kube.client import Kube
from shared.settings import settings
from workers.jobframework.request import QuotaRequest
from workers.jobframework.topology_requests import job_problem

PRIORITY_CLASS = Resource(
    "scheduling.k8s.io/v1", "PriorityClass", "priorityclasses", namespaced=False
)

_TIME_LIMIT_LABEL = f"{GROUP}/max-exec-time-seconds"
_TIME_LIMIT = "maximumExecutionTimeSeconds"


class CannotQueue(Problem):
    """The job cannot be queued until a person corrects something."""


def workload_patch(
    kube: Kube, job: Json, request: QuotaRequest, workload: Json, *, has_grown: bool = False
) -> Json:
    """What must change for a Workload to follow the job's labels and annotations.

    With `has_grown`, the job has other Workloads too. Even its first must then keep to their
    domain, when it is evicted or loses its nodes.
    """
    labels, spec = job["metadata"].get("labels", {}), workload["spec"]
    changes: Json = {}
    is_reserved = "admission" in workload.get("status", {})
    present, wanted = spec.get("priorityClassRef"), _priority_class_ref(labels, request)
    # Running pods keep their own PriorityClass, so only the label can change a running job's.
    is_from_label = any(ref and ref["group"] == GROUP for ref in (present, wanted))
    if "priority" not in spec or (present != wanted and (is_from_label or not is_reserved)):
        changes |= _read_priority(kube, wanted)
    if not is_reserved and (limit := _time_limit(labels)) != spec.get(_TIME_LIMIT):
        changes[_TIME_LIMIT] = limit
    patch: Json = {"spec": changes} if changes else {}

    own, its = (o["metadata"].get("annotations", {}) for o in (job, workload))
    followed = {} if is_reserved else _topology(own, request)
    if has_grown or not is_reserved:
        has_domain = _requires_a_domain(its | followed, spec)
        followed[EXTENDS] = _extended_job(request, workload, has_grown) if has_domain else None
    if its.get(GATED_BY_ANNOTATION) or not is_reserved:
        followed[GATED_BY_ANNOTATION] = own.get(GATED_BY_ANNOTATION)
    if not (is_reserved and _is_backfilled(workload)):  # That is held to what it passed with.
        deadline = request.active_deadline_seconds
        followed[DEADLINE_ANNOTATION] = str(deadline) if deadline else None
    if annotations := {name: text for name, text in followed.items() if text != its.get(name)}:
        patch["metadata"] = {"annotations": annotations}
    return patch


def _is_backfilled(workload: Json) -> bool:
    conditions = workload["status"].get("conditions", ())
    return any((each["type"], each["status"]) == (BACKFILLED, "True") for each in conditions)


def copied_labels(job: Json) -> dict[str, str]:
    return pick(
        job["metadata"].get("labels", {}), *settings().kueue.integrations.label_keys_to_copy
    )


def _topology(of_job: dict[str, str], request: QuotaRequest) -> Json:
    """The job's annotations come before what its kind makes of its fields."""
    if problem := job_problem(of_job):
        raise CannotQueue(problem)
    asked = pick(of_job, JOB_REQUIRED, JOB_PREFERRED) or request.topology
    return {name: asked.get(name) for name in (JOB_REQUIRED, JOB_PREFERRED, TOPOLOGY_OPTIONAL)}


def _requires_a_domain(annotations: Json, spec: Json) -> bool:
    of_pod_sets = (each.get("topologyRequest", {}) for each in spec["podSets"])
    return bool(annotations.get(JOB_REQUIRED)) or any("required" in each for each in of_pod_sets)


def _extended_job(request: QuotaRequest, workload: Json, has_grown: bool) -> str | None:
    metadata = workload["metadata"]
    is_alone = not has_grown and metadata.get("annotations", {}).get(PART_ANNOTATION, "0") == "0"
    return request.parent_uid or (None if is_alone else metadata["labels"][JOB_UID_LABEL])


def _priority_class_ref(labels: dict[str, str], request: QuotaRequest) -> Json | None:
    if name := labels.get(PRIORITY_LABEL):
        return _reference(WORKLOAD_PRIORITY_CLASS, name)
    of_pods = (template["spec"].get("priorityClassName") for template in request.templates.values())
    name = request.priority_class or str(next(filter(None, of_pods), ""))
    return _reference(PRIORITY_CLASS, name) if name else None


def _read_priority(kube: Kube, reference: Json | None) -> Json:
    """Without a reference, the cluster's default PriorityClass counts, and else 0."""
    if reference is None:
        defaults = [each for each in kube.list(PRIORITY_CLASS) if each.get("globalDefault")]
        priority = min((each["value"] for each in defaults), default=0)
        return {"priority": priority, "priorityClassRef": None}
    resource = WORKLOAD_PRIORITY_CLASS if reference["group"] == GROUP else PRIORITY_CLASS
    if (found := kube.get(resource, None, reference["name"])) is None:
        raise CannotQueue(f"the {reference['kind']} {reference['name']} does not exist: create it")
    return {"priority": found["value"], "priorityClassRef": reference}


def _time_limit(labels: dict[str, str]) -> int | None:
    if (text := labels.get(_TIME_LIMIT_LABEL)) is None:
        return None
    if not text.isdigit() or not 0 < int(text) <= INT32_MAX:
        raise CannotQueue(f"the label {_TIME_LIMIT_LABEL} must be a positive number of seconds")
    return int(text)


def _reference(resource: Resource, name: str) -> Json:
    return {"group": resource.group, "kind": resource.kind, "name": name}
