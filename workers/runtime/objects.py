"""For controllers whose key is one object: how it is cached, and the objects that it owns."""

import orjson

from shared.api.events import shorten
from shared.api.objects import pick
from shared.api.resources import Json, Resource
from shared.errors import Problem
from shared.kube.errors import AlreadyExists, ApiError, Conflict, NotFound
from shared.store.keys import Key
from workers.runtime.controller import Outdated, ReconcileContext

_METADATA = ("name", "namespace", "uid", "resourceVersion", "generation", "labels", "finalizers")
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_TIMES = ("creationTimestamp", "deletionTimestamp")
_SIGNS_OF_A_SECRET = (b"RAY_AUTH_TOKEN", b"redisPassword", b"redis-password", b"REDIS_PASSWORD")


def trim_subject(obj: Json) -> Json:
    """One that may spell out a token is kept out of Redis. `whole_subject` reads it live."""
    metadata = pick(obj["metadata"], *_METADATA, *_TIMES, "ownerReferences")
    annotations = dict(obj["metadata"].get("annotations", {}))
    annotations.pop(_LAST_APPLIED, None)
    trimmed = {"metadata": metadata | {"annotations": annotations}} | pick(obj, "spec", "status")
    text = orjson.dumps(trimmed)
    return {"metadata": metadata} if any(sign in text for sign in _SIGNS_OF_A_SECRET) else trimmed


def whole_subject(ctx: ReconcileContext, resource: Resource, cached: Json) -> Json:
    if "spec" in cached:
        return cached
    live = ctx.kube.get(resource, ctx.key.namespace, ctx.key.name)
    if not live or live["metadata"]["resourceVersion"] != cached["metadata"]["resourceVersion"]:
        raise Outdated
    live["metadata"].get("annotations", {}).pop(_LAST_APPLIED, None)
    return live


def patch_subject(
    ctx: ReconcileContext, resource: Resource, subject: Json, changes: Json, subresource: str = ""
) -> Json:
    """Only if it is still as it was read. Returns it with its new resourceVersion."""
    metadata = changes.get("metadata", {}) | pick(subject["metadata"], "resourceVersion")
    try:
        patched = ctx.kube.patch(resource, subject, changes | {"metadata": metadata}, subresource)
    except (Conflict, NotFound):
        raise Outdated from None
    version = pick(patched["metadata"], "resourceVersion")
    return subject | {"metadata": subject["metadata"] | metadata | version}


class Refused(Problem):
    """An object could not be created. The message says which, and why."""


def create_owned(ctx: ReconcileContext, resource: Resource, manifest: Json) -> Json:
    """Returns the object, which an earlier turn may have created."""
    name = manifest["metadata"]["name"]
    try:
        return ctx.kube.create(resource, manifest)
    except AlreadyExists:
        if found := find_owned(ctx, resource, name):
            return found
        reason = "another owner's has that name"
    except ApiError as error:
        reason = str(error)
    raise Refused(shorten(f"cannot create {resource.kind} {name}: {reason}"))


def find_owned(ctx: ReconcileContext, resource: Resource, name: str) -> Json | None:
    """Reads it live, so that its absence is proven."""
    found = ctx.kube.get(resource, ctx.key.namespace, name)
    owners = found["metadata"].get("ownerReferences", []) if found else []
    return found if any(owner["uid"] == ctx.key.uid for owner in owners) else None


def delete_owned(
    ctx: ReconcileContext, resource: Resource, name: str, uid: str, propagation: str
) -> None:
    metadata = {"namespace": ctx.key.namespace, "name": name, "uid": uid}
    ctx.kube.delete(resource, {"metadata": metadata}, propagation=propagation)


def key_of_subject(controller: str, trimmed: Json) -> list[Key]:
    return [Key.of(controller, trimmed)]


def key_of_owner(controller: str, trimmed: Json) -> list[Key]:
    """For an object trimmed to have the `name` and `uid` of its `owner`, or an empty one."""
    owner, namespace = trimmed["owner"], trimmed["metadata"]["namespace"]
    return [Key(controller, namespace, owner["name"], owner["uid"])] if owner else []
