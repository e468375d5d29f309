"""What a batch/v1 Job asks of quota, and the patches that start and stop it. It does no I/O.

Kubernetes' Job controller makes the pods, so we can only change the Job's own spec. What starting
changes there is saved in an annotation, and put back after a stop.
"""

from typing import Literal

import orjson
from pydantic import ValidationError

from shared.api.batch import BEFORE_START_ANNOTATION
from shared.api.indexes import number_in
from shared.api.kueue.common import GROUP, QUEUE_LABEL
from shared.api.kueue.workload import PodSet
from shared.api.model import Count, Model
from shared.api.objects import pick
from shared.api.resources import Json
from workers.jobframework.request import Completion, QuotaRequest, pod_ids

GROUP_NAME = "main"
JOB_UID_LABEL = "batch.kubernetes.io/controller-uid"
RELEASED_ANNOTATION = "batchyard.io/released-workload-version"
FORGET_PATCH: Json = {"metadata": {"annotations": {BEFORE_START_ANNOTATION: None}}}

_MIN_PARALLELISM = f"{GROUP}/job-min-parallelism"
_COMPLETIONS_FOLLOW = f"{GROUP}/job-completions-equal-parallelism"
_ADDED_BY_KUEUE = tuple(
    f"{GROUP}/{name}" for name in ("podset", "local-queue-name", "cluster-queue-name", "workload")
)
_MAX_PODS = 100_000


class _BeforeStart(Model):
    """What starting changed. The Job's author can edit this, so it decides nothing about quota."""

    metadata: dict[Literal["labels", "annotations"], dict[str, str]]
    spec: dict[Literal["nodeSelector", "tolerations"], dict[str, str] | list[Json]]
    counts: dict[Literal["parallelism", "completions"], Count]
    admitted_parallelism: int


def has_annotation(job: Json) -> bool:
    return BEFORE_START_ANNOTATION in _annotations(job)


def is_started(job: Json) -> bool:
    return _before_start(job) is not None


def _before_start(job: Json) -> _BeforeStart | None:
    """None also if the annotation cannot be read, or was copied from another Job."""
    try:
        saved = _BeforeStart.model_validate_json(_annotations(job)[BEFORE_START_ANNOTATION])
    except (KeyError, ValidationError):
        return None
    uid = job["metadata"]["uid"]
    return saved if saved.metadata.get("labels", {}).get(JOB_UID_LABEL, uid) == uid else None


def is_suspended(job: Json) -> bool:
    return bool(job["spec"].get("suspend"))


def original_spec(job: Json) -> Json:
    """The spec as its author wrote it. A parallelism that they have changed since is theirs too."""
    spec: Json = job["spec"]
    if (saved := _before_start(job)) is None:
        return spec
    template = spec["template"]
    unplaced = {
        k: v for k, v in template["spec"].items() if k not in ("nodeSelector", "tolerations")
    }
    restored = {"template": {"metadata": saved.metadata, "spec": unplaced | saved.spec}}
    untouched = spec["parallelism"] == saved.admitted_parallelism
    return spec | restored | (saved.counts if untouched else {})


def quota_request(job: Json) -> QuotaRequest:
    spec, status = original_spec(job), job.get("status", {})
    completion = _completion(status)
    running = 0 if completion or is_suspended(job) else _pods_left(job["spec"], status)
    wanted = 0 if completion else max(_pods_left(spec, status), running)
    live = status.get("active", 0) + status.get("terminating", 0)
    return QuotaRequest(
        queue=job["metadata"]["labels"][QUEUE_LABEL],
        templates={GROUP_NAME: spec["template"]},
        min_count=number_in(_annotations(job).get(_MIN_PARALLELISM, "")) or None,
        active_deadline_seconds=spec.get("activeDeadlineSeconds"),
        grows=False,
        wanted=pod_ids({GROUP_NAME: wanted}),
        held=pod_ids({GROUP_NAME: max(running, live)}),
        ready=not is_suspended(job) and _ready_or_succeeded(status) >= running,
        completion=completion,
    )


def is_admitted(job: Json, admitted: int) -> bool:
    """Whether quota covers all the pods that Kubernetes would run for the spec as it stands."""
    return admitted >= _pods_left(job["spec"], job.get("status", {}))


def annotation_problem(job: Json) -> str:
    text = _annotations(job).get(_MIN_PARALLELISM)
    if text is None or number_in(text):
        return ""
    return f"the annotation {_MIN_PARALLELISM} has no effect: make it a positive number of pods"


def start_patch(job: Json, placed_template: Json, admitted: int, wanted: int) -> Json:
    spec = job["spec"]
    counts = {}
    if admitted < wanted:
        counts["parallelism"] = admitted
        if _completions_follow(job):
            counts["completions"] = admitted
    parallelism = counts.get("parallelism", spec["parallelism"])
    return _saving_original(spec["template"], pick(spec, *counts), parallelism) | {
        "spec": {"suspend": False, "template": _placement(placed_template), **counts},
    }


def adoption_patch(job: Json, pod_set: PodSet) -> Json:
    """For a Job that Kueue started. Its Workload's pod set tells what the spec was before."""
    spec, counts = job["spec"], {}
    if _MIN_PARALLELISM in _annotations(job) and spec["parallelism"] < pod_set.count:
        counts["parallelism"] = pod_set.count
        if _completions_follow(job):
            counts["completions"] = pod_set.count
    metadata = {
        field: {key: value for key, value in marks.items() if key not in _ADDED_BY_KUEUE}
        for field, marks in _placement(spec["template"])["metadata"].items()
    }
    return _saving_original(pod_set.template | {"metadata": metadata}, counts, spec["parallelism"])


def _saving_original(template: Json, counts: Json, admitted_parallelism: int) -> Json:
    saved = _placement(template) | {"counts": counts, "admittedParallelism": admitted_parallelism}
    return {"metadata": {"annotations": {BEFORE_START_ANNOTATION: orjson.dumps(saved).decode()}}}


def _completions_follow(job: Json) -> bool:
    is_asked = _annotations(job).get(_COMPLETIONS_FOLLOW, "").lower() == "true"
    return is_asked and job["spec"].get("completionMode") == "Indexed"


def restore_patch(job: Json) -> Json:
    original = original_spec(job)
    before, now = _placement(original["template"]), _placement(job["spec"]["template"])
    return FORGET_PATCH | {
        "spec": {"template": _undo(now, before), **pick(original, "parallelism", "completions")},
    }


def _placement(template: Json) -> Json:
    return {
        "metadata": pick(template.get("metadata", {}), "labels", "annotations"),
        "spec": pick(template["spec"], "nodeSelector", "tolerations"),
    }


def _undo(now: Json, before: Json) -> Json:
    """The merge patch that turns `now` into `before`."""
    patch: Json = dict.fromkeys(now.keys() - before.keys())
    for name, value in before.items():
        nested = isinstance(value, dict) and isinstance(now.get(name), dict)
        patch[name] = _undo(now[name], value) if nested else value
    return patch


def _pods_left(spec: Json, status: Json) -> int:
    count: int = min(spec["parallelism"], _MAX_PODS)
    # Without completions, no pod is started once one has succeeded.
    completions = spec.get("completions", count)
    done = status.get("succeeded", 0) + _count_indexes(status.get("failedIndexes", ""))
    # At least one, as the Job keeps its Workload until it says how it ended.
    return min(count, max(int(completions - done), 1))


def _count_indexes(text: str) -> int:
    ranges = (part.split("-") for part in text.split(",") if part)
    return sum(int(ends[-1]) - int(ends[0]) + 1 for ends in ranges)


def _ready_or_succeeded(status: Json) -> int:
    uncounted = status.get("uncountedTerminatedPods", {}).get("succeeded", ())
    return int(status.get("ready", 0) + status.get("succeeded", 0)) + len(uncounted)


def _completion(status: Json) -> Completion | None:
    for condition in status.get("conditions", ()):
        if condition["type"] in ("Complete", "Failed") and condition["status"] == "True":
            message = condition.get("message") or f"the Job is {condition['type']}"
            return Completion(condition["type"] == "Complete", message)
    return None


def _annotations(job: Json) -> dict[str, str]:
    return dict(job["metadata"].get("annotations", {}))
