"""Sets of pod indexes, written as an Indexed Job writes them: `0-3,7`."""

import re
from collections.abc import Iterable, Iterator, Set
from itertools import chain
from typing import Any, Self

from shared.errors import Problem

INDEX_LIMIT = 100_000

_RANGE = re.compile(r"([0-9]{1,6})(?:-([0-9]{1,6}))?")
_SET_BITS = re.compile("1+")


class Indexes(Set[int]):
    """An immutable set that has a bit for each index, and yields them in ascending order.

    Combining, comparing and counting such sets does not go through their members, so it costs a
    job of 10,000 pods little more than one of 10.
    """

    __slots__ = ("_bits",)

    def __init__(self, indexes: Iterable[int] = ()) -> None:
        self._bits = _bits_of(indexes)

    @classmethod
    def union_of(cls, sets: Iterable[Iterable[int]]) -> Self:
        union = cls()
        for each in sets:
            union._bits |= _bits_of(each)
        return union

    def ranges(self) -> Iterator[range]:
        lowest = max((self._bits & -self._bits).bit_length() - 1, 0)
        runs = _SET_BITS.finditer(f"{self._bits >> lowest:b}"[::-1])
        return (range(lowest + run.start(), lowest + run.end()) for run in runs)

    def __iter__(self) -> Iterator[int]:
        return chain.from_iterable(self.ranges())

    def __len__(self) -> int:
        return self._bits.bit_count()

    def __contains__(self, index: object) -> bool:
        return isinstance(index, int) and index >= 0 and bool(self._bits >> index & 1)

    def __le__(self, other: Set[Any]) -> bool:
        return not self._bits & ~_bits_of(other)

    def __or__(self, other: Iterable[int]) -> "Indexes":  # type: ignore[override]
        return _from_bits(self._bits | _bits_of(other))

    def __and__(self, other: Iterable[int]) -> "Indexes":
        return _from_bits(self._bits & _bits_of(other))

    def __sub__(self, other: Iterable[int]) -> "Indexes":
        return _from_bits(self._bits & ~_bits_of(other))

    def __repr__(self) -> str:
        return f"Indexes({format_indexes(self)})"


def _from_bits(bits: int) -> Indexes:
    indexes = object.__new__(Indexes)
    indexes._bits = bits
    return indexes


def _bits_of(indexes: Iterable[int]) -> int:
    if type(indexes) is Indexes:
        return indexes._bits
    if type(indexes) is range and indexes.step == 1:
        return ((1 << len(indexes)) - 1) << indexes.start
    bits = 0
    for index in indexes:
        bits |= 1 << index
    return bits


def format_indexes(indexes: Iterable[int]) -> str:
    ranges = indexes.ranges() if isinstance(indexes, Indexes) else _ranges_of(indexes)
    return ",".join(f"{each[0]}-{each[-1]}" if len(each) > 1 else str(each[0]) for each in ranges)


def _ranges_of(indexes: Iterable[int]) -> list[range]:
    """A sweep's indexes can be far too high to have a bit for each."""
    ranges: list[range] = []
    for index in sorted(indexes):
        first = ranges.pop().start if ranges and ranges[-1].stop == index else index
        ranges.append(range(first, index + 1))
    return ranges


def parse_indexes(text: str) -> Indexes:
    ranges = []
    previous = -1
    for part in text.split(",") if text else ():
        match = _RANGE.fullmatch(part)
        first, last = (int(match[1]), int(match[2] or match[1])) if match else (-1, -1)
        if not previous < first <= last < INDEX_LIMIT:
            raise Problem(f"{part[:20]!r} is not an ascending range of indexes, such as 0-3")
        ranges.append(range(first, last + 1))
        previous = last
    return Indexes.union_of(ranges)


def number_in(text: str, otherwise: int = 0) -> int:
    """Reads a pod's label or annotation, in which anybody may have written anything."""
    return int(text) if text.isascii() and text.isdigit() and len(text) < 10 else otherwise


def index_in(text: str, otherwise: int = 0) -> int:
    """As `number_in`, for a number that must fit into `Indexes`."""
    index = number_in(text, otherwise)
    return index if index < INDEX_LIMIT else otherwise
