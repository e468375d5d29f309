"""Keeps a copy in memory of the objects that a watch reports."""

from collections.abc import Sequence
from dataclasses import dataclass

from shared.api.resources import Json
from shared.kube.listwatch import Changes, ListEnded, ListPage, ListStarted, Update


@dataclass(frozen=True)
class Change:
    obj: Json
    gone: bool = False

    @property
    def uid(self) -> str:
        return str(self.obj["metadata"]["uid"])


class Mirror:
    """Because it remembers what exists, it can tell from a relist what was deleted meanwhile."""

    def __init__(self, known: Sequence[Json] = ()) -> None:
        """`known` are objects that were read already, oldest first."""
        self.objects = {obj["metadata"]["uid"]: obj for obj in known}
        self.version: str | None = known[0]["metadata"]["resourceVersion"] if known else None
        self._listed: dict[str, Json] = {}

    def apply(self, update: Update) -> list[Change] | None:
        """Returns None in the middle of a list."""
        match update:
            case ListStarted():
                self.version, self._listed = None, {}
                return None
            case ListPage(objects):
                self._listed |= {obj["metadata"]["uid"]: obj for obj in objects}
                return None
            case ListEnded():
                old, new, self._listed = self.objects, self._listed, {}
                changes = [Change(obj, gone=True) for uid, obj in old.items() if uid not in new]
                changes += map(Change, new.values())
            case Changes(events):
                changes = [Change(each["object"], each["type"] == "DELETED") for each in events]
        self.version = update.version
        for change in changes:
            if change.gone:
                self.objects.pop(change.uid, None)
            else:
                self.objects[change.uid] = change.obj
        return changes
