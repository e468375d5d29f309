"""`batchyard queues --watch`: the queues, and again whenever what is shown of them changes."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar

from batchyard.cli.queues.line import describe_line, show_line
from batchyard.cli.queues.overview import describe_queues, show_described
from batchyard.cli.queues.snapshot import RESOURCES, require_snapshot, snapshot_of
from batchyard.client.connection import Connection
from batchyard.client.following import follow
from batchyard.client.jobs import readable_resources
from batchyard.client.text import Styled, show
from shared.admission.snapshot import Snapshot
from shared.api.resources import Json, Resource
from shared.kube.mirror import Change
from shared.merged import Merged

T = TypeVar("T")

_PAUSE_SECONDS = 0.5


def watch_queues(connection: Connection, namespace: str | None, *, as_json: bool) -> None:
    for items in _as_they_change(
        connection, partial(describe_queues, namespace=namespace), as_json
    ):
        show_described(items, namespace, as_json=as_json)


def watch_line(connection: Connection, name: str, *, as_json: bool) -> None:
    describe = partial(describe_line, name=name, namespace=connection.namespace)
    for line in _as_they_change(connection, describe, as_json):
        show_line(line, as_json=as_json)


def _as_they_change(
    connection: Connection, describe: Callable[[Snapshot], T], as_json: bool
) -> Iterator[T]:
    shown = None
    for snapshot in _snapshots(connection):
        items = describe(snapshot)
        if items == shown:
            continue
        if not as_json:
            if shown is not None:
                show()
            show(Styled(time.strftime("%H:%M:%S"), "dim"))
        yield items
        shown = items


def _snapshots(connection: Connection) -> Iterator[Snapshot]:
    """From watches, so that a large backlog is not listed again for each change."""
    yield require_snapshot(connection.kube, with_nodes=False)
    resources = readable_resources(connection, RESOURCES, None)

    def changes_of(resource: Resource) -> Iterator[tuple[Resource, list[Change]]]:
        return ((resource, changes) for changes in follow(connection, resource, None))

    known: dict[Resource, dict[str, Json]] = {}
    arrivals = Merged(map(changes_of, resources))
    for resource, changes in arrivals:
        objects = known.setdefault(resource, {})
        for change in changes:
            objects[change.obj["metadata"]["uid"]] = change.obj
            if change.gone:
                del objects[change.obj["metadata"]["uid"]]
        if len(known) == len(resources) and not arrivals.has_more:
            listed = {each: list(objects.values()) for each, objects in known.items()}
            yield snapshot_of(connection.kube, listed, with_nodes=False)
            time.sleep(_PAUSE_SECONDS)
