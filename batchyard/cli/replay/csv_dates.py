"""The dates that a spreadsheet saves in its own locale. Only the whole column tells their form."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime

from batchyard.cli.replay.trace_job import BadLine

_DAYS = (
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d/%m/%y",
    "%m/%d/%y",
    "%d.%m.%Y",
    "%d.%m.%y",
    "%d %b %Y",
    "%Y/%m/%d",
    "%Y-%m-%d",
)
_CLOCKS = (" %H:%M:%S", " %H:%M", " %I:%M:%S %p", " %I:%M %p", "")
_SERIAL = re.compile(r"[345]\d{4}([.,]\d+)?")
"""Days since 1900, for any date from 1982 to 2064."""


def in_iso_form(cells: Mapping[int, str]) -> dict[int, str]:
    """Takes the column by line, and returns the cells that it has rewritten."""
    if not cells:
        return {}
    line, first = next(iter(cells.items()))
    if all(map(_SERIAL.fullmatch, cells.values())) and not all(map(str.isdigit, cells.values())):
        message = "format the column as 2026-03-14 09:30:00, or count seconds from 0"
        raise BadLine(line, f"submit is {first!r}, which may be days or seconds: {message}")
    readings = [_read_column(cells, day) for day in _DAYS if _read(first, day)]
    fullest = [each for each in readings if len(each) == max(map(len, readings))]
    for line in fullest[0] if fullest else ():
        if len({each.get(line) for each in fullest}) > 1:
            message = "so format the column as 2026-03-14 09:30:00"
            raise BadLine(line, f"submit is {cells[line]!r}: the day may be the month, {message}")
    return fullest[0] if fullest else {}


def _read_column(cells: Mapping[int, str], day: str) -> dict[int, str]:
    return {line: time for line, cell in cells.items() if (time := _read(cell, day))}


def _read(cell: str, day: str) -> str | None:
    for clock in _CLOCKS:
        with suppress(ValueError):
            return datetime.strptime(cell, day + clock).replace(tzinfo=UTC).isoformat()
    return None
