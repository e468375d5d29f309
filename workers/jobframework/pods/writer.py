"""Creates and deletes an owner's pods. The caller has confirmed the owner first."""

from collections.abc import Sequence
from dataclasses import dataclass

from shared.api.events import Event, shorten
from shared.api.objects import owner_of
from shared.api.resources import POD, Json, Resource
from shared.kube.errors import AlreadyExists, ApiError
from workers.jobframework.pods.memo import Created, PodExpectations, Refusal
from workers.runtime.controller import ReconcileContext


@dataclass(frozen=True)
class PodWriter:
    """Notes in `memo` what it created, deleted and was refused."""

    ctx: ReconcileContext
    resource: Resource
    owner: Json
    memo: PodExpectations
    watch_label: str
    """The label that the watch selects on. Its value is the owner's name."""
    template_label: str
    """The label that tells which template a pod was made from."""

    @property
    def summary(self) -> str:
        """What this turn has done so far."""
        created = sum(each.at == self.ctx.now for each in self.memo.created.values())
        deleted = sum(at == self.ctx.now for at in self.memo.deleted.values())
        counts = {"created": created, "deleted": deleted}
        return ", ".join(f"{verb} {n} pod{'s' * (n > 1)}" for verb, n in counts.items() if n)

    def create(self, manifests: Sequence[Json]) -> None:
        refused_templates: set[str] = set()
        warnings: set[str] = set()

        def create(manifest: Json) -> str | None:
            metadata = manifest["metadata"]
            name, template = metadata["name"], metadata["labels"][self.template_label]
            if template in refused_templates:  # The rest of its pods would be refused alike.
                return None
            try:
                pod = self.ctx.kube.create(POD, manifest, on_warning=warnings.add)
            except AlreadyExists:
                if (found := self.find(name)) is None:
                    return f"cannot create pod {name}: another owner's pod has that name"
                pod = found
            except ApiError as error:
                refused_templates.add(template)
                return shorten(f"cannot create pod {name}: {error}")
            self.memo.created[name] = Created(uid=pod["metadata"]["uid"], at=self.ctx.now)
            return None

        self.note_refusal(next(filter(None, self.ctx.in_parallel(create, manifests)), None))
        for text in sorted(warnings):
            self._warn("PodTemplateWarning", text)

    def delete(self, uids_by_name: dict[str, str]) -> None:
        def delete(name: str) -> None:
            uid = uids_by_name[name]
            metadata = {"namespace": self.ctx.key.namespace, "name": name, "uid": uid}
            self.ctx.kube.delete(POD, {"metadata": metadata})
            self.memo.deleted[uid] = self.ctx.now

        try:
            self.ctx.in_parallel(delete, uids_by_name)
        except ApiError as error:
            self._warn("FailedDelete", str(error))
            raise

    def find(self, name: str) -> Json | None:
        """Reads the owner's pod of that name live. If it has lost its label, it gets it back."""
        owner = self.owner["metadata"]
        pod = self.ctx.kube.get(POD, owner["namespace"], name)
        if pod is None or owner_of(pod, self.resource).get("uid") != owner["uid"]:
            return None
        if self.watch_label not in pod["metadata"].get("labels", {}):
            labels = {self.watch_label: owner["name"]}
            self.ctx.kube.patch(POD, pod, {"metadata": {"labels": labels}})
        return pod

    def note_refusal(self, message: str | None) -> None:
        earlier, self.memo.refusal = self.memo.refusal, None
        if message:
            self.memo.refusal = Refusal.following(earlier, message, self.ctx.now)
            if not earlier or earlier.message != message:
                self._warn("FailedCreate", message)

    def _warn(self, reason: str, message: str) -> None:
        self.ctx.send_event(self.resource, self.owner, Event(reason, message, warning=True))
