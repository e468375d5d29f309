"""Sets of pod indexes, written as an Indexed Job writes them: `0-3,7`."""

import re
from collections.abc import Iterable

from shared.errors import Problem

INDEX_LIMIT = 100_000

_RANGE = re.compile(r"([0-9]{1,6})(?:-([0-9]{1,6}))?")


def format_indexes(indexes: Iterable[int]) -> str:
    ranges: list[list[int]] = []
    for index in sorted(indexes):
        if ranges and ranges[-1][1] == index - 1:
            ranges[-1][1] = index
        else:
            ranges.append([index, index])
    return ",".join(str(first) if first == last else f"{first}-{last}" for first, last in ranges)


def parse_indexes(text: str) -> set[int]:
    indexes: set[int] = set()
    previous = -1
    for part in text.split(",") if text else ():
        match = _RANGE.fullmatch(part)
        first, last = (int(match[1]), int(match[2] or match[1])) if match else (-1, -1)
        if not previous < first <= last < INDEX_LIMIT:
            raise Problem(f"{part[:20]!r} is not an ascending range of indexes, such as 0-3")
        indexes.update(range(first, last + 1))
        previous = last
    return indexes


def number_in(text: str, otherwise: int = 0) -> int:
    """Reads a pod's label or annotation, in which anybody may have written anything."""
    return int(text) if text.isascii() and text.isdigit() and len(text) < 10 else otherwise
