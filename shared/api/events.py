"""Kubernetes Events, which `kubectl describe` shows under an object."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

from shared.api.resources import Json, Resource
from shared.api.times import format_time

MESSAGE_LIMIT = 1024


@dataclass(frozen=True)
class Event:
    reason: str
    message: str
    warning: bool = False
    occasion: str = ""
    """Distinguishes Events that have the same text. Those with the same occasion are merged."""
    at: float | None = None
    """When it happened, if it is sent later."""

    def manifest(self, resource: Resource, subject: Json, now: float) -> Json:
        metadata = subject["metadata"]
        identity = "\n".join((metadata["uid"], self.reason, self.message, self.occasion))
        digest = hashlib.sha256(identity.encode()).hexdigest()[:16]
        return {
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {
                "name": f"{metadata['name'][:200].rstrip('.-')}.{digest}",
                "namespace": metadata.get("namespace") or "default",
            },
            "involvedObject": {
                "apiVersion": resource.api_version,
                "kind": resource.kind,
                "namespace": metadata.get("namespace"),
                "name": metadata["name"],
                "uid": metadata["uid"],
            },
            "type": "Warning" if self.warning else "Normal",
            "reason": self.reason,
            "message": shorten(self.message),
            "source": {"component": "batchyard"},
            "firstTimestamp": format_time(self.at or now),
            "lastTimestamp": format_time(self.at or now),
            "count": 1,
        }


def shorten(message: str) -> str:
    return message if len(message) <= MESSAGE_LIMIT else message[: MESSAGE_LIMIT - 3] + "..."


def keep_ends(message: str, limit: int = MESSAGE_LIMIT) -> str:
    """Shortens a message that ends in a log, of which the last lines say the most."""
    if len(message) <= limit:
        return message
    start = message.partition("\n")[0][: limit // 2] + "\n..."
    return start + message[len(start) - limit :]


def name_some(named: Sequence[str], total: int) -> str:
    return ", ".join(named) + (f" and {total - len(named)} more" if total > len(named) else "")
