"""Follows one kind for as long as the API server answers: list, watch, and list again on 410."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from shared.api.resources import Json, Resource
from shared.kube.client import Kube
from shared.kube.errors import Expired


@dataclass(frozen=True)
class ListStarted:
    """What follows, up to ListEnded, is everything that exists. Start over if one is under way."""


@dataclass(frozen=True)
class ListPage:
    objects: list[Json]


@dataclass(frozen=True)
class ListEnded:
    """An object that was on none of the pages has been deleted."""

    version: str


@dataclass(frozen=True)
class Changes:
    """ADDED, MODIFIED and DELETED events. A bookmark gives none, and only moves the version."""

    events: list[Json]
    version: str


Update = ListStarted | ListPage | ListEnded | Changes


def list_and_watch(
    kube: Kube,
    resource: Resource,
    version: str | None = None,
    *,
    namespace: str | None = None,
    labels: str | None = None,
    fields: str | None = None,
) -> Iterator[Update]:
    """Yields updates for ever, after `version` or else from a list. Any error but 410 is raised."""
    while True:
        started = time.monotonic()
        try:
            if version is None:
                yield ListStarted()
                listed = ""
                pages = kube.pages(resource, namespace, labels=labels, fields=fields)
                for objects, listed in pages:  # noqa: B007
                    yield ListPage(objects)
                version = listed
                yield ListEnded(version)
            for events in kube.watch(resource, version, namespace, labels=labels, fields=fields):
                version = str(events[-1]["object"]["metadata"]["resourceVersion"])
                yield Changes([event for event in events if event["type"] != "BOOKMARK"], version)
        except Expired:
            version = None
        # A server that ends every watch at once must not be asked in a tight loop.
        time.sleep(max(0.0, started + 1 - time.monotonic()))
