"""Everything that the commands print. Whoever wrote an object cannot drive the terminal with it."""

import json
import os
import re
import shutil
import sys
import textwrap
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TextIO

from rich.cells import cell_len
from rich.style import Style

from shared.api.resources import Json

# Controls other than tab, line separators, what reorders text, and halves of characters.
_UNSAFE = re.compile(
    r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]",
)
_GAP = "   "
_NARROWEST = 30
_writing = threading.Lock()


@dataclass(frozen=True)
class Styled:
    text: str
    style: str = ""
    """Such as `bold red`. It is applied only on a terminal."""


Part = str | Styled


def plain(text: str) -> str:
    """One line, in which control characters are spelled out."""
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def show(*parts: Part) -> None:
    """One line of a command's result."""
    _write(sys.stdout, parts)


def show_wrapped(*lead: Part, text: str, stream: TextIO | None = None) -> None:
    """On a terminal, what does not fit after `lead` goes on below, lined up."""
    indent, stream = sum(map(_width, lead)), stream or sys.stdout
    room = shutil.get_terminal_size().columns - indent if stream.isatty() else 0
    lines = textwrap.wrap(plain(text), room, break_on_hyphens=False) if room >= _NARROWEST else []
    first, *rest = lines or [text]
    _write(stream, (*lead, first))
    for line in rest:
        _write(stream, (" " * indent, line))


def note(*parts: Part) -> None:
    """One line on standard error, for the person and not for a pipe."""
    _write(sys.stderr, parts)


def warn(message: str) -> None:
    note(Styled("warning: ", "yellow"), message)


def show_error(message: str) -> None:
    note(Styled("error: ", "bold red"), message)


def show_json(value: Json) -> None:
    print(json.dumps(value, indent=4), flush=True)  # ASCII only, so it holds no control either.


def show_list(objects: Sequence[Json]) -> None:
    show_json({"apiVersion": "v1", "kind": "List", "items": objects})


class Table:
    """Columns as kubectl prints them. Rows can be added later, and columns then only grow."""

    def __init__(self, *headings: str) -> None:
        self._unprinted: list[Sequence[Part]] = [[Styled(each, "bold") for each in headings]]
        self._widths = [0] * len(headings)

    def show(self, rows: Sequence[Sequence[Part]]) -> None:
        if not rows:
            return
        rows, self._unprinted = [*self._unprinted, *rows], []
        for row in rows:
            self._widths = list(map(max, self._widths, map(_width, row)))
        for *cells, last in rows:
            padded: list[Part] = []
            for cell, width in zip(cells, self._widths, strict=False):
                padded += [cell, " " * (width - _width(cell)) + _GAP]
            show(*padded, last)


def format_age(seconds: float) -> str:
    """In the largest unit of which there are at least two."""
    for unit, length in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= 2 * length:
            return f"{int(seconds // length)}{unit}"
    return f"{max(int(seconds), 0)}s"


def _styled(part: Part) -> Styled:
    return part if isinstance(part, Styled) else Styled(part)


def _width(part: Part) -> int:
    return cell_len(plain(_styled(part).text))


def _write(stream: TextIO, parts: Sequence[Part]) -> None:
    colour = stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    line = "".join(
        Style.parse(part.style).render(plain(part.text))
        if colour and part.style
        else plain(part.text)
        for part in map(_styled, parts)
    )
    encoding = stream.encoding or "utf-8"
    with _writing:
        stream.write(line.encode(encoding, "backslashreplace").decode(encoding) + "\n")
        stream.flush()
