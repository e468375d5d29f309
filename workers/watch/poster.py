"""Turns a list-watch's updates into posts."""

from collections.abc import Iterable, Iterator

from shared.api.objects import full_name, is_being_deleted
from shared.api.resources import Json
from shared.kube.listwatch import Changes, ListEnded, ListPage, ListStarted, Update
from shared.logs import log
from shared.store.keys import WakeUp
from shared.store.streams import Change, StreamLease
from workers.controller import Watch

# A script blocks Redis while it runs.
_DELETIONS_PER_POST = 500


class Poster:
    def __init__(self, watch: Watch, lease: StreamLease) -> None:
        self._watch = watch
        self._lease = lease
        self._listed: set[str] = set()

    def post(self, update: Update) -> list[WakeUp]:
        match update:
            case ListStarted():
                self._listed = set()
                return self._lease.post_page([])
            case ListPage(objects):
                self._listed.update(map(full_name, objects))
                return self._lease.post_page(list(self._changes((o, False) for o in objects)))
            case ListEnded(version):
                wake_ups = self._post_unlisted_as_deleted()
                self._lease.end_list(version)
                self._listed = set()
                return wake_ups
            case Changes(events, version):
                changed = ((event["object"], event["type"] == "DELETED") for event in events)
                return self._lease.post(list(self._changes(changed)), version)

    def _post_unlisted_as_deleted(self) -> list[WakeUp]:
        unlisted = [
            Change(name, None, deleted=True)
            for name in self._lease.cached_names()
            if name not in self._listed
        ]
        wake_ups = []
        for start in range(0, len(unlisted), _DELETIONS_PER_POST):
            wake_ups += self._lease.post_page(unlisted[start : start + _DELETIONS_PER_POST])
        return wake_ups

    def _changes(self, changed: Iterable[tuple[Json, bool]]) -> Iterator[Change]:
        changed = list(changed)
        dying = [full_name(obj) for obj, _ in changed if is_being_deleted(obj)]
        earlier = self._lease.cached(dying) if self._watch.carry_over else {}
        for obj, deleted in changed:
            name = full_name(obj)
            try:
                earlier[name] = trimmed = self._trim(obj, earlier.get(name))
                yield Change(name, trimmed, self._watch.keys(trimmed), deleted)
            except Exception:  # One object that we cannot read must not stop its whole kind.
                log.exception("cannot read an object", stream=self._watch.stream, name=name)
                yield Change(name, None, deleted=True)

    def _trim(self, obj: Json, earlier: Json | None) -> Json:
        trimmed = self._watch.trim(obj)
        same_object = earlier and earlier["metadata"]["uid"] == obj["metadata"]["uid"]
        if self._watch.carry_over and earlier and same_object and is_being_deleted(obj):
            return self._watch.carry_over(earlier, trimmed)
        return trimmed
