"""Stored rows and sorted sets as one turn sees them: read when needed, and changed in memory."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from typing import Generic, Protocol, TypeVar

from pydantic import BaseModel

Row = TypeVar("Row", bound=BaseModel)


class Source(Protocol):
    """What the last commit left."""

    def rows(self, table: str, names: Sequence[str]) -> list[str | None]: ...

    def all_rows(self, table: str) -> dict[str, str]: ...

    def first(self, indexes: Sequence[str], count: int) -> list[list[str]]: ...


class Table(Generic[Row]):
    def __init__(self, source: Source, name: str, model: type[Row]) -> None:
        self._source = source
        self._name = name
        self._model = model
        self._stored: dict[str, Row | None] = {}
        self._changed: dict[str, Row | None] = {}
        self._all_loaded = False

    def load(self, names: Iterable[str]) -> None:
        """One request, where `get` would make one for each."""
        wanted = [] if self._all_loaded else [name for name in names if name not in self._stored]
        if wanted:
            for name, text in zip(wanted, self._source.rows(self._name, wanted), strict=True):
                self._stored[name] = self._model.model_validate_json(text) if text else None

    def is_loaded(self, name: str) -> bool:
        return self._all_loaded or name in self._stored

    def get(self, name: str) -> Row | None:
        if name in self._changed:
            return self._changed[name]
        self.load([name])
        return self._stored.get(name)

    def get_many(self, names: Sequence[str]) -> list[Row]:
        self.load(names)
        return [row for name in names if (row := self.get(name))]

    def all(self) -> dict[str, Row]:
        if not self._all_loaded:
            for name, text in self._source.all_rows(self._name).items():
                self._stored[name] = self._model.model_validate_json(text)
            self._all_loaded = True
        return {name: row for name, row in (self._stored | self._changed).items() if row}

    def put(self, name: str, row: Row | None) -> None:
        self._changed[name] = row

    def changes(self) -> Iterator[tuple[str, str, str | None]]:
        for name, row in self._changed.items():
            if name not in self._stored or row != self._stored[name]:
                yield self._name, name, row.model_dump_json(exclude_defaults=True) if row else None


class Indexes:
    """Sets of strings, each in alphabetical order."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._starts: dict[str, list[str]] = {}
        self._all_loaded: set[str] = set()
        self._added: dict[str, set[str]] = {}
        self._removed: dict[str, set[str]] = {}

    def load(self, indexes: Iterable[str], count: int) -> None:
        """One request for the starts of several."""
        self._load([index for index in indexes if index not in self._starts], count)

    def _load(self, indexes: Sequence[str], count: int) -> None:
        if indexes:
            for index, start in zip(indexes, self._source.first(indexes, count), strict=True):
                self._starts[index] = start
                if len(start) < count:
                    self._all_loaded.add(index)

    def first(self, index: str, count: int) -> list[str]:
        removed = self._removed.get(index, set())
        enough = count + len(removed)
        if index not in self._all_loaded and len(self._starts.get(index, ())) < enough:
            self._load([index], 2 * enough)
        members = set(self._starts[index]) - removed
        return heapq.nsmallest(count, members.union(self._added.get(index, ())))

    def all(self, index: str) -> list[str]:
        return self.first(index, 2**30)

    def add(self, index: str, member: str) -> None:
        self._added.setdefault(index, set()).add(member)
        self._removed.get(index, set()).discard(member)

    def remove(self, index: str, member: str) -> None:
        self._removed.setdefault(index, set()).add(member)
        self._added.get(index, set()).discard(member)

    def changes(self) -> Iterator[tuple[str, str, bool]]:
        for present, sets in ((True, self._added), (False, self._removed)):
            for index, members in sets.items():
                yield from ((index, member, present) for member in members)


class Nothing:
    """A source with no rows, for a ledger that is made in one go."""

    def rows(self, table: str, names: Sequence[str]) -> list[str | None]:
        return [None] * len(names)

    def all_rows(self, table: str) -> dict[str, str]:
        return {}

    def first(self, indexes: Sequence[str], count: int) -> list[list[str]]:
        return [[] for _ in indexes]
