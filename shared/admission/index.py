"""Entries in groups, each kept in order, so that nobody has to go through all entries."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from operator import attrgetter
from typing import Any

from shared.admission.entries import Entry


class Index:
    def __init__(
        self,
        group_of: Callable[[Entry], str | None],
        order: Callable[[Entry], Any] = attrgetter("rank"),
    ) -> None:
        """An entry whose group is None is left out. No two entries may tie in `order`."""
        self._group_of = group_of
        self._order = order
        self._groups: dict[str, list[Entry]] = {}
        self._keys: dict[str, list[Any]] = {}
        """Each entry's `order`, so that a search need not work them out again."""

    def replace(self, old: Entry | None, new: Entry | None) -> None:
        if old and (group := self._group_of(old)) is not None:
            position = bisect_left(self._keys[group], self._order(old))
            del self._groups[group][position], self._keys[group][position]
            if not self._groups[group]:
                del self._groups[group], self._keys[group]
        if new and (group := self._group_of(new)) is not None:
            keys, key = self._keys.setdefault(group, []), self._order(new)
            keys.insert(position := bisect_left(keys, key), key)
            self._groups.setdefault(group, []).insert(position, new)

    def __contains__(self, group: str) -> bool:
        return group in self._groups

    def get(self, group: str, count: int | None = None) -> list[Entry]:
        """A copy of the group's first entries, or of all."""
        return self._groups.get(group, [])[:count]

    def each(self, group: str) -> Iterator[Entry]:
        """It copies nothing, so the group must not change meanwhile."""
        return iter(self._groups.get(group, ()))

    def groups(self) -> list[str]:
        return list(self._groups)

    def last(self, group: str) -> Entry | None:
        return self._groups[group][-1] if group in self._groups else None

    def all(self) -> list[Entry]:
        return [entry for _, entries in sorted(self._groups.items()) for entry in entries]
