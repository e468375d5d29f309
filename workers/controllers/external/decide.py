"""What a job of a described kind asks of quota, and the patches that start and stop it. No I/O.

Its operator makes the pods, so we can only change the job's own spec. What starting adds there is
noted in an annotation, and taken out again after a stop.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import orjson
from pydantic import ValidationError

from shared.api.batch import BEFORE_START_ANNOTATION
from shared.api.described import fields
from shared.api.described.description import Description
from shared.api.described.fields import PodGroup, holds, value_at
from shared.api.kueue.common import QUEUE_LABEL
from shared.api.kueue.topology_annotations import POD_INDEX_OFFSET
from shared.api.kueue.workload import PodSet
from shared.api.model import Model
from shared.api.resources import Json
from workers.controllers.external import templates
from workers.controllers.external.templates import Additions
from workers.jobframework.pod_ids import pod_ids
from workers.jobframework.request import AdmittedPods, Completion, QuotaRequest, RankLabels

FORGET_PATCH: Json = {"metadata": {"annotations": {BEFORE_START_ANNOTATION: None}}}


class _Started(Model):
    added: dict[str, Additions]
    """By pod group."""


@dataclass(frozen=True)
class DescribedJob:
    """A kind that needs more than its description overrides parts of this."""

    kind: Description
    obj: Json

    may_be_charged_running = True
    """Whether one that began without quota keeps running, and is charged as it stands."""

    @property
    def annotations(self) -> dict[str, str]:
        return dict(self.obj["metadata"].get("annotations", {}))

    @property
    def is_suspended(self) -> bool:
        return fields.is_suspended(self.kind, self.obj)

    @property
    def is_active(self) -> bool:
        return holds(self.kind.active, self.obj)

    @property
    def is_terminating(self) -> bool:
        return self.is_suspended and self.is_active

    @property
    def has_annotation(self) -> bool:
        return BEFORE_START_ANNOTATION in self.annotations

    @property
    def is_started(self) -> bool:
        """Whether it has been given its flavors."""
        return self._started is not None

    @property
    def completion(self) -> Completion | None:
        for succeeded, check in ((True, self.kind.succeeded), (False, self.kind.failed)):
            if holds(check, self.obj):
                condition = fields.true_condition(self.obj, check.condition) or {}
                ending = f"the {self.kind.kind} has {'succeeded' if succeeded else 'failed'}"
                return Completion(succeeded, str(condition.get("message") or ending)[:1024])
        return None

    @cached_property
    def groups(self) -> list[PodGroup]:
        """With the templates as their author wrote them. Raises UnreadableJob."""
        added = self._started.added if self._started else {}
        return [
            replace(g, template=templates.without(g.template, added.get(g.name, Additions())))
            for g in fields.pod_groups(self.kind, self.obj)
        ]

    @property
    def pods_up(self) -> int:
        """Those that its status counts as active, or as ready or succeeded."""
        if self.kind.replica_statuses:
            return sum(self._replicas_up(each) * each.pods_per_replica for each in self.groups)
        path = self.kind.active.field if self.kind.active else ""
        return sum(count for _, count in fields.find(self.obj, path) if type(count) is int)

    def quota_request(self) -> QuotaRequest:
        """Raises UnreadableJob."""
        everything = pod_ids({group.name: group.count for group in self.groups})
        left = pod_ids({group.name: self._pods_left(group) for group in self.groups})
        request = self.bare_request()
        return replace(
            request,
            templates={group.name: group.template for group in self.groups},
            ranks={group.name: ranks for group in self.groups if (ranks := _ranks(group))},
            sizes={group.name: group.count for group in self.groups},
            wanted=set() if request.completion else left,
            held=left if self.is_active and not request.completion else set(),
            ended=everything - left,
            ready=not self.is_suspended and self._is_ready(),
        )

    def bare_request(self) -> QuotaRequest:
        """It wants no pods, so its quota goes back once they are gone."""
        deadline = value_at(self.obj, self.kind.active_deadline_seconds)
        return QuotaRequest(
            queue=self.obj["metadata"].get("labels", {}).get(QUEUE_LABEL, ""),
            grows=False,
            completion=self.completion,
            priority_class=str(value_at(self.obj, self.kind.priority_class) or ""),
            active_deadline_seconds=deadline if type(deadline) is int else None,
        )

    def is_covered(self, request: QuotaRequest, admitted: AdmittedPods) -> bool:
        """Whether quota covers all the pods that its operator would run for it as it stands."""
        return request.wanted <= admitted.pods

    def annotation_problem(self) -> str:
        return ""

    def status_patch(self) -> Json:
        """What must be written to a stopped job's status before its templates can change."""
        return {}

    def suspend_patch(self, suspend: bool = True) -> Json:
        return dict(templates.replaced({}, self.kind.suspend.split("."), suspend))

    def start_patches(self, placed: Mapping[str, Json], admitted: int) -> list[Json]:
        """`placed` has each admitted group's template, and `admitted` counts their pods."""
        placed = {g.name: self._offset(g, placed[g.name]) for g in self.groups if g.name in placed}
        started = self._with_templates(placed)
        started = templates.replaced(started, self.kind.suspend.split("."), False)
        original = {group.name: group.template for group in self.groups}
        return [templates.merge_patch(self.obj, started) | _noting(original, placed)]

    def adoption_patch(self, pod_sets: Sequence[PodSet]) -> Json:
        """For a job that Kueue started."""
        copies = {each.name: each.template for each in pod_sets}
        placed = {group.name: group.template for group in self.groups if group.name in copies}
        original = {n: templates.before_kueue_started(t, copies[n]) for n, t in placed.items()}
        return _noting(original, placed)

    def restore_patch(self) -> Json:
        restored = self._with_templates({group.name: group.template for group in self.groups})
        return templates.merge_patch(self.obj, restored) | FORGET_PATCH

    @property
    def may_restart(self) -> bool:
        return holds(self.kind.may_restart, self.obj)

    @cached_property
    def _started(self) -> _Started | None:
        try:
            return _Started.model_validate_json(self.annotations[BEFORE_START_ANNOTATION])
        except (KeyError, ValidationError):
            return None

    def _offset(self, group: PodGroup, template: Json) -> Json:
        """Tells placement where the indexes begin, since ranks count from 0."""
        if not holds(group.description.pod_index_starts_at_one, self.obj):
            return template
        return dict(
            templates.replaced(template, ("metadata", "annotations", POD_INDEX_OFFSET), "1")
        )

    def _with_templates(self, by_group: Mapping[str, Json]) -> Json:
        changed = self.obj
        for group in self.groups:
            changed = templates.replaced(
                changed, group.location, by_group.get(group.name, group.template)
            )
        return changed

    def _pods_left(self, group: PodGroup) -> int:
        done = 0 if self.may_restart else self._replicas(group, "succeeded")
        return max(group.replicas - done, 0) * group.pods_per_replica

    def _is_ready(self) -> bool:
        """Where the description cannot tell, the pods-ready timeout must not evict the job."""
        if self.kind.ready or not self.kind.replica_statuses:
            return self.kind.ready is None or holds(self.kind.ready, self.obj)
        return all(self._replicas_up(group) >= group.replicas for group in self.groups)

    def _replicas_up(self, group: PodGroup) -> int:
        return self._replicas(group, "ready") + self._replicas(group, "succeeded")

    def _replicas(self, group: PodGroup, state: str) -> int:
        path = self.kind.replica_statuses
        for _, each in fields.find(self.obj, f"{path}.*") if path else ():
            if value_at(each, "name") == group.given_name and type(each.get(state)) is int:
                return max(int(each[state]), 0)
        return 0


def _ranks(group: PodGroup) -> RankLabels | None:
    labels = group.description
    if not labels.pod_index_label:
        return None
    return RankLabels(labels.pod_index_label, labels.sub_group_index_label, group.sub_groups or 1)


def _noting(original: Mapping[str, Json], placed: Mapping[str, Json]) -> Json:
    added = {name: templates.additions(original[name], each) for name, each in placed.items()}
    return noting(_Started(added=added).to_json())


def noting(record: Json) -> Json:
    return {"metadata": {"annotations": {BEFORE_START_ANNOTATION: orjson.dumps(record).decode()}}}
