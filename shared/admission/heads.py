"""The Workloads of one ClusterQueue, in the order in which one call of `schedule` tries them."""

import heapq
from collections.abc import Callable, Iterator
from typing import NamedTuple

from shared.admission.consumption import Consumptions
from shared.admission.entries import Entry, Rank
from shared.admission.evaluation import Evaluation
from shared.admission.line import Line, Place
from shared.admission.snapshot import Snapshot

_FRONT, _END = Rank(-(2**63), 0, "", ""), Rank(2**63, 0, "", "")


class Head(NamedTuple):
    """The first waiting Workload of an equivalence class."""

    used: float
    """Its LocalQueue's score where the queue admits by usage, and else 0."""
    rank: Rank
    entry: Entry
    evaluation: Evaluation
    rest: Iterator[Entry]


class Heads:
    """It takes a class from the line only when its turn has come."""

    def __init__(
        self,
        snapshot: Snapshot,
        line: Line,
        waits: Callable[[Entry], bool],
        consumptions: Consumptions | None,
    ) -> None:
        self.line = line
        self._snapshot = snapshot
        self._waits = waits
        self._consumptions = consumptions
        self._heap: list[Head] = []
        self._reached = _FRONT
        """Each class up to here in the line has been taken, or passed over."""
        if consumptions:  # The order then changes with each admission, and is not the line's.
            for place in line.behind(_FRONT):
                self._take(place)
            self._reached = _END

    def in_order(self, worth_trying: Callable[[Rank], Iterator[Place]]) -> Iterator[Head]:
        """Yields the first head, until there is none. The caller pops each that it is done with.

        `worth_trying` gives the places behind a rank, and may leave out those that would fail.
        """
        heap, places, upcoming = self._heap, worth_trying(self._reached), None
        while True:
            while not heap or heap[0].rank > self._reached:
                upcoming = upcoming or next(places, None)
                if upcoming is None or (heap and heap[0].rank < upcoming.rank):
                    break
                self._take(upcoming)
                upcoming = None
            if not heap:
                return
            self._reached = max(self._reached, heap[0].rank)
            yield heap[0]

    def pop(self) -> None:
        heapq.heappop(self._heap)

    def push_next(self, evaluation: Evaluation, waiting: Iterator[Entry]) -> None:
        if entry := next(waiting, None):
            head = Head(self._score(entry), entry.rank, entry, evaluation, waiting)
            heapq.heappush(self._heap, head)

    def clear(self) -> None:
        self._heap.clear()
        self._reached = _END

    def score_again(self) -> None:
        self._heap[:] = [head._replace(used=self._score(head.entry)) for head in self._heap]
        heapq.heapify(self._heap)

    def _take(self, place: Place) -> None:
        self._reached = place.rank
        waiting = filter(self._waits, self._snapshot.members.each(place.class_id))
        self.push_next(self._snapshot.evaluation(place.class_id), waiting)

    def _score(self, entry: Entry) -> float:
        return self._consumptions.score(entry.local_queue) if self._consumptions else 0
