"""Reads and writes one job's Workloads, within one turn of that job."""

from collections.abc import Callable, Mapping, Set
from contextlib import suppress
from dataclasses import replace
from http import HTTPStatus

from shared.api.kueue.annotations import JOB_KIND_LABEL, JOB_NAME_ANNOTATION, PART_ANNOTATION
from shared.api.kueue.common import IN_USE_FINALIZER, JOB_UID_LABEL
from shared.api.kueue.resource_flavor import RESOURCE_FLAVOR, ResourceFlavor
from shared.api.kueue.workload import WORKLOAD
from shared.api.kueue.workload_status import EVICTED
from shared.api.objects import controller_reference, is_being_deleted
from shared.api.resources import Json, Resource
from shared.errors import Problem
from shared.kube.errors import AlreadyExists, ApiError, Conflict, NotFound
from shared.settings import settings
from workers.jobframework import decide, job_labels, patches, placement, prebuilt
from workers.jobframework.job_workload import JobWorkload, pods_of, read_workloads, workload_name
from workers.jobframework.leaves import Selector
from workers.jobframework.pod_ids import PodId
from workers.jobframework.pod_sets import shape_digest, shape_of
from workers.jobframework.request import AdmittedPods, Ask, PodSetRef, QuotaRequest
from workers.runtime.controller import Outdated, ReconcileContext, Watch

_RECHECK_SECONDS = 2

MayFree = Callable[[Set[PodId]], bool]


def quota_is_served() -> bool:
    """If not, a job's queue means nothing to us, and its Workloads are left as they are."""
    return settings().scope.runs("quota")


