"""Which queue a Ray object's labels put it in."""

from typing import NamedTuple

from shared.api.kueue.common import QUEUE_LABEL
from shared.api.volcano.queue import VOLCANO_QUEUE_LABEL


class Queue(NamedTuple):
    name: str = ""
    is_volcanos: bool = False


NO_QUEUE = Queue()


def queue_of(labels: dict[str, str], *, volcano_scheduler: bool) -> Queue:
    """Where Volcano's scheduler runs, its Queues are its own."""
    if QUEUE_LABEL in labels or volcano_scheduler:
        return Queue(labels.get(QUEUE_LABEL, ""))
    return Queue(labels.get(VOLCANO_QUEUE_LABEL, ""), is_volcanos=True)
