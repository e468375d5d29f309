"""A key names what must be handled in order, such as one job."""

from typing import NamedTuple, Self
from urllib.parse import quote, unquote

from shared.api.registrations import PART_OF
from shared.api.resources import Json

AHEAD_OF_ALL = "0"
"""The `woken_at` of a wake-up that skips the backlog. A real time would make the sweep think that
the older wake-ups, which it has overtaken, were lost."""
BACKLOG_PRIORITY = 1


class Key(NamedTuple):
    """The uid tells objects apart. Namespace and name are for requests, logs and Events."""

    controller: str
    namespace: str = ""
    name: str = ""
    uid: str = ""
    kind: str = ""
    """The name of the object's resource, if its controller serves several."""

    def __str__(self) -> str:
        # An owner reference may hold any text, and the scripts split on spaces and slashes.
        return "/".join(quote(part, safe="") for part in self).rstrip("/")

    @classmethod
    def of(cls, controller: str, obj: Json, kind: str = "") -> Self:
        metadata = obj["metadata"]
        namespace = metadata.get("namespace", "")
        return cls(controller, namespace, metadata["name"], metadata["uid"], kind)

    @classmethod
    def parse(cls, text: str) -> Self:
        return cls(*map(unquote, text.split("/")))


class WakeUp(NamedTuple):
    """Asks any worker to reconcile a key. Losing one only delays that, and repeats are harmless."""

    key: Key
    woken_at: str


def queue_of(controller: str) -> str:
    """The Celery queue that carries a controller's wake-ups."""
    return f"batchyard.{PART_OF.get(controller, controller)}"


def backlog_of(controller: str) -> str:
    """The Redis list in which that queue's ordinary wake-ups wait."""
    return f"{queue_of(controller)}:{BACKLOG_PRIORITY}"
