"""Observes, creates and deletes pods, for the kinds that make their own."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Generic, TypeVar

from pydantic import BaseModel

from shared.api.objects import owner_of
from shared.api.pods.metadata import without_those_queued_alone
from shared.api.resources import POD, Json, Resource
from shared.kube.errors import ApiError
from shared.store.leases import Members
from workers.jobframework.leaves import Selector
from workers.jobframework.pod_ids import PodId
from workers.jobframework.pod_status import ENDED, CachedPod, unfinished_ids
from workers.jobframework.reconciler import JobContext
from workers.jobframework.request import AdmittedPods
from workers.runtime.controller import ReconcileContext, Watch
from workers.runtime.owner import CACHE_LAG_SECONDS, CreateError, NameTaken, Owner

Pod = TypeVar("Pod", bound=CachedPod)


class PodExpectations(BaseModel):
    """The writes that the cache does not show yet. Losing them only costs a few requests."""

    created: dict[str, tuple[str, float]] = {}
    """The uid and the time, by pod name."""
    deleted: dict[str, float] = {}
    """The time, by pod uid."""

    def observe(self, present: Sequence[CachedPod], gone: Sequence[CachedPod], now: float) -> None:
        known = {pod.uid for pod in (*present, *gone)}
        live = {pod.uid for pod in present if not pod.deleting}
        since = now - CACHE_LAG_SECONDS
        self.created = {
            name: (uid, at)
            for name, (uid, at) in self.created.items()
            if uid not in known and at > since
        }
        self.deleted = {uid: at for uid, at in self.deleted.items() if uid in live and at > since}

    def summary(self, now: float) -> str:
        """What the turn that began at this time has done."""
        created = sum(at == now for _, at in self.created.values())
        counts = {"created": created, "deleted": sum(at == now for at in self.deleted.values())}
        return ", ".join(f"{verb} {n} pod{'s' * (n > 1)}" for verb, n in counts.items() if n)

    @property
    def expire_at(self) -> float | None:
        times = [*(at for _, at in self.created.values()), *self.deleted.values()]
        return min(times) + CACHE_LAG_SECONDS if times else None


@dataclass(frozen=True)
class PodControl(Generic[Pod]):
    owner: Resource
    watch: Watch
    """It selects on one label, whose value is the owner's name."""
    model: type[Pod]

    def read(self, ctx: ReconcileContext) -> tuple[list[Pod], list[Pod]]:
        """The pods in the cache, and the last states of those that have left it."""
        return self._parse(ctx.members(self.watch))

    def read_changed(
        self, ctx: ReconcileContext, also: Iterable[str]
    ) -> tuple[list[Pod], list[Pod]]:
        """As `read`, but only the pods that have sent mail, and those that are named."""
        names = [f"{ctx.key.namespace}/{name}" for name in also]
        return self._parse(ctx.changed_members(self.watch, names))

    def with_mail(self, ctx: ReconcileContext) -> set[str]:
        """The names of the pods in this turn's mail."""
        mail = (change for change in ctx.mail if change.stream == self.watch.stream)
        return {change.name.rpartition("/")[2] for change in mail}

    def observe(
        self,
        job: Owner,
        present: Sequence[Pod],
        left: Sequence[Pod],
        expected: PodExpectations,
        recorded: Set[str],
    ) -> tuple[list[Pod], list[Pod]]:
        """The pods that exist, and the last states of those that have been deleted.

        A removed label looks like a deletion. So a pod is read live if it left the cache without a
        deletion timestamp, or if its name is `recorded` in the status and the cache lacks it.
        """
        ctx, labels = job.ctx, self._labels(job.ctx)
        expected.observe(present, left, ctx.now)
        in_doubt = {pod.name for pod in left if not pod.deleting}
        in_doubt |= recorded - {pod.name for pod in left}
        in_doubt -= {pod.name for pod in present}
        live = ctx.in_parallel(lambda name: job.find(POD, name, labels), in_doubt)
        found = [self.model.from_trimmed(self.watch.trim(pod)) for pod in live if pod]
        found_uids = {pod.uid for pod in found}
        return [*present, *found], [pod for pod in left if pod.uid not in found_uids]

    def create(
        self,
        job: JobContext,
        expected: PodExpectations,
        manifests: Mapping[PodId, Json],
        admitted: AdmittedPods | None,
    ) -> None:
        """Creates all that it can, and then raises the first CreateError."""
        standing = self._standing(job.ctx) if manifests and job.workloads.choose_nodes else {}
        pods = job.workloads.place_pods(manifests, admitted or AdmittedPods(), standing)
        warnings: set[str] = set()
        errors: dict[PodId, CreateError] = {}

        def create(ids: Sequence[PodId]) -> None:
            batch, labels = [pods[each] for each in ids], self._labels(job.ctx)
            for pod_id, pod in zip(
                ids, job.create_all(POD, batch, labels, warnings.add), strict=True
            ):
                if isinstance(pod, CreateError):
                    errors[pod_id] = pod
                else:
                    expected.created[pod["metadata"]["name"]] = pod["metadata"]["uid"], job.ctx.now

        # If a group's first pod is refused again, its others would be too, for the same reason.
        firsts = sorted({i[0]: i for i in reversed(pods)}.values()) if job.is_retrying else []
        create(firsts)
        refused = {i[0] for i, error in errors.items() if not isinstance(error, NameTaken)}
        create([i for i in pods if i not in firsts and i[0] not in refused])
        for text in sorted(warnings):
            job.warn("PodTemplateWarning", text)
        if errors:
            raise next(errors[i] for i in pods if i in errors)

    def delete(self, job: Owner, expected: PodExpectations, pods: Sequence[Pod]) -> None:
        try:
            job.ctx.in_parallel(lambda pod: job.delete(POD, pod.name, pod.uid), pods)
        except ApiError as error:
            job.warn("FailedDelete", str(error))
            raise
        expected.deleted |= {pod.uid: job.ctx.now for pod in pods}

    def list_live(self, ctx: ReconcileContext) -> list[Json]:
        """Orphaned pods count too, because they still run."""
        key = ctx.key
        listed = ctx.kube.list(POD, key.namespace, labels=f"{self.watch.labels}={key.name}")
        own = [pod for pod in listed if owner_of(pod, self.owner).get("uid", key.uid) == key.uid]
        return without_those_queued_alone(own)

    def are_gone(self, ctx: ReconcileContext, ids: Set[PodId]) -> bool:
        def are_among(trimmed: Iterable[Json]) -> bool:
            return not ids.isdisjoint(unfinished_ids(map(self.model.from_trimmed, trimmed)))

        if are_among(ctx.members(self.watch).present):  # The cache is enough to say no.
            return False
        return not are_among(map(self.watch.trim, self.list_live(ctx)))

    def _parse(self, members: Members) -> tuple[list[Pod], list[Pod]]:
        present, left = (list(map(self.model.from_trimmed, each)) for each in members)
        return present, left

    def _standing(self, ctx: ReconcileContext) -> dict[PodId, Selector]:
        pods, _ = self.read(ctx)
        return {p.pod_id: p.node_selector for p in pods if not (p.deleting or p.phase in ENDED)}

    def _labels(self, ctx: ReconcileContext) -> Json:
        return {str(self.watch.labels): ctx.key.name}
