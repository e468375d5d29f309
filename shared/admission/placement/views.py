"""What is worked out from the inventory, and kept so that an admission need not walk the nodes.

All of it is a cache. A change only notes its hosts, which are looked at again when next asked for.
"""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from functools import partial
from typing import TypeVar

from shared.admission.placement.amounts import NOTHING, Amounts
from shared.admission.placement.counts import Counts, FreeOn
from shared.admission.placement.demand import Levels, NodeFilter, PodKind
from shared.admission.placement.filters import suits
from shared.admission.placement.layout import Layout, path_of
from shared.admission.placement.nodes import NodeInfo

_MOST_CACHED = 64
"""Of each sort. What was used longest ago makes room."""

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")


class _Supply:
    """What one filter's pods could use, as a list for each resource in the order of the hosts.
    From it, pods of a new size are counted by a few operations on whole lists."""

    def __init__(self, layout: Layout, free_on: FreeOn) -> None:
        self.stale: set[str] = set()
        self._layout = layout
        self._free_on = free_on
        self._columns: dict[str, list[int]] = {}

    def column(self, resource: str) -> list[int]:
        hosts = [host for host in self.stale if host in self._layout.numbers]
        self.stale.clear()
        for host, free in zip(hosts, self._free_on(hosts), strict=True):
            for name, column in self._columns.items():
                column[self._layout.numbers[host]] = max(0, free.get(name, 0))

        def read() -> list[int]:
            return [max(0, free.get(resource, 0)) for free in self._free_on(self._layout.hosts)]

        return _cached(self._columns, resource, read)


class Views:
    def __init__(self, hosts: Mapping[str, NodeInfo], free: Mapping[str, Amounts]) -> None:
        self._hosts = hosts
        self._free = free
        self._layouts: dict[Levels, Layout] = {}
        self._suitable: dict[NodeFilter, set[str]] = {}
        self._supplies: dict[tuple[Levels, NodeFilter, bool], _Supply] = {}
        self._counts: dict[tuple[PodKind, bool], Counts] = {}

    def note_node(self, host: str, old: NodeInfo | None, new: NodeInfo | None) -> None:
        for wanted, suitable in self._suitable.items():
            (suitable.add if new and suits(new, wanted) else suitable.discard)(host)
        if any(path_of(old, levels) != path_of(new, levels) for levels in self._layouts):
            for cache in (self._layouts, self._supplies, self._counts):
                cache.clear()
        self.note_use([host], even_if_empty=True)

    def note_use(self, hosts: Collection[str], *, even_if_empty: bool = False) -> None:
        for caches in (self._supplies, self._counts):
            for (*_, empty), cache in caches.items():
                if even_if_empty or not empty:
                    cache.stale.update(hosts)

    def layout(self, levels: Levels) -> Layout:
        if levels not in self._layouts:
            self._layouts[levels] = Layout(levels, self._hosts.values())
        return self._layouts[levels]

    def suitable(self, wanted: NodeFilter) -> set[str]:
        def find() -> set[str]:
            return {host for host, node in self._hosts.items() if suits(node, wanted)}

        return _cached(self._suitable, wanted, find)

    def unusable(self, kind: PodKind, hosts: Iterable[str]) -> list[str]:
        """Those on which no such pod could start, however much room they had."""
        suitable, known = self.suitable(kind.filter), self.layout(kind.levels).numbers
        return [h for h in hosts if h not in suitable or h not in known or self._hosts[h].trouble]

    def counts(self, kind: PodKind, *, empty: bool = False) -> Counts:
        """With `empty`, as if every node were ready, and nothing ran. The caller must not edit."""
        free_on = partial(self.free_on, kind.filter, empty, {})

        def count() -> Counts:
            layout, key = self.layout(kind.levels), (kind.levels, kind.filter, empty)
            supply = _cached(self._supplies, key, lambda: _Supply(layout, free_on))
            return Counts(layout, kind, supply.column)

        return _cached(self._counts, (kind, empty), count).refresh(free_on)

    def free_on(
        self, wanted: NodeFilter, empty: bool, instead: Mapping[str, Amounts], hosts: Sequence[str]
    ) -> list[Amounts]:
        """`instead` has what a working copy has changed."""
        suitable, nodes, free = self.suitable(wanted), self._hosts, self._free
        if empty:
            return [
                instead.get(h, nodes[h].allocatable) if h in suitable else NOTHING for h in hosts
            ]
        return [
            (instead[host] if host in instead else free.get(host, NOTHING))
            if host in suitable and not nodes[host].trouble
            else NOTHING
            for host in hosts
        ]


def _cached(cache: dict[Key, Value], key: Key, make: Callable[[], Value]) -> Value:
    value = cache[key] = cache.pop(key) if key in cache else make()
    if len(cache) > _MOST_CACHED:
        del cache[next(iter(cache))]
    return value
