"""`batchyard queues NAME`: what waits in one ClusterQueue, in the scheduler's order."""

import time
from collections.abc import Sequence

from batchyard.cli.queues.waiting import age, in_line
from batchyard.client.text import Part, Table, note, show_json
from shared.admission.config import ClusterQueueInfo
from shared.admission.entries import Entry
from shared.admission.snapshot import Snapshot
from shared.api.events import name_some
from shared.api.resources import Json
from shared.api.times import format_time, parse_time
from shared.errors import Problem


def describe_line(snapshot: Snapshot, name: str, namespace: str) -> Json:
    """Those that have no place, such as while the queue is stopped, come last."""
    queue = _find_queue(snapshot, name, namespace)
    placed = in_line(snapshot, queue, time.time())
    aside = [
        entry
        for class_id in snapshot.classes_in(queue)
        if not snapshot.evaluation(class_id).is_in_line
        for entry in snapshot.members.get(class_id)
    ]
    items = [_item(snapshot, entry, place) for place, entry in enumerate(placed, 1)]
    items += [_item(snapshot, entry, None) for entry in sorted(aside, key=lambda e: e.rank)]
    return {"clusterQueue": queue.name, "items": items}


def show_line(line: Json, *, as_json: bool) -> None:
    if as_json:
        show_json(line)
    elif line["items"]:
        headings = ("PLACE", "JOB", "QUEUE", "PRIORITY", "WAITED", "STATUS")
        Table(*headings).show(list(map(_row, line["items"])))
    else:
        note(f"Nothing waits in ClusterQueue {line['clusterQueue']}")


def _find_queue(snapshot: Snapshot, name: str, namespace: str) -> ClusterQueueInfo:
    """A LocalQueue stands for the ClusterQueue that it leads to."""
    config = snapshot.config
    if queue := config.queues.get(name) or config.cluster_queue_of(f"{namespace}/{name}"):
        return queue
    known = sorted(config.queues)
    raise Problem(
        f"{name} is no ClusterQueue, and no LocalQueue in namespace {namespace} that leads to one"
        + (f": choose from {name_some(known[:10], len(known))}" if known else "")
    )


def _item(snapshot: Snapshot, entry: Entry, place: int | None) -> Json:
    assert entry.class_id
    namespace, _, workload = entry.name.partition("/")
    why = snapshot.evaluation(entry.class_id).why
    return {
        "place": place,
        "namespace": namespace,
        "workload": workload,
        "job": entry.title,
        "localQueue": entry.local_queue.partition("/")[2],
        "priority": entry.priority,
        "queuedAt": format_time(entry.queued_at),
        "reason": why.reason,
        "message": why.message,
    }


def _row(item: Json) -> Sequence[Part]:
    waited = age(parse_time(item["queuedAt"]))
    place, priority = str(item["place"] or "-"), str(item["priority"])
    return [place, item["job"], item["localQueue"], priority, waited, item["message"]]
