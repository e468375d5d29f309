"""What a description cannot say of the batch/v1 Job. It does no I/O.

It can be admitted in part, gives back quota pod by pod, and has rules of its own for when its
template may change.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Literal

from pydantic import ValidationError

from shared.api.batch import BEFORE_START_ANNOTATION
from shared.api.described.fields import MAX_PODS
from shared.api.indexes import number_in
from shared.api.kueue.common import GROUP
from shared.api.kueue.topology_annotations import TOPOLOGY_GATE
from shared.api.kueue.workload import PodSet
from shared.api.model import Count, Model
from shared.api.objects import pick
from shared.api.resources import Json
from workers.controllers.external import templates
from workers.controllers.external.decide import FORGET_PATCH, DescribedJob, noting
from workers.controllers.external.templates import Additions
from workers.jobframework.pod_ids import pod_ids
from workers.jobframework.request import AdmittedPods, QuotaRequest, RankLabels

_GROUP_NAME = "main"
_MIN_PARALLELISM = f"{GROUP}/job-min-parallelism"
_COMPLETIONS_FOLLOW = f"{GROUP}/job-completions-equal-parallelism"
_SAVED = ("nodeSelector", "tolerations")


class _BeforeStart(Model):
    """What starting changed. The Job's author can edit this, so it decides nothing about quota."""

    metadata: dict[Literal["labels", "annotations"], dict[str, str]]
    spec: dict[Literal["nodeSelector", "tolerations"], dict[str, str] | list[Json]]
    counts: dict[Literal["parallelism", "completions"], Count]
    admitted_parallelism: int


class BatchJob(DescribedJob):
    may_be_charged_running = False
    """The policies never let a labelled one start by itself."""

    @property
    def is_active(self) -> bool:
        return super().is_active or self.is_terminating

    @property
    def is_terminating(self) -> bool:
        return bool(self._status.get("terminating"))

    @property
    def is_started(self) -> bool:
        return self._before_start is not None

    def quota_request(self) -> QuotaRequest:
        request, spec, status = self.bare_request(), self._original_spec(), self._status
        is_stopped = request.completion or self.is_suspended
        running = 0 if is_stopped else _pods_left(self.obj["spec"], status)
        wanted = 0 if request.completion else max(_pods_left(spec, status), running)
        live = status.get("active", 0) + status.get("terminating", 0)
        ranks = {_GROUP_NAME: RankLabels(self.kind.pod_sets[0].pod_index_label)}
        return replace(
            request,
            templates={_GROUP_NAME: spec["template"]},
            ranks=ranks if self._is_indexed else {},
            sizes={_GROUP_NAME: _pods_left(spec, {})},
            min_count=number_in(self.annotations.get(_MIN_PARALLELISM, "")) or None,
            wanted=pod_ids({_GROUP_NAME: wanted}),
            held=pod_ids({_GROUP_NAME: max(running, live)}),
            ready=not self.is_suspended and _ready_or_succeeded(status) >= running,
        )

    def is_covered(self, request: QuotaRequest, admitted: AdmittedPods) -> bool:
        return len(admitted.pods) >= _pods_left(self.obj["spec"], self._status)

    def annotation_problem(self) -> str:
        text = self.annotations.get(_MIN_PARALLELISM)
        if text is None or number_in(text):
            return ""
        return f"the annotation {_MIN_PARALLELISM} has no effect: make it a positive number of pods"

    def status_patch(self) -> Json:
        return {"status": {"startTime": None}} if "startTime" in self._status else {}

    def start_patches(self, placed: Mapping[str, Json], admitted: int) -> list[Json]:
        spec = self.obj["spec"]
        counts = self._counts(admitted) if admitted < _pods_left(spec, self._status) else {}
        parallelism = counts.get("parallelism", spec["parallelism"])
        template = templates.placement_of(placed[_GROUP_NAME])
        changes = {"spec": {"suspend": False, "template": template, **counts}}
        return [_saving_original(spec["template"], pick(spec, *counts), parallelism) | changes]

    def adoption_patch(self, pod_sets: Sequence[PodSet]) -> Json:
        spec, count = self.obj["spec"], pod_sets[0].count
        is_partial = _MIN_PARALLELISM in self.annotations and spec["parallelism"] < count
        original = templates.before_kueue_started(spec["template"], pod_sets[0].template)
        counts = self._counts(count) if is_partial else {}
        return _saving_original(original, counts, spec["parallelism"])

    def restore_patch(self) -> Json:
        return FORGET_PATCH | {
            "spec": templates.merge_patch(self.obj["spec"], self._original_spec())
        }

    @property
    def _status(self) -> Json:
        return dict(self.obj.get("status", {}))

    @property
    def _is_indexed(self) -> bool:
        return bool(self.obj["spec"].get("completionMode") == "Indexed")

    @cached_property
    def _before_start(self) -> _BeforeStart | None:
        """None also if the annotation cannot be read, or was copied from another Job."""
        try:
            saved = _BeforeStart.model_validate_json(self.annotations[BEFORE_START_ANNOTATION])
        except (KeyError, ValidationError):
            return None
        uid = self.obj["metadata"].get("uid")
        is_its_own = saved.metadata.get("labels", {}).get(self.kind.job_uid_label, uid) == uid
        return saved if is_its_own else None

    def _original_spec(self) -> Json:
        """As its author wrote it. A parallelism that they have changed since is theirs too."""
        spec: Json = self.obj["spec"]
        if (saved := self._before_start) is None:
            return spec
        gate = Additions(scheduling_gates=[{"name": TOPOLOGY_GATE}])
        template = templates.without(spec["template"], gate)
        metadata = _other_than(template.get("metadata", {}), "labels", "annotations")
        unplaced = _other_than(template["spec"], *_SAVED)
        restored = {"metadata": metadata | saved.metadata, "spec": unplaced | saved.spec}
        untouched = spec["parallelism"] == saved.admitted_parallelism
        return spec | {"template": restored} | (saved.counts if untouched else {})

    def _counts(self, pods: int) -> Json:
        follows = self.annotations.get(_COMPLETIONS_FOLLOW, "").lower() == "true"
        return {"parallelism": pods} | (
            {"completions": pods} if follows and self._is_indexed else {}
        )


def _saving_original(template: Json, counts: Json, admitted_parallelism: int) -> Json:
    saved = templates.placement_of(template) | {"spec": pick(template["spec"], *_SAVED)}
    return noting(saved | {"counts": counts, "admittedParallelism": admitted_parallelism})


def _other_than(fields: Json, *names: str) -> Json:
    return {name: value for name, value in fields.items() if name not in names}


def _pods_left(spec: Json, status: Json) -> int:
    count: int = min(spec["parallelism"], MAX_PODS)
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
