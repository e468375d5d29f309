"""Reads the Commands by which `vcctl queue operate` closes and opens a Queue. It does no I/O."""

from collections.abc import Sequence

from shared.api.events import Event
from shared.api.resources import Json
from shared.api.volcano.queue import Queue

_CLOSES = {"CloseQueue": True, "OpenQueue": False}
# Job authors may create Commands in their own namespaces, and must not close everybody's Queue.
_NAMESPACE = "default"


def should_close(queue: Queue, commands: Sequence[Json]) -> bool | None:
    """Follows the last valid one of the Commands, which come oldest first. None without any."""
    valid = [each for each in commands if not _why_refused(queue, each)]
    return _CLOSES[valid[-1]["action"]] if valid else None


def event_for(queue: Queue, command: Json) -> Event:
    metadata = command["metadata"]
    title = f"the Command {metadata['namespace']}/{metadata['name']}"
    if why := _why_refused(queue, command):
        return Event("CommandRefused", f"{title} is ignored, because {why}", warning=True)
    return Event(command["action"], f"{title} was carried out", occasion=metadata["uid"])


def _why_refused(queue: Queue, command: Json) -> str:
    if command["metadata"]["namespace"] != _NAMESPACE:
        return f"only a Command in the namespace {_NAMESPACE} can act on a Queue"
    if command["target"]["uid"] != queue.metadata.uid:
        return "it is for an earlier Queue of this name"
    return "" if command.get("action") in _CLOSES else "its action is not CloseQueue or OpenQueue"
