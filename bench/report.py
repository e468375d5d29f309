"""Prints a measure's rounds as a table of medians."""

from statistics import median
from typing import NamedTuple

from rich import box
from rich.console import Console
from rich.table import Table


class Target(NamedTuple):
    title: str
    ratio: float
    at_least: float | None
    at_most: float | None

    @property
    def attainment(self):
        """1 where the target is just met, and more where it is beaten."""
        return self.ratio / self.at_least if self.at_least else self.at_most / self.ratio

    @property
    def verdict(self):
        wanted = f"at least {self.at_least}" if self.at_least else f"at most {self.at_most}"
        return (
            f"{self.ratio:.2f} times, for {wanted}: {'met' if self.attainment >= 1 else 'missed'}"
        )


TARGETS = []
"""The results so far, for the plot."""


def compare(title, rounds, contenders, reference, **target):
    """Runs the contenders in turn, `rounds` times over. Each returns its figures by column."""
    results = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, run in contenders.items():
            results[name].append(run())
    show(title, results, reference, **target)


def show(title, results, reference, *, spreads=1, at_least=None, at_most=None):
    """Prints each column's median, and the spread of the first `spreads`.

    The first column is the measure itself, which is also given as a ratio to the reference's.
    A target is for the first result that is not the reference.
    """
    columns = list(results[reference][0])
    medians = {name: median(each[columns[0]] for each in runs) for name, runs in results.items()}
    ratios = {name: value / medians[reference] for name, value in medians.items()}
    table = Table("", "ratio", *columns, box=box.MARKDOWN)
    for name, runs in results.items():
        cells = (
            _cell([each[column] for each in runs], with_spread=place < spreads)
            for place, column in enumerate(columns)
        )
        table.add_row(name, f"{ratios[name]:.2f}", *cells)
    console = Console(width=220, highlight=False)
    console.print(f"\n{title}", style="bold")
    console.print(table)
    if at_least or at_most:
        subject = next(name for name in results if name != reference)
        TARGETS.append(Target(title, ratios[subject], at_least, at_most))
        console.print(TARGETS[-1].verdict)


def _cell(values, with_spread):
    spread = f" ({_number(min(values))} to {_number(max(values))})"
    return _number(median(values)) + spread * with_spread


def _number(value):
    return f"{value:.0f}" if value >= 100 else f"{value:.1f}" if value >= 1 else f"{value:.2f}"
