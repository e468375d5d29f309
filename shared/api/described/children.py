"""Tells a child, such as a JobSet's Job, from a job whose author only says that it is one.

Anyone can write an owner reference. So the policies believe it only from someone who may write the
owner's status, which its operator may and a job's author may not.
"""

from collections.abc import Iterable, Sequence

from shared.api.described.description import Description
from shared.api.resources import Resource

QUEUED_ALONE_ANNOTATION = "batchyard.io/queued-alone"
"""On a labelled child whose parent is in no queue, so that its operator cannot resume it. It holds
the child's uid, which no template can know."""


def parents_among(kinds: Sequence[Description], *children: Description) -> list[Resource]:
    names = {child.resource.name for child in children}
    return [each.resource for each in kinds if names.intersection(each.creates)]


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
