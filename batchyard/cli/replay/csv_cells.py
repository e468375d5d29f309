"""Reads the cells of a CSV. What could be read in two ways is refused, and never guessed."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from fractions import Fraction

from batchyard.cli.replay.trace_job import LATEST_SUBMIT, LONGEST_RUN
from shared.api.model import INT32_MAX
from shared.api.quantities import parse_quantity
from shared.api.times import parse_duration
from shared.errors import Problem

_PLAIN = re.compile(r"[+-]?\d{1,20}(\.\d{0,20})?([eE][+-]?\d{1,2})?", re.ASCII)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([,.' \xa0\u202f])\d{3}(\1\d{3})*([.,]\d+)?", re.ASCII)
_CLOCK = re.compile(r"(?:(\d{1,5})-)?(\d{1,6}):([0-5]\d):([0-5]\d)", re.ASCII)


@dataclass(frozen=True)
class Cells:
    delimiter: str

    def time(self, cell: str) -> int:
        if (seconds := self._seconds(cell)) is None:
            try:
                moment = datetime.fromisoformat(cell.removesuffix(" UTC"))
            except ValueError:
                raise Problem("write seconds, or a time such as 2026-03-14 09:30:00") from None
            seconds = int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
        return _within(seconds, 0, LATEST_SUBMIT, "seconds, which is from 1970 to 2106")

    def duration(self, cell: str) -> int:
        if (seconds := self._seconds(cell)) is None:
            raise Problem("write seconds, or a duration such as 1:30:00 or 1h30m")
        return _within(seconds, 0, LONGEST_RUN, "seconds")

    def quantity(self, cell: str) -> Fraction:
        if (amount := self._number(cell)) is None:
            try:
                amount = parse_quantity(cell)
            except Problem:
                raise Problem("write a quantity, such as 2, 500m or 4Gi") from None
        if amount < 0:
            raise Problem("a request cannot be negative")
        return amount

    def count(self, cell: str) -> int:
        return _within(self._whole(cell), 1, INT32_MAX, "pods")

    def priority(self, cell: str) -> int:
        return _within(self._whole(cell), -INT32_MAX, INT32_MAX, "")

    def _whole(self, cell: str) -> int:
        if (number := self._number(cell)) is None or number.denominator != 1:
            raise Problem("write a whole number")
        return int(number)

    def _seconds(self, cell: str) -> int | None:
        if (number := self._number(cell)) is not None:
            return round(number)
        if clock := _CLOCK.fullmatch(cell):
            days, hours, minutes, seconds = (int(part or 0) for part in clock.groups())
            return ((days * 24 + hours) * 60 + minutes) * 60 + seconds
        try:
            return round(parse_duration(cell))
        except Problem:
            return None

    def _number(self, cell: str) -> Fraction | None:
        """A spreadsheet that separates cells with commas writes decimals with a point. With any
        other delimiter, 1,234 and 1.234 can each mean either."""
        if grouped := _GROUPED.fullmatch(cell):
            mark, is_alone = grouped[1], not (grouped[2] or grouped[3])
            if is_alone and mark in ",." and self.delimiter != ",":
                whole, fraction = cell.replace(mark, ""), f"{cell}0"
                raise Problem(
                    f"that may be thousands or a fraction, so write {whole} or {fraction}"
                )
            if not (is_alone and mark == "."):
                cell = cell.replace(mark, "")
        cell = cell.replace(",", ".")
        return Fraction(cell) if _PLAIN.fullmatch(cell) else None


def _within(number: int, least: int, most: int, unit: str) -> int:
    if not least <= number <= most:
        raise Problem(f"it must be from {least} to {most} {unit}".rstrip())
    return number
