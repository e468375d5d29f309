"""Keeps a watch to batchyard's namespaces, so that it needs no right to read any other."""

import time
from collections.abc import Iterator
from contextlib import closing, suppress

import orjson

from shared.kube.client import Kube
from shared.kube.crds import require_our_crd
from shared.kube.errors import Expired
from shared.kube.listwatch import (
    Changes,
    ListEnded,
    ListPage,
    ListStarted,
    Update,
    list_and_watch,
)
from shared.merged import Merged
from shared.settings import settings
from workers.runtime.controller import Watch

_WAITING_BATCHES = 16

Versions = dict[str, str]
"""Each namespace's resourceVersion. Together, as JSON, they are the resume point."""


def updates_in_scope(watch: Watch, kube: Kube, version: str | None) -> Iterator[Update]:
    require_our_crd(kube, watch.resource)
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

    def updates_in(namespace: str) -> Iterator[tuple[str, Update]]:
        for update in list_and_watch(
            kube, watch.resource, versions[namespace], namespace=namespace, labels=watch.labels
        ):
            yield namespace, update
            if not isinstance(update, Changes):
                return

    with closing(Merged(map(updates_in, versions), _WAITING_BATCHES)) as arrivals:
        for namespace, update in arrivals:
            if not isinstance(update, Changes):
                return
            versions[namespace] = update.version
            yield Changes(update.events, orjson.dumps(versions).decode())
