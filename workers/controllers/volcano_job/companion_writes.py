"""Creates and removes a job's companions. The caller has confirmed the job first."""

from collections.abc import Sequence

from shared.api.events import shorten
from shared.api.objects import controller_reference, is_being_deleted, owner_of
from shared.api.resources import CLAIM, Json
from shared.api.volcano.job import JOB
from shared.kube.errors import ApiError
from workers.controllers.volcano_job.companions import POD_GROUP, Companion
from workers.runtime.controller import ReconcileContext

_REASONS = {CLAIM: "PVCError", POD_GROUP: "PodGroupError"}


def set_up(ctx: ReconcileContext, companions: Sequence[Companion]) -> tuple[str, str] | None:
    """Returns the reason and message of the first that cannot be had."""

    def attempt(companion: Companion) -> tuple[str, str] | None:
        try:
            obstacle = _ensure(ctx, companion)
        except ApiError as error:
            obstacle = f"was refused: {error}"
        if obstacle is None:
            return None
        message = f"the {companion.resource.kind} {companion.name} {obstacle}"
        return _REASONS.get(companion.resource, "PluginError"), shorten(message)

    return next(filter(None, ctx.in_parallel(attempt, companions)), None)


def tear_down(ctx: ReconcileContext, companions: Sequence[Companion]) -> None:
    """Claims hold the job's data, and last until the job is deleted."""

    def remove(companion: Companion) -> None:
        found = ctx.kube.get(companion.resource, ctx.key.namespace, companion.name)
        if found and _is_ours(ctx, found):
            ctx.kube.delete(companion.resource, found)

    ctx.in_parallel(remove, (each for each in companions if each.resource != CLAIM))


def _ensure(ctx: ReconcileContext, companion: Companion) -> str | None:
    resource = companion.resource
    found = ctx.kube.get(resource, ctx.key.namespace, companion.name)
    if found is None:
        if companion.borrowed:
            return "does not exist: create it"
        ctx.kube.create(resource, _manifest(ctx, companion))
    elif is_being_deleted(found):
        return "is being deleted"
    elif resource != CLAIM and not _is_ours(ctx, found):
        return "exists, and is not this job's"
    elif _merged(found, companion.kept_current) != found:
        ctx.kube.patch(resource, found, companion.kept_current)
    return None


def _manifest(ctx: ReconcileContext, companion: Companion) -> Json:
    key, resource = ctx.key, companion.resource
    metadata = {
        "name": companion.name,
        "namespace": key.namespace,
        "ownerReferences": [controller_reference(JOB, key.name, key.uid)],
    }
    body = _merged(companion.fixed | companion.kept_current, companion.at_birth())
    return {"apiVersion": resource.api_version, "kind": resource.kind, "metadata": metadata} | body


def _merged(obj: Json, changes: Json) -> Json:
    return obj | {section: obj.get(section, {}) | fields for section, fields in changes.items()}


def _is_ours(ctx: ReconcileContext, obj: Json) -> bool:
    return owner_of(obj, JOB).get("uid") == ctx.key.uid
