"""For controllers whose key is one object: how it and the objects that it owns are cached."""

import orjson

from shared.api.objects import pick
from shared.api.resources import Json, Resource
from shared.store.keys import Key
from workers.runtime.controller import Outdated, ReconcileContext

_METADATA = ("name", "namespace", "uid", "resourceVersion", "generation", "labels", "finalizers")
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_TIMES = ("creationTimestamp", "deletionTimestamp")
_SIGNS_OF_A_SECRET = (b"RAY_AUTH_TOKEN", b"redisPassword", b"redis-password", b"REDIS_PASSWORD")


def trim_object(obj: Json, annotation_prefixes: tuple[str, ...] = ("",)) -> Json:
    """Keeps the metadata, spec and status, but only the annotations with these prefixes."""
    annotations = {
        name: text
        for name, text in obj["metadata"].get("annotations", {}).items()
        if name.startswith(annotation_prefixes) and name != _LAST_APPLIED
    }
    metadata = pick(obj["metadata"], *_METADATA, *_TIMES, "ownerReferences")
    return {"metadata": metadata | {"annotations": annotations}} | pick(obj, "spec", "status")


def trim_without_secrets(obj: Json) -> Json:
    """An object that may contain a token is kept out of Redis, and `untrimmed` reads it live."""
    trimmed = trim_object(obj)
    text = orjson.dumps(trimmed)
    if any(sign in text for sign in _SIGNS_OF_A_SECRET):
        return {"metadata": trimmed["metadata"] | {"annotations": {}}}
    return trimmed


def untrimmed(ctx: ReconcileContext, resource: Resource, cached: Json) -> Json:
    if "spec" in cached:
        return cached
    live = ctx.kube.get(resource, ctx.key.namespace, ctx.key.name)
    if not live or live["metadata"]["resourceVersion"] != cached["metadata"]["resourceVersion"]:
        raise Outdated
    return trim_object(live)


def key_of_object(controller: str, trimmed: Json) -> list[Key]:
    return [Key.of(controller, trimmed)]


def key_of_owner(controller: str, trimmed: Json) -> list[Key]:
    """For an object trimmed to have the `name` and `uid` of its `owner`, or an empty one."""
    owner, namespace = trimmed["owner"], trimmed["metadata"]["namespace"]
    return [Key(controller, namespace, owner["name"], owner["uid"])] if owner else []
