"""Tells a child, such as a JobSet's Job, from a job whose author only says that it is one.

Anyone can write an owner reference. So the policies believe it only from someone who may write the
owner's status, which its operator may and a job's author may not.
"""

from collections.abc import Iterable, Sequence

from shared.api.described.description import Description
from shared.api.objects import controller_of
from shared.api.resources import Json, Resource

QUEUED_ALONE_ANNOTATION = "batchyard.io/queued-alone"
"""On a labelled child whose parent is in no queue, so that its operator cannot resume it. It holds
the child's uid, which no template can know."""
STARTED_FOR_LABEL = "batchyard.io/started-for"
"""On the pods of a job that we started, if they have only its name: its uid."""


def parents_among(kinds: Sequence[Description], *children: Description) -> list[Resource]:
    names = {child.resource.name for child in children}
    return [each.resource for each in kinds if names.intersection(each.creates)]


def parent_of(
    kinds: Sequence[Description], kind: Description, obj: Json
) -> tuple[Description, Json] | None:
    """The kind and the owner reference of the job that this one says it was made for."""
    parents = parents_among(kinds, kind)
    named = (
        (each, controller_of(obj, each.resource)) for each in kinds if each.resource in parents
    )
    return next(((each, reference) for each, reference in named if reference), None)


def is_marked_alone(obj: Json) -> bool:
    metadata = obj["metadata"]
    return bool(metadata.get("annotations", {}).get(QUEUED_ALONE_ANNOTATION) == metadata["uid"])


def is_pod_of(pod: Json, name: str, uid: str, current: Json | None) -> bool:
    """For a pod that has a job's name in a label. `current` is the job that has that name now."""
    metadata = pod["metadata"]
    for owner in metadata.get("ownerReferences", ()):
        if owner.get("controller") and owner["name"] == name and owner["kind"] != "Job":
            return bool(owner["uid"] == uid)
    if started_for := metadata.get("labels", {}).get(STARTED_FOR_LABEL):
        return bool(started_for == uid)
    if current is None:
        return True
    is_newer = metadata["creationTimestamp"] >= current["metadata"]["creationTimestamp"]
    return bool(is_newer == (current["metadata"]["uid"] == uid))


def controlled_by(parents: Iterable[Resource], obj: str = "object") -> str:
    """CEL: the object's controller is of one of these kinds."""
    return _has_controller(obj, map(_is_of_kind, parents))


def written_by_operator(parents: Iterable[Resource], obj: str = "object") -> str:
    """CEL: the object's controller is of one of these kinds, and the request is its operator's."""
    return _has_controller(obj, (f"{_is_of_kind(p)} && {_may_write_status(p)}" for p in parents))


def is_queued_alone(obj: str) -> str:
    annotation = f"{obj}.metadata.?annotations[?'{QUEUED_ALONE_ANNOTATION}']"
    return f"({obj} != null && {annotation}.orValue('-') == {obj}.metadata.?uid.orValue(''))"


def _has_controller(obj: str, alternatives: Iterable[str]) -> str:
    owners = f"{obj}.metadata.?ownerReferences.orValue([])"
    any_of = " || ".join(alternatives) or "false"
    return f"{owners}.exists(o, o.?controller.orValue(false) && ({any_of}))"


def _is_of_kind(parent: Resource) -> str:
    return f"o.kind == '{parent.kind}' && o.apiVersion.startsWith('{parent.group}/')"


def _may_write_status(parent: Resource) -> str:
    status = f"authorizer.group('{parent.group}').resource('{parent.plural}').subresource('status')"
    return f"{status}.namespace(request.namespace).check('update').allowed()"
