"""Draws a replay as an SVG: for each policy, its use over time and its waits by size of job.

All policies share their scales, so that one can be compared with another by eye.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from html import escape
from typing import NamedTuple

from batchyard.cli.replay.outcome import Outcome, Run, longest_wait, mean_wait
from batchyard.client.text import plain
from shared.api.quantities import format_amount
from shared.api.times import format_span

_WIDTH, _TOP, _ROW, _PANEL_HEIGHT = 1080, 56, 224, 130
_SLICES, _MOST_SIZES = 150, 10
_USE, _MEAN, _LONGEST, _GRID, _FAINT = "#7fb2d6", "#b5471f", "#f3c4a5", "#d9d9d9", "#555555"
_TIME_STEPS = (1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 10800, 21600, 43200)


class _Panel(NamedTuple):
    left: float
    top: float
    width: float

    def x(self, share: float) -> float:
        return round(self.left + share * self.width, 1)

    def y(self, share: float) -> float:
        return round(self.top + (1 - share) * _PANEL_HEIGHT, 1)

    def grid_line(self, share: float, label: str) -> str:
        line = f'<path d="M{self.left} {self.y(share)}h{self.width}" stroke="{_GRID}"/>'
        return line + _text(self.left - 6, self.y(share) + 4, label, "end")

    def label_below(self, share: float, label: str, line: int = 1) -> str:
        return _text(self.x(share), self.y(0) + 16 * line, label, "middle")


def draw(trace_name: str, outcomes: Sequence[Outcome]) -> str:
    height = _TOP + _ROW * len(outcomes)
    duration = max(1, *(each.duration for each in outcomes))
    longest = max(1, *(longest_wait(each.runs) for each in outcomes))
    bounds = _size_bounds([run.size for each in outcomes for run in each.runs])
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{height}"'
        f' viewBox="0 0 {_WIDTH} {height}" font-family="sans-serif" font-size="12">',
        f'<rect width="{_WIDTH}" height="{height}" fill="white"/>',
        _text(20, 30, f"Replay of {trace_name}", style='font-size="16" font-weight="bold"'),
        *_legend(),
    ]
    for row, outcome in enumerate(outcomes):
        top = _TOP + row * _ROW
        figures = (
            f"{outcome.title}: {outcome.utilization:.1%} used, mean wait"
            f" {format_span(mean_wait(outcome.runs))}, longest"
            f" {format_span(longest_wait(outcome.runs))}"
        )
        parts.append(_text(20, top + 16, figures, style='font-size="13" font-weight="bold"'))
        parts += _use(_Panel(60, top + 34, 520), outcome, duration)
        parts += _waits(_Panel(660, top + 34, 400), outcome, longest, bounds)
    return "\n".join([*parts, "</svg>\n"])


def _legend() -> Iterator[str]:
    keys = (_USE, "quota in use"), (_MEAN, "mean wait"), (_LONGEST, "longest wait")
    for position, (colour, label) in enumerate(keys):
        left = 720 + 118 * position
        yield f'<rect x="{left}" y="19" width="12" height="12" fill="{colour}"/>'
        yield _text(left + 18, 29, label)


def _use(panel: _Panel, outcome: Outcome, duration: float) -> Iterator[str]:
    for share in (0, 0.5, 1):
        yield panel.grid_line(share, f"{share:.0%}")
    steps = (
        f"V{panel.y(share)}H{panel.x((index + 1) / _SLICES)}"
        for index, share in enumerate(_sliced(outcome, duration / _SLICES))
    )
    yield f'<path d="M{panel.x(0)} {panel.y(0)}{"".join(steps)}V{panel.y(0)}Z" fill="{_USE}"/>'
    for tick in range(0, int(duration) + 1, _time_step(duration / 8)):
        yield panel.label_below(tick / duration, format_span(tick))
    yield panel.label_below(0.5, "time since the first submission", line=2)


def _sliced(outcome: Outcome, length: float) -> list[float]:
    """The mean share of the capacity that was in use, in each slice of time."""
    shares, start = [0.0] * _SLICES, outcome.use[0][0]
    for (since, used), (until, _) in zip(outcome.use, outcome.use[1:], strict=False):
        first, last = (since - start) / length, (until - start) / length
        for index in range(int(first), min(math.ceil(last), _SLICES)):
            shares[index] += (min(last, index + 1) - max(first, index)) * used / outcome.capacity
    return shares


def _waits(panel: _Panel, outcome: Outcome, longest: float, bounds: Sequence[int]) -> Iterator[str]:
    step = _time_step(longest / 4)
    top = math.ceil(longest / step) * step
    for tick in range(0, top + 1, step):
        yield panel.grid_line(tick / top, format_span(tick))
    by_size: dict[int, list[Run]] = defaultdict(list)
    for run in outcome.runs:
        by_size[next(bound for bound in bounds if run.size <= bound)].append(run)
    for position, bound in enumerate(bounds):
        middle, width = (position + 0.5) / len(bounds), min(40, 0.7 * panel.width / len(bounds))
        for wait, colour in ((longest_wait, _LONGEST), (mean_wait, _MEAN)):
            left, high = panel.x(middle) - width / 2, panel.y(wait(by_size[bound]) / top)
            outline = f"M{left:.1f} {panel.y(0)}V{high}h{width:.1f}V{panel.y(0)}Z"
            yield f'<path d="{outline}" fill="{colour}"/>'
        yield panel.label_below(middle, f"≤{format_amount(outcome.resource, bound)}")
    yield panel.label_below(0.5, f"size of job, in {outcome.resource}", line=2)


def _size_bounds(sizes: Sequence[int]) -> list[int]:
    """Each is twice the one before, up to the largest size."""
    smallest, largest = min(filter(None, sizes), default=1), max(sizes, default=1)
    doublings = math.ceil(math.log2(max(largest, 1) / smallest))
    return [min(smallest * 2**power, largest) for power in range(doublings + 1)][-_MOST_SIZES:]


def _time_step(least: float) -> int:
    days = (digit * 10**power * 86400 for power in range(12) for digit in (1, 2, 5))
    return next(step for step in (*_TIME_STEPS, *days) if step >= least)


def _text(x: float, y: float, words: str, anchor: str = "start", style: str = "") -> str:
    safe = escape(re.sub("[\ufffe\uffff]", "", plain(words)))  # XML forbids those two.
    style = style or f'fill="{_FAINT}"'
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" {style}>{safe}</text>'
