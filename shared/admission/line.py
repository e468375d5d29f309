"""The equivalence classes that wait in one ClusterQueue, by rank and by what they need.

It lets the scheduler find those that the free quota could admit, without trying the others.
"""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Callable, Iterator, Mapping
from operator import attrgetter, itemgetter
from typing import NamedTuple

from shared.admission.entries import Entry, Rank
from shared.admission.evaluation import Evaluation
from shared.admission.quota import FlavorResource, flavor_resource
from shared.admission.quota_request import QuotaRequest

Pairs = tuple[FlavorResource, ...]
"""One resource, in each flavor that could give it."""
Available = Callable[[Pairs], int]
"""The most that is available of any one of the pairs."""

_NO_NEEDS: Mapping[Pairs, int] = {(): 0}


class Place(NamedTuple):
    rank: Rank
    """That of the class's first member."""
    class_id: str
    needs: Mapping[Pairs, int]
    """With less than this, it does not fit. It is never empty."""

    def may_fit(self, available: Available) -> bool:
        return all(amount <= available(pairs) for pairs, amount in self.needs.items())


class Line:
    def __init__(self, nodes: object) -> None:
        """`nodes` stands for the state of the nodes that its evaluations rest on."""
        self.nodes = nodes
        self.changed: set[str] = set()
        """The classes that must be put again before the line is read."""
        self.running: set[str] = set()
        """Those whose pods were adopted. They have no place, as they are charged at once."""
        self.unexplained: set[str] = set()
        """Those whose record does not say why they now wait."""
        self._places: dict[str, Place] = {}
        self._by_rank: list[Place] = []
        self._by_need: dict[frozenset[Pairs], dict[Pairs, list[tuple[int, Place]]]] = {}
        """The classes that need the same pairs are sorted by their amount of each."""

    def __len__(self) -> int:
        return len(self._places)

    def add(self, class_id: str, first: Entry, evaluation: Evaluation) -> None:
        request = evaluation.request
        if request and request.shape.is_running:
            self.running.add(class_id)
        elif evaluation.is_in_line:
            # If its first member does not wait, the class's turn comes later than its place.
            waits = not (first.assumed or first.nomination or first.backing_off)
            place = Place(first.rank, class_id, _needs(request) if waits else _NO_NEEDS)
            self._places[class_id] = place
            insort(self._by_rank, place)
            lists = self._by_need.setdefault(frozenset(place.needs), {})
            for pairs, amount in place.needs.items():
                insort(lists.setdefault(pairs, []), (amount, place))

    def discard(self, class_id: str) -> None:
        self.running.discard(class_id)
        self.unexplained.discard(class_id)
        if (place := self._places.pop(class_id, None)) is None:
            return
        del self._by_rank[bisect_left(self._by_rank, place)]
        lists = self._by_need[frozenset(place.needs)]
        for pairs, amount in place.needs.items():
            del lists[pairs][bisect_left(lists[pairs], (amount, place))]
        if not any(lists.values()):
            del self._by_need[frozenset(place.needs)]

    def behind(self, rank: Rank) -> Iterator[Place]:
        start = bisect_right(self._by_rank, rank, key=attrgetter("rank"))
        return map(self._by_rank.__getitem__, range(start, len(self._by_rank)))

    def fitting_behind(self, rank: Rank, available: Available) -> Iterator[Place]:
        """Of those that need the same pairs, it reads only as many as the scarcest pair admits."""
        found: list[Place] = []
        for lists in self._by_need.values():
            ends = {
                pairs: bisect_right(each, available(pairs), key=itemgetter(0))
                for pairs, each in lists.items()
            }
            scarcest = min(ends, key=ends.__getitem__)
            found += (place for _, place in lists[scarcest][: ends[scarcest]] if place.rank > rank)
        return (place for place in sorted(found) if place.may_fit(available))


def _needs(request: QuotaRequest | None) -> Mapping[Pairs, int]:
    if request is None:
        return {(): 1}  # No pair can give that.
    needs: dict[Pairs, int] = {}
    counts = request.least_counts
    for group in request.groups:
        for resource, amount in group.per_pod.items():
            pairs = tuple(flavor_resource(flavor, resource) for flavor in group.flavors)
            needs[pairs] = max(needs.get(pairs, 0), amount * counts[group.pod_set])
    return needs or _NO_NEEDS
