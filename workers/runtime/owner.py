"""Writes to the object that a turn reconciles, and creates, finds and deletes what it owns."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from pydantic import BaseModel

from shared.api.events import Event, shorten
from shared.api.objects import owner_of, pick
from shared.api.resources import POD, Json, Resource
from shared.backoff import backoff_seconds
from shared.errors import Problem
from shared.kube.errors import AlreadyExists, ApiError, Conflict, NotFound
from workers.runtime.controller import Outdated, ReconcileContext

CACHE_LAG_SECONDS = 10
"""A create or delete that the cache has not shown by then is sent again."""


class CreateError(Problem):
    def __init__(self, message: str, reason: str = "FailedCreate") -> None:
        super().__init__(shorten(message))
        self.reason = reason


class NameTaken(CreateError):
    """An object of another owner has the name."""


class CreateBackoff(BaseModel):
    """The last failure to create something. It is kept in Redis from one turn to the next."""

    reason: str = ""
    message: str = ""
    failures: int = 0
    retry_at: float | None = None


class Owner:
    """Before it creates or deletes anything, a turn must call `write_status` or `confirm`."""

    def __init__(self, ctx: ReconcileContext, resource: Resource, obj: Json) -> None:
        self.ctx, self.resource, self.obj = ctx, resource, obj
        self.backoff = CreateBackoff.model_validate(ctx.memo)
        self.is_retrying = self.backoff.failures > 0
        """The last attempt to create something failed."""
        self._confirmed = False

    def confirm(self) -> None:
        """Raises Outdated unless this turn decided on the object's latest version."""
        if not self._confirmed:
            self.ctx.confirm(self.resource, self.obj)
            self._confirmed = True

    def write_status(self, status: Json) -> None:
        """The write is conditional on the resourceVersion, so it also confirms the object."""
        self.ctx.write_status(self.resource, self.obj, status)
        self._confirmed = True

    def patch(self, changes: Json, subresource: str = "") -> None:
        """Raises Outdated if the object has changed since it was read."""
        metadata = changes.get("metadata", {}) | pick(self.obj["metadata"], "resourceVersion")
        changes = changes | {"metadata": metadata}
        try:
            patched = self.ctx.kube.patch(self.resource, self.obj, changes, subresource)
        except (Conflict, NotFound):
            raise Outdated from None
        version = pick(patched["metadata"], "resourceVersion")
        self.obj = self.obj | {"metadata": self.obj["metadata"] | version}

    def send_events(self, *events: Event) -> None:
        for event in events:
            self.ctx.send_event(self.resource, self.obj, event)

    def warn(self, reason: str, message: str) -> None:
        self.send_events(Event(reason, message, warning=True))

    def should_create(self, anything_is_missing: bool) -> bool:
        """False during the backoff after a failure, which is forgotten once nothing is missing."""
        if not anything_is_missing:
            self.backoff = CreateBackoff()
        return anything_is_missing and self.ctx.now >= (self.backoff.retry_at or 0)

    @contextmanager
    def backing_off_on_error(self) -> Iterator[None]:
        """A CreateError ends the block, lengthens the backoff, and is sent as an Event if new."""
        earlier, self.backoff = self.backoff, CreateBackoff()
        try:
            yield
        except CreateError as error:
            if str(error) != earlier.message:
                self.warn(error.reason, str(error))
            failures = earlier.failures + 1
            retry_at = self.ctx.now + backoff_seconds(failures)
            self.backoff = CreateBackoff(
                reason=error.reason, message=str(error), failures=failures, retry_at=retry_at
            )

    def create(self, resource: Resource, manifest: Json, watch_labels: Json | None = None) -> Json:
        """Returns the object, which an earlier turn may have created. Raises CreateError."""
        try:
            return self.ctx.kube.create(resource, manifest)
        except ApiError as error:
            result = self._after_refusal(resource, manifest, error, watch_labels)
        if isinstance(result, CreateError):
            raise result
        return result

    def create_all(
        self,
        resource: Resource,
        manifests: Sequence[Json],
        watch_labels: Json,
        on_warning: Callable[[str], None],
    ) -> list[Json | CreateError]:
        """As `create`, but a manifest's CreateError takes the place of its object."""
        replies = self.ctx.kube.create_all(resource, manifests, on_warning=on_warning)
        pairs = zip(manifests, replies, strict=True)
        refusals = [(manifest, error) for manifest, error in pairs if isinstance(error, ApiError)]
        settled = iter(
            self.ctx.in_parallel(
                lambda each: self._after_refusal(resource, *each, watch_labels), refusals
            )
        )
        return [next(settled) if isinstance(reply, ApiError) else reply for reply in replies]

    def _after_refusal(
        self, resource: Resource, manifest: Json, error: ApiError, watch_labels: Json | None
    ) -> Json | CreateError:
        name, kind = manifest["metadata"]["name"], "pod" if resource == POD else resource.kind
        failed = f"cannot create {kind} {name}"
        if not isinstance(error, AlreadyExists):
            return CreateError(f"{failed}: {error}")
        taken = NameTaken(f"{failed}: another owner's {kind} has that name")
        return self.find(resource, name, watch_labels) or taken

    def find(self, resource: Resource, name: str, watch_labels: Json | None = None) -> Json | None:
        """Reads an owned object live, and restores the labels that its watch selects on."""
        found = self.ctx.kube.get(resource, self.ctx.key.namespace, name)
        if found is None or not self.owns(found):
            return None
        if watch_labels and not watch_labels.items() <= found["metadata"].get("labels", {}).items():
            self.ctx.kube.patch(resource, found, {"metadata": {"labels": watch_labels}})
        return found

    def owns(self, obj: Json) -> bool:
        return owner_of(obj, self.resource).get("uid") == self.ctx.key.uid

    def delete(
        self, resource: Resource, name: str, uid: str, propagation: str | None = None
    ) -> None:
        metadata = {"namespace": self.ctx.key.namespace, "name": name, "uid": uid}
        self.ctx.kube.delete(resource, {"metadata": metadata}, propagation=propagation)
