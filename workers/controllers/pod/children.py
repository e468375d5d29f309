"""Finds the job that a labelled pod is charged with, so that it is not charged a second time.

Anybody can write an owner reference. So a gated pod's counts only if the admission policy saw the
owner's controller create the pod, and each owner on the way up is read live and checked by uid.
"""

from functools import cached_property

from shared.api.enforcement.owners import job_kinds
from shared.api.kueue.common import JOB_UID_LABEL, QUEUE_LABEL
from shared.api.kueue.topology_annotations import WORKLOAD_ANNOTATION
from shared.api.kueue.workload import WORKLOAD
from shared.api.objects import controller_of
from shared.api.pods.metadata import CREATED_BY_ANNOTATION, annotations_of, is_gated, labels_of
from shared.api.pods.serving import DEPLOYMENT, REPLICA_SET, STATEFUL_SET
from shared.api.registrations import REGISTRATIONS, load
from shared.api.resources import Json, Resource
from shared.api.scope import Scope
from shared.settings import settings
from workers.jobframework.namespaces import requires_a_queue
from workers.runtime.controller import ReconcileContext

_MOST_ANCESTORS = 10
_IN_BETWEEN = (REPLICA_SET, DEPLOYMENT, STATEFUL_SET)
"""A job may make its pods through these, which have no Workload of that kind."""


def _served_job_kinds(scope: Scope) -> list[Resource]:
    unserved = [load(r.queued) for r in REGISTRATIONS if r.queued and not scope.runs(r.name)]
    return [each for each in job_kinds(scope) if each not in unserved]


class Parents:
    def __init__(self, ctx: ReconcileContext) -> None:
        self._ctx = ctx
        self._jobs = _served_job_kinds(settings().scope)
        self._known: dict[str, str] = ctx.memo.get("parents", {})
        self.saved: dict[str, str] = {}
        """By the uid of a pod's owner, what `of` returned. The next turn need not ask again."""

    def of(self, pod: Json) -> str:
        """The job as KIND/NAME, or nothing if the pod needs quota of its own."""
        if (found := self._controller(pod)) is None:
            return ""
        uid = found[1]["uid"]
        if is_gated(pod) and annotations_of(pod).get(CREATED_BY_ANNOTATION) != uid:
            return ""
        # A job with a queue label may have pods that no Workload counts, and that have no mark.
        is_unmarked = is_gated(pod) and WORKLOAD_ANNOTATION not in annotations_of(pod)
        if is_unmarked and self._requires_a_queue:
            return ""
        if uid not in self._known:
            self._known[uid] = self._charged_ancestor(pod)
        self.saved[uid] = self._known[uid]
        return self._known[uid]

    @cached_property
    def _requires_a_queue(self) -> bool:
        return requires_a_queue(self._ctx, self._ctx.key.namespace)

    def _charged_ancestor(self, obj: Json) -> str:
        for _ in range(_MOST_ANCESTORS):
            if (found := self._controller(obj)) is None:
                break
            resource, reference = found
            owner = self._ctx.kube.get(resource, self._ctx.key.namespace, reference["name"])
            if owner is None or owner["metadata"]["uid"] != reference["uid"]:
                break
            if resource in self._jobs and self._is_queued(owner):
                return f"{resource.kind}/{reference['name']}"
            obj = owner
        return ""

    def _controller(self, obj: Json) -> tuple[Resource, Json] | None:
        references = ((each, controller_of(obj, each)) for each in (*self._jobs, *_IN_BETWEEN))
        return next(((each, found) for each, found in references if found), None)

    def _is_queued(self, job: Json) -> bool:
        """One that ran before an upgrade has no Workload yet, and Volcano's has no label."""
        if labels_of(job).get(QUEUE_LABEL):
            return True
        labels = f"{JOB_UID_LABEL}={job['metadata']['uid']}"
        return bool(self._ctx.kube.list(WORKLOAD, self._ctx.key.namespace, labels=labels))
