"""Reads and writes one job's Workloads, within one turn of that job."""

from collections.abc import Callable, Set
from contextlib import suppress
from functools import cached_property

from shared.api.kueue.annotations import JOB_KIND_LABEL, JOB_NAME_ANNOTATION, PART_ANNOTATION
from shared.api.kueue.common import IN_USE_FINALIZER, JOB_UID_LABEL
from shared.api.kueue.resource_flavor import RESOURCE_FLAVOR, ResourceFlavor
from shared.api.kueue.workload import WORKLOAD
from shared.api.objects import controller_reference, is_being_deleted
from shared.api.resources import Json, Resource
from shared.errors import Problem
from shared.kube.errors import AlreadyExists, Conflict, NotFound
from shared.settings import settings
from workers.jobframework import decide, options, patches, placement
from workers.jobframework.decide import Step, Verb
from workers.jobframework.demand import Demand, Grant, Seat, Slot
from workers.jobframework.tickets import Ticket, workload_name
from workers.runtime.controller import Outdated, ReconcileContext, Watch

RECHECK_SECONDS = 2

Proof = Callable[[Set[Slot]], bool]
"""Checks live that no pod of these slots is left, and that no earlier decision can start one."""


def quota_is_served() -> bool:
    """If not, a job's queue means nothing to us, and its Workloads are left as they are."""
    return settings().scope.runs("quota")


