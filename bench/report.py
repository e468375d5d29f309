"""Prints a measure's rounds as a table of medians."""

from statistics import median

from rich import box
from rich.console import Console
from rich.table import Table


def compare(title, rounds, contenders, reference):
    """Runs the contenders in turn, `rounds` times over, and prints the result.

    A contender returns its figures by column. The first is the measure itself, which is also
    shown with its spread and as a ratio to the reference's.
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
    console = Console(width=140)
    console.print(f"\n{title}", style="bold")
    console.print(table)


def _number(value):
    return f"{value:.0f}" if value >= 100 else f"{value:.1f}"
