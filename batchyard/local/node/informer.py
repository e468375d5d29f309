"""Watches one kind in a thread, and tells the event loop of each change."""

import asyncio
import threading
import time
from collections.abc import Callable

from shared.api.resources import Json, Resource
from shared.errors import Problem
from shared.kube.client import Kube
from shared.kube.listwatch import Update, list_and_watch
from shared.kube.mirror import Change, Mirror
from shared.logs import log


async def start_informer(
    kube: Kube, resource: Resource, on_change: Callable[[Change], None], fields: str | None = None
) -> dict[str, Json]:
    """Waits for the first list. Returns the objects by uid, and keeps that dictionary current."""
    loop, mirror, synced = asyncio.get_running_loop(), Mirror(), asyncio.Event()

    def apply(update: Update) -> None:
        if (changes := mirror.apply(update)) is not None:
            for change in changes:
                on_change(change)
            synced.set()

    def watch() -> None:
        while True:
            try:
                for update in list_and_watch(kube, resource, fields=fields):
                    loop.call_soon_threadsafe(apply, update)
            except Problem as error:
                log.warning("cannot watch", kind=resource.name, error=str(error))
                time.sleep(1)

    threading.Thread(target=watch, daemon=True).start()
    await synced.wait()
    return mirror.objects