class Gate:
    def __init__(
        self, ctx: ReconcileContext, watch: Watch, resource: Resource, job: Json | None
    ) -> None:
        """`job` is None once it is gone. Its Workloads still have to be let go."""
        self._ctx = ctx
        self._resource = resource
        self._job = job
        self._own_labels = {JOB_KIND_LABEL: resource.name, JOB_UID_LABEL: ctx.key.uid}
        present, departed = ctx.members(watch) if quota_is_served() else ([], [])
        # One that has left may only have lost a label. One that Kueue made has never had ours.
        unlabelled = [each for each in departed if not is_being_deleted(each)]
        unlabelled += [w for w in present if JOB_KIND_LABEL not in w["metadata"]["labels"]]
        for workload in unlabelled:
            self._bring_back(workload["metadata"]["name"], workload["metadata"]["uid"])
        self.tickets = sorted(map(Ticket.read, present), key=lambda ticket: ticket.part)
        self.recheck_at: float | None = None
        """Set by `sync` when no mail may announce what it waits for."""
        self.obstacle = ""
        """Set by `sync` when the job cannot be put in line. It belongs in the job's status."""

    def grant(self, demand: Demand) -> Grant:
        return decide.grant(self.tickets, demand)

    def place(self, pod: Json, seat: Seat) -> Json:
        """Adds the seat's node selectors and tolerations to a pod or a template.

        Call it after confirming the job, and before starting anything: the first call confirms the
        Workloads, so that no pod starts on an admission that has been given back.
        """
        workload = next(t.workload for t in self.tickets if t.name == seat.workload)
        return placement.place(pod, workload, seat.pod_set, self._confirmed_flavors)

    def sync(self, demand: Demand, pods_are_gone: Proof) -> None:
        """Call it only for a demand that follows from the job's recorded status."""
        try:
            for step in decide.steps(self.tickets, demand):
                if step.frees and not pods_are_gone(step.frees):
                    self.recheck_at = self._ctx.now + RECHECK_SECONDS
                else:
                    self._take(step, demand)
            if wanted := decide.slots_to_ask_for(self.tickets, demand):
                self._create(demand, wanted)
            self._follow_priority_class(demand)
        except options.CannotQueue as problem:
            self.obstacle = str(problem)
            self.recheck_at = self._ctx.now + 5 * RECHECK_SECONDS

    def release(self, held: Set[Slot], pods_are_gone: Proof) -> None:
        """For a job that is gone or going: gives its quota back once its pods are gone too."""
        self.tickets = [ticket for ticket in self.tickets if ticket.has_finalizer]
        self._job = None
        self.sync(Demand("", {}, held=held), pods_are_gone)

    @cached_property
    def _confirmed_flavors(self) -> dict[str, ResourceFlavor]:
        admitted = [ticket for ticket in self.tickets if ticket.is_admitted]
        for ticket in admitted:
            self._ctx.confirm(WORKLOAD, ticket.obj)
        names = {
            f for t in admitted for s in t.division for f in placement.flavors_of(t.workload, s)
        }
        return {name: self._read_flavor(name) for name in names}

    def _read_flavor(self, name: str) -> ResourceFlavor:
        if (flavor := self._ctx.kube.get(RESOURCE_FLAVOR, None, name)) is None:
            raise Problem(f"it was admitted to the ResourceFlavor {name}, which is gone: create it")
        return ResourceFlavor.read(flavor)

    def _take(self, step: Step, demand: Demand) -> None:
        if step.verb is Verb.DELETE:
            self._ctx.kube.delete(WORKLOAD, step.ticket.obj)
        else:
            self._patch(step.ticket, patches.patch_for(step, demand, self._ctx.now))

    def _patch(self, ticket: Ticket, patch: Json) -> None:
        version = {"resourceVersion": ticket.obj["metadata"]["resourceVersion"]}
        patch = patch | {"metadata": patch.get("metadata", {}) | version}
        with suppress(Conflict, NotFound):  # The newer version is on its way, as mail.
            self._ctx.kube.patch(WORKLOAD, ticket.obj, patch, "status" if "status" in patch else "")

    def _create(self, demand: Demand, wanted: Set[Slot]) -> None:
        assert self._job
        key, labels = self._ctx.key, self._job["metadata"].get("labels", {})
        part = self.tickets[-1].part + 1 if self.tickets else 0
        name = workload_name(self._resource, key.name, key.uid, part)
        asked = patches.asking_for(demand, wanted)
        priority_class = options.priority_class_ref(labels, demand.priority_class)
        workload = {
            "apiVersion": WORKLOAD.api_version,
            "kind": WORKLOAD.kind,
            "metadata": {
                "name": name,
                "namespace": key.namespace,
                "labels": asked["metadata"]["labels"] | self._own_labels,
                "annotations": asked["metadata"]["annotations"]
                | {JOB_NAME_ANNOTATION: key.name, PART_ANNOTATION: str(part)},
                "finalizers": [IN_USE_FINALIZER],
                "ownerReferences": [controller_reference(self._resource, key.name, key.uid)],
            },
            "spec": asked["spec"]
            | options.limits_from(labels)
            | options.read_priority(self._ctx.kube, priority_class),
        }
        try:
            self._ctx.kube.create(WORKLOAD, workload)
        except AlreadyExists:
            self._bring_back(name)

    def _follow_priority_class(self, demand: Demand) -> None:
        """A job that waits can be given another priority."""
        if self._job is None or demand.ending:
            return
        labels = self._job["metadata"].get("labels", {})
        wanted = options.priority_class_ref(labels, demand.priority_class)
        for ticket in self.tickets:
            if (
                wanted
                and not ticket.reserved
                and ticket.obj["spec"].get("priorityClassRef") != wanted
            ):
                self._patch(ticket, {"spec": options.read_priority(self._ctx.kube, wanted)})

    def _bring_back(self, name: str, uid: str | None = None) -> None:
        """Restores the labels that the watch needs, if one of the job's Workloads has lost them."""
        key = self._ctx.key
        live = self._ctx.kube.get(WORKLOAD, key.namespace, name)
        if live is None or uid not in (None, live["metadata"]["uid"]):
            return
        metadata = live["metadata"]
        if uid is None and all(o["uid"] != key.uid for o in metadata.get("ownerReferences", ())):
            raise options.CannotQueue(f"the Workload {name} is another's: delete it")
        wanted = {"labels": self._own_labels, "annotations": {JOB_NAME_ANNOTATION: key.name}}
        if any(not marks.items() <= metadata.get(f, {}).items() for f, marks in wanted.items()):
            self._ctx.kube.patch(WORKLOAD, live, {"metadata": wanted})
            raise Outdated
