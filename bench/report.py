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


def compare(title, rounds, contenders, reference, *, at_least=None, at_most=None):
    """Runs the contenders in turn, `rounds` times over, and prints the result.

    A contender returns its figures by column. The first is the measure itself, which is also
    shown with its spread and as a ratio to the reference's. A target is for the first
    contender that is not the reference.
    """
    results = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, run in contenders.items():
            results[name].append(run())

    measure, *others = results[reference][0]
    baseline = median(figures[measure] for figures in results[reference])
    table = Table("", measure, "spread", "ratio", *others, box=box.MARKDOWN)
    for name, runs in results.items():
        values = [figures[measure] for figures in runs]
        table.add_row(
            name,
            _number(median(values)),
            f"{_number(min(values))} to {_number(max(values))}",
            f"{median(values) / baseline:.2f}",
            *(_number(median(figures[column] for figures in runs)) for column in others),
        )
    console = Console(width=190)
    console.print(f"\n{title}", style="bold")
    console.print(table)
    if at_least or at_most:
        subject = next(runs for name, runs in results.items() if name != reference)
        ratio = median(figures[measure] for figures in subject) / baseline
        TARGETS.append(Target(title, ratio, at_least, at_most))
        console.print(TARGETS[-1].verdict)


def show(title, figures):
    """For a measure that has no reference."""
    print(f"\n{title}")
    for name, value in figures.items():
        print(f"  {name}: {_number(value)}")


def _number(value):
    return f"{value:.0f}" if value >= 100 else f"{value:.1f}" if value >= 1 else f"{value:.2f}"