class WorkloadManager:
    def __init__(self, ctx: ReconcileContext, watch: Watch, resource: Resource) -> None:
        self._ctx, self._resource = ctx, resource
        self._own_labels = {JOB_KIND_LABEL: resource.name, JOB_UID_LABEL: ctx.key.uid}
        present, departed = ctx.members(watch) if quota_is_served() else ([], [])
        # One that has left the cache may only have lost a label, and Kueue's never had ours.
        unlabelled = [each for each in departed if not is_being_deleted(each)]
        unlabelled += [w for w in present if JOB_KIND_LABEL not in w["metadata"]["labels"]]
        for workload in unlabelled:
            self._relabel(workload["metadata"]["name"], workload["metadata"]["uid"])
        self.all = read_workloads(present, ctx.memory.setdefault("job workloads", {}))
        self._of_parent: list[JobWorkload] = []
        self._flavors: dict[str, ResourceFlavor] = {}
        self._confirmed: set[str] = set()
        self.recheck_at: float | None = None
        """When to sync again, because no mail may announce what it waits for."""
        self.error: str = ctx.memo.get("queue_error", "")
        """Why the last sync could not queue the job. It belongs in the job's status."""

    @property
    def saved(self) -> Json:
        """What the next turn needs to know."""
        return {"queue_error": self.error} if self.error else {}

    @property
    def evicted(self) -> bool:
        """Whether somebody waits for the job's pods to go."""
        return any(each.reserved and each.has(EVICTED) for each in self.all)

    @property
    def choose_nodes(self) -> bool:
        return any(each.has_topology_assignment for each in (*self.all, *self._of_parent))

    def admitted(self, request: QuotaRequest) -> AdmittedPods:
        admitted = decide.admitted_pods(self.all, request)
        return replace(admitted, waiting=self.error or admitted.waiting)

    def admitted_with_parent(self, uid: str, templates: Mapping[str, Json]) -> AdmittedPods:
        """For a job that another has made: the pods that the parent's Workloads admit right now.

        A group counts only if its template still asks for what the parent was charged.
        """
        listed = self._ctx.kube.list(
            WORKLOAD, self._ctx.key.namespace, labels=f"{JOB_UID_LABEL}={uid}"
        )
        self._of_parent = [each for each in map(JobWorkload.read, listed) if each.is_admitted]
        pod_sets = {}
        for workload in self._of_parent:
            for ref, pods in workload.admitted_pods().items():
                groups = (group for group in pods.by_group if group in templates)
                alike = (g for g in groups if self._is_alike(workload, ref, g, templates[g]))
                pod_sets[ref] = pods.only(*alike)
        return AdmittedPods(pod_sets)

    def place(self, template: Json, pod_set: PodSetRef | None, *, gated: bool = True) -> Json:
        """Adds the pod set's node selectors and tolerations to a template.

        Call it after confirming the job, and before starting anything: it confirms the pod set's
        Workload and the job's first, so that no pod starts on an admission that was given back.
        Leave `gated` on, unless the template's pods will go through `place_pods`.
        """
        if pod_set is None:
            return placement.unmarked(template) if quota_is_served() else template
        if pod_set.workload not in self._confirmed:
            admitted = [each for each in self.all if each.is_admitted]
            for each in (*admitted[:1], *(w for w in admitted if w.name == pod_set.workload)):
                if each.name not in self._confirmed:
                    self._ctx.confirm(WORKLOAD, each.obj)
                    self._confirmed.add(each.name)
        placed, workload = self._place(template, pod_set), self._workload_of(pod_set).model
        return placement.with_gate(placed, workload, pod_set.pod_set) if gated else placed

    def place_pods(
        self, pods: Mapping[PodId, Json], admitted: AdmittedPods, standing: Mapping[PodId, Selector]
    ) -> dict[PodId, Json]:
        """As `place`, for pods that we start ourselves: each also gets the node of its rank.

        `standing` has the node selector of each pod that has started and not ended.
        """
        refs = {i: admitted.pod_set_of(i) for i in pods}
        placed = {i: self.place(pod, refs[i], gated=False) for i, pod in pods.items()}
        for ref in filter(None, set(refs.values())):
            own, members = {i: placed[i] for i in pods if refs[i] == ref}, admitted.pod_sets[ref]
            others = (s for i, s in standing.items() if i in members and i not in pods)
            placed |= placement.on_leaves(own, self._workload_of(ref), ref.pod_set, others)
        return placed

    def sync(self, job: Json, request: QuotaRequest, may_free: MayFree) -> None:
        self.error, named = "", prebuilt.named_by(job)
        try:
            if named and self.all and prebuilt.replaces(named, self.all[0]):
                request = replace(request, wanted=frozenset())
            self._apply_changes(request, may_free, named)
            if (ask := decide.next_workload(self.all, request)) and named and not self.all:
                self._claim(named, request)
            elif ask:
                self._create(job, request, ask)
            for workload in self.all if request.wanted and not request.completion else ():
                if workload.name == named:
                    prebuilt.check_unfinished(workload)
                else:
                    self._follow_metadata(job, request, workload)
        except job_labels.CannotQueue as problem:
            self.error = str(problem)
            self.recheck_at = self._ctx.now + 5 * _RECHECK_SECONDS

    def release(self, may_free: MayFree) -> None:
        """For a job that is gone or going. While its pods run, they can still be preempted."""
        self.all = [workload for workload in self.all if workload.has_finalizer]
        kept = (w for w in self.all if w.reserved and not w.deleting and not may_free(w.pods))
        if held := pods_of(kept):
            self.recheck_at = self._ctx.now + _RECHECK_SECONDS
        self._apply_changes(QuotaRequest(held=held), may_free)

    def identity(self, part: int) -> Json:
        """A new Workload's name and owner, as metadata. A pod group has its own."""
        key = self._ctx.key
        return {
            "name": workload_name(self._resource, key.name, key.uid, part),
            "ownerReferences": [controller_reference(self._resource, key.name, key.uid)],
        }

    def is_ours(self, workload: Json) -> bool:
        owners = workload["metadata"].get("ownerReferences", ())
        return any(each["uid"] == self._ctx.key.uid for each in owners)

    def _workload_of(self, ref: PodSetRef) -> JobWorkload:
        return next(w for w in (*self.all, *self._of_parent) if w.name == ref.workload)

    def _place(self, pod: Json, ref: PodSetRef) -> Json:
        workload = self._workload_of(ref).model
        for name in set(placement.flavors_of(workload, ref.pod_set)) - self._flavors.keys():
            self._flavors[name] = self._read_flavor(name)
        return placement.place(pod, workload, ref.pod_set, self._flavors)

    def _is_alike(self, workload: JobWorkload, ref: PodSetRef, group: str, template: Json) -> bool:
        """The parent has placed the template, so it is compared with the placed pod set."""
        if workload.adopted_shapes.get(group) == shape_digest(template):
            return True
        charged = next(s.template for s in workload.model.spec.pod_sets if s.name == ref.pod_set)
        try:
            return shape_of(self._place(template, ref)) == shape_of(self._place(charged, ref))
        except placement.PlacementConflict:
            return False

    def _read_flavor(self, name: str) -> ResourceFlavor:
        if (flavor := self._ctx.kube.get(RESOURCE_FLAVOR, None, name)) is None:
            raise Problem(f"it was admitted to the ResourceFlavor {name}, which is gone: create it")
        return ResourceFlavor.read(flavor)

    def _apply_changes(self, request: QuotaRequest, may_free: MayFree, named: str = "") -> None:
        """`named` is the job's prebuilt Workload, if it has one."""
        for usual in decide.changes(self.all, request):
            change, patch = prebuilt.instead_of(usual, named, request, self._ctx.now)
            if change.frees and not may_free(change.frees):
                self.recheck_at = self._ctx.now + _RECHECK_SECONDS
            elif change.action is decide.Action.DELETE:
                self._ctx.kube.delete(WORKLOAD, change.workload.obj)
            elif patch is None:
                self._patch(change.workload, patches.patch_for(change, request, self._ctx.now))
            elif patch:
                self._patch(change.workload, patch)

    def _patch(self, workload: JobWorkload, patch: Json) -> None:
        version = {"resourceVersion": workload.obj["metadata"]["resourceVersion"]}
        patch = patch | {"metadata": patch.get("metadata", {}) | version}
        subresource = "status" if "status" in patch else ""
        with suppress(Conflict, NotFound):  # The newer version is on its way, as mail.
            self._ctx.kube.patch(WORKLOAD, workload.obj, patch, subresource)

    def _create(self, job: Json, request: QuotaRequest, ask: Ask) -> None:
        key, part = self._ctx.key, self.all[-1].part + 1 if self.all else 0
        workload = patches.workload_fields(request, *ask)
        identity = self.identity(part)
        annotations = identity.pop("annotations", {})
        annotations |= {JOB_NAME_ANNOTATION: key.name, PART_ANNOTATION: str(part)}
        workload["metadata"] |= identity
        workload["metadata"] |= {"namespace": key.namespace, "finalizers": [IN_USE_FINALIZER]}
        workload["metadata"]["annotations"] |= annotations
        labels = job_labels.copied_labels(job) | workload["metadata"]["labels"]
        workload["metadata"]["labels"] = labels | self._own_labels
        added = job_labels.workload_patch(self._ctx.kube, job, request, workload)
        workload["metadata"]["annotations"] |= added.get("metadata", {}).get("annotations", {})
        workload["spec"] |= {name: v for name, v in added["spec"].items() if v is not None}
        try:
            self._ctx.kube.create(WORKLOAD, WORKLOAD.manifest(**workload))
        except AlreadyExists:
            self._relabel(identity["name"])

    def _claim(self, name: str, request: QuotaRequest) -> None:
        key = self._ctx.key
        if (live := self._ctx.kube.get(WORKLOAD, key.namespace, name)) is None:
            raise job_labels.CannotQueue(f"its prebuilt Workload {name} does not exist: create it")
        workload, marks = JobWorkload.read(live), self.identity(0)
        marks["labels"] = self._own_labels
        marks["annotations"] = marks.get("annotations", {}) | {JOB_NAME_ANNOTATION: key.name}
        prebuilt.check_available(workload, key.uid, request.queue)
        self._patch(workload, prebuilt.claim(workload, marks, request, self._ctx.now))
        self.recheck_at = self._ctx.now + _RECHECK_SECONDS  # A patch that fails brings no mail.

    def _follow_metadata(self, job: Json, request: QuotaRequest, workload: JobWorkload) -> None:
        if workload.deleting or workload.awaits_adoption:
            return
        kube, grown = self._ctx.kube, len(self.all) > 1
        if patch := job_labels.workload_patch(kube, job, request, workload.obj, has_grown=grown):
            try:
                self._patch(workload, patch)
            except ApiError as error:
                if error.code != HTTPStatus.UNPROCESSABLE_ENTITY:
                    raise
                raise job_labels.CannotQueue(f"its Workload cannot follow it: {error}") from None

    def _relabel(self, name: str, uid: str | None = None) -> None:
        """Restores the labels that the watch needs, if one of the job's Workloads has lost them."""
        key = self._ctx.key
        live = self._ctx.kube.get(WORKLOAD, key.namespace, name)
        if live is None or uid not in (None, live["metadata"]["uid"]):
            return
        metadata = live["metadata"]
        if uid is None and not self.is_ours(live):
            raise job_labels.CannotQueue(f"the Workload {name} is another's: delete it")
        wanted = {"labels": self._own_labels, "annotations": {JOB_NAME_ANNOTATION: key.name}}
        if any(not marks.items() <= metadata.get(f, {}).items() for f, marks in wanted.items()):
            self._ctx.kube.patch(WORKLOAD, live, {"metadata": wanted})
            raise Outdated
