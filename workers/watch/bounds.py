"""Keeps a watch to batchyard's namespaces, so that nothing from another reaches Redis."""

from collections.abc import Iterator

from shared.api.resources import Json
from shared.kube.client import Kube
from shared.kube.listwatch import Changes, ListPage, Update, list_and_watch
from shared.settings import settings
from workers.controller import Watch


def updates_in_scope(watch: Watch, kube: Kube, version: str | None) -> Iterator[Update]:
    """The API server selects one namespace or all. Several are picked from all, which keeps to
    one connection and one resume point for a kind."""
    scope = settings().scope
    names = () if watch.in_every_namespace else scope.namespaces
    only = next(iter(names)) if len(names) == 1 else None

    def is_covered(obj: Json) -> bool:
        return scope.covers(obj["metadata"].get("namespace"))

    for update in list_and_watch(
        kube, watch.resource, version, namespace=only, labels=watch.labels
    ):
        match update:
            case ListPage(objects) if names:
                yield ListPage(list(filter(is_covered, objects)))
            case Changes(events, reached) if names:
                yield Changes([event for event in events if is_covered(event["object"])], reached)
            case _:
                yield update
