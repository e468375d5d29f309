"""Keeps a watch to batchyard's namespaces, so that it needs no right to read any other."""

import queue
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import orjson

from shared.kube.client import Kube
from shared.kube.errors import Expired
from shared.kube.listwatch import (
    Changes,
    ListEnded,
    ListPage,
    ListStarted,
    Update,
    list_and_watch,
)
from shared.settings import settings
from workers.runtime.controller import Watch

_WAITING_BATCHES = 16

Versions = dict[str, str]
"""Each namespace's resourceVersion. Together, as JSON, they are the resume point."""
_Arrivals = queue.Queue[tuple[str, Update | Exception]]


def updates_in_scope(watch: Watch, kube: Kube, version: str | None) -> Iterator[Update]:
    namespaces = sorted(settings().scope.namespaces)
    if not namespaces or watch.in_every_namespace or not watch.resource.namespaced:
        yield from list_and_watch(kube, watch.resource, version, labels=watch.labels)
        return
    versions: Versions = orjson.loads(version or "{}")
    while True:
        with suppress(Expired):
            if not versions:
                yield ListStarted()
                for name in namespaces:
                    for objects, listed in kube.pages(watch.resource, name, labels=watch.labels):
                        versions[name] = listed
                        yield ListPage(objects)
                yield ListEnded(orjson.dumps(versions).decode())
            yield from _merged_watches(watch, kube, versions)
        versions = {}
        time.sleep(1)


def _merged_watches(watch: Watch, kube: Kube, versions: Versions) -> Iterator[Changes]:
    """The API server watches one namespace or all, so each gets a connection and a thread.

    It ends when one of them has to be listed again, since a list has to cover them all.
    """
    arrived: _Arrivals = queue.Queue()
    ended = threading.Event()
    for name, version in versions.items():
        updates = list_and_watch(kube, watch.resource, version, namespace=name, labels=watch.labels)
        read = partial(_read, name, updates, arrived, ended)
        threading.Thread(target=read, name="read", daemon=True).start()
    try:
        while True:
            namespace, item = arrived.get()
            if isinstance(item, Exception):
                raise item
            if not isinstance(item, Changes):
                return
            versions[namespace] = item.version
            yield Changes(item.events, orjson.dumps(versions).decode())
    finally:
        ended.set()


def _read(
    namespace: str, updates: Iterator[Update], arrived: _Arrivals, ended: threading.Event
) -> None:
    try:
        for update in updates:
            arrived.put((namespace, update))
            while arrived.qsize() > _WAITING_BATCHES and not ended.is_set():
                time.sleep(0.01)
            if ended.is_set() or not isinstance(update, Changes):
                return
    except Exception as error:
        arrived.put((namespace, error))
