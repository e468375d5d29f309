"""Writes a list-watch's updates to the cache.

An object that cannot be read is reported, and stays in the cache as it was last read. It stops no
other, and it never counts as deleted, which could free its quota or remove its pods.
"""

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress

import orjson

from shared.api.events import Event
from shared.api.nesting import cut_off
from shared.api.objects import full_name, is_being_deleted
from shared.api.resources import EVENT, LISTED, Json
from shared.errors import Problem
from shared.kube.client import Kube
from shared.kube.listwatch import Changes, ListEnded, ListPage, ListStarted, Update
from shared.logs import log
from shared.store.keys import WakeUp
from shared.store.streams import ABSENT, CacheUpdate, StreamLease
from workers.runtime.controller import Watch
from workers.runtime.topologies import TopologyWatch

# A script blocks Redis while it runs.
_DELETIONS_PER_POST = 500


class CacheWriter:
    def __init__(self, watch: Watch, lease: StreamLease, kube: Kube) -> None:
        self._watch = watch
        self._lease = lease
        self._kube = kube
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
                # The mark goes before the objects go, and comes only after they have all come.
                wake_ups = self._post_mark(deleted=True) if version == ABSENT else []
                wake_ups += self._post_unlisted_as_deleted()
                wake_ups += self._post_mark(deleted=False) if version != ABSENT else []
                self._lease.end_list(version)
                self._listed = set()
                return wake_ups
            case Changes(events, version):
                changed = ((event["object"], event["type"] == "DELETED") for event in events)
                return self._lease.post(list(self._changes(changed)), version)

    def post_as_absent(self) -> list[WakeUp]:
        """Leaves no objects, and lets the keys that wait for the stream go on."""
        return self.post(ListStarted()) + self.post(ListEnded(ABSENT))

    def _post_mark(self, *, deleted: bool) -> list[WakeUp]:
        if not (isinstance(self._watch, TopologyWatch) and (key := self._watch.listed_for)):
            return []
        mark = {"metadata": {"name": LISTED, "uid": LISTED}}
        return self._lease.post_page([CacheUpdate(LISTED, mark, [key], deleted)])

    def _post_unlisted_as_deleted(self) -> list[WakeUp]:
        unlisted = [
            CacheUpdate(name, None, deleted=True)
            for name in self._lease.cached_names()
            if name not in self._listed and name != LISTED
        ]
        wake_ups = []
        for start in range(0, len(unlisted), _DELETIONS_PER_POST):
            wake_ups += self._lease.post_page(unlisted[start : start + _DELETIONS_PER_POST])
        return wake_ups

    def _changes(self, changed: Iterable[tuple[Json, bool]]) -> Iterator[CacheUpdate]:
        changed = list(changed)
        terminating = [full_name(obj) for obj, _ in changed if is_being_deleted(obj)]
        earlier = self._lease.cached(terminating) if self._watch.carry_over else {}
        changes: dict[str, CacheUpdate] = {}
        for obj, deleted in changed:
            name = full_name(obj)
            try:
                trimmed = self._trim(obj, earlier.get(name))
                changes[name] = CacheUpdate(name, trimmed, self._watch.keys(trimmed), deleted)
                earlier[name] = trimmed
            except Exception as error:
                if deleted:
                    changes[name] = CacheUpdate(name, None, deleted=True)
                else:
                    self._report(obj, error)
                    changes[name] = self._as_last_read(obj, changes.get(name))
            yield changes[name]

    def _as_last_read(self, obj: Json, unposted: CacheUpdate | None) -> CacheUpdate:
        """Posts the last readable state again, so that its keys are woken after a loss of data."""
        name = full_name(obj)
        last = unposted.obj if unposted else self._lease.cached([name]).get(name)
        if last and last["metadata"]["uid"] == obj["metadata"]["uid"]:
            return CacheUpdate(name, last, self._watch.keys(last))
        # Whatever is cached under this name is an earlier object, which has been deleted.
        return CacheUpdate(name, None, deleted=True)

    def _report(self, obj: Json, error: Exception) -> None:
        # Any other error's text might quote a secret.
        why = str(error) if isinstance(error, Problem) else f"it causes a {type(error).__name__}"
        log.warning(
            "cannot read an object", stream=self._watch.stream, name=full_name(obj), why=why
        )
        message = f"batchyard ignores changes to this object until it is corrected: {why}"
        event = Event("Unreadable", message, warning=True)
        with suppress(Problem):
            self._kube.create(EVENT, event.manifest(self._watch.resource, obj, time.time()))

    def _trim(self, obj: Json, earlier: Json | None) -> Json:
        try:
            orjson.dumps(trimmed := self._watch.trim(obj))
        except orjson.JSONEncodeError:
            orjson.dumps(trimmed := self._watch.trim(cut_off(obj)))
        same_object = earlier and earlier["metadata"]["uid"] == obj["metadata"]["uid"]
        if self._watch.carry_over and earlier and same_object and is_being_deleted(obj):
            return self._watch.carry_over(earlier, trimmed)
        return trimmed
