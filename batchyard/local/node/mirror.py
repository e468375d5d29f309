"""Follows one kind in a thread, and tells the event loop of each change."""

import asyncio
import threading
import time
from collections.abc import Callable

from shared.api.resources import Json, Resource
from shared.errors import Problem
from shared.kube.client import Kube
from shared.kube.listwatch import Changes, ListEnded, ListPage, ListStarted, Update, list_and_watch
from shared.logs import log


class Mirror:
    """`objects` holds the kind by uid. `on_change` gets a uid, and its object or None."""

    def __init__(self, on_change: Callable[[str, Json | None], None]) -> None:
        self.objects: dict[str, Json] = {}
        self._on_change = on_change
        self._listed: dict[str, Json] = {}
        self._complete = asyncio.Event()

    async def start(self, kube: Kube, resource: Resource, fields: str | None = None) -> None:
        """Returns once every object that exists has been seen."""
        loop = asyncio.get_running_loop()

        def follow() -> None:
            while True:
                try:
                    for update in list_and_watch(kube, resource, fields=fields):
                        loop.call_soon_threadsafe(self._apply, update)
                except Problem as error:
                    log.warning("cannot watch", kind=resource.name, error=str(error))
                    time.sleep(1)

        threading.Thread(target=follow, daemon=True).start()
        await self._complete.wait()

    def _apply(self, update: Update) -> None:
        match update:
            case ListStarted():
                self._listed = {}
            case ListPage(objects):
                self._listed |= {obj["metadata"]["uid"]: obj for obj in objects}
            case ListEnded():
                for uid in self.objects.keys() | self._listed.keys():
                    self._set(uid, self._listed.get(uid))
                self._listed = {}
                self._complete.set()
            case Changes(events):
                for event in events:
                    obj = event["object"]
                    self._set(obj["metadata"]["uid"], None if event["type"] == "DELETED" else obj)

    def _set(self, uid: str, obj: Json | None) -> None:
        if obj is None:
            self.objects.pop(uid, None)
        else:
            self.objects[uid] = obj
        self._on_change(uid, obj)
