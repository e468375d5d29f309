"""Which queue a Ray object's labels put it in."""

from typing import NamedTuple

from shared.api.kueue.common import QUEUE_LABEL
from shared.api.scope import Scope
from shared.api.volcano.queue import VOLCANO_QUEUE_LABEL


class Queue(NamedTuple):
    name: str = ""
    is_volcanos: bool = False

    @property
    def labels(self) -> dict[str, str]:
        label = VOLCANO_QUEUE_LABEL if self.is_volcanos else QUEUE_LABEL
        return {label: self.name} if self.name else {}


NO_QUEUE = Queue()


def queue_of(labels: dict[str, str], scope: Scope) -> Queue:
    """A queue that batchyard does not serve is another's, or nobody's."""
    if not scope.runs("quota"):
        return NO_QUEUE
    if labels.get(QUEUE_LABEL) or not scope.runs("volcano-queues"):
        return Queue(labels.get(QUEUE_LABEL, ""))
    return Queue(labels.get(VOLCANO_QUEUE_LABEL, ""), is_volcanos=True)
