"""Questions that can be asked of any Kubernetes object."""

from shared.api.resources import Json, Resource


def full_name(obj: Json) -> str:
    """`namespace/name`, or the bare name of a cluster-scoped object."""
    metadata = obj["metadata"]
    return "/".join(filter(None, (metadata.get("namespace"), metadata["name"])))


def title(resource: Resource, obj: Json) -> str:
    """How a message names an object, such as `RayJob team/train`."""
    return f"{resource.kind} {full_name(obj)}"


def is_being_deleted(obj: Json) -> bool:
    return "deletionTimestamp" in obj["metadata"]


def has_condition(obj: Json, type: str) -> bool:
    conditions = obj.get("status", {}).get("conditions") or ()
    return any(each["type"] == type and each["status"] == "True" for each in conditions)


def controller_of(obj: Json, resource: Resource) -> Json | None:
    """The owner reference of the object's controller, if that is of the given kind."""
    for owner in obj["metadata"].get("ownerReferences", ()):
        group = owner["apiVersion"].rpartition("/")[0]
        if owner.get("controller") and (group, owner["kind"]) == (resource.group, resource.kind):
            return dict(owner)
    return None


def owner_of(obj: Json, resource: Resource) -> Json:
    """The `name` and `uid` of that controller, or neither."""
    return pick(controller_of(obj, resource) or {}, "name", "uid")


def controller_reference(resource: Resource, name: str, uid: str) -> Json:
    return {
        "apiVersion": resource.api_version,
        "kind": resource.kind,
        "name": name,
        "uid": uid,
        "controller": True,
        "blockOwnerDeletion": True,
    }


def pick(fields: Json, *names: str) -> Json:
    return {name: fields[name] for name in names if name in fields}


def objects_in(parent: Json, field: str) -> list[Json]:
    """For a list in a pod template, which may hold anything until its pods are created."""
    value = parent.get(field)
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []
