"""Prints usage as bars, JSON or CSV."""

import csv
import math
import sys
import time
from collections.abc import Sequence

from batchyard.cli.usage.report import (
    Period,
    add_up,
    is_bytes,
    is_gpu,
    read_grouping,
    read_records,
)
from batchyard.client.text import Part, Styled, Table, format_age, note, plain, show, show_json
from shared.api.resources import Json
from shared.api.times import format_time
from shared.kube.client import Kube

_BAR_WIDTH = 20
_SECTIONS = (["clusterQueue"], ["namespace"], ["flavor"])
_HEADINGS = {
    "clusterQueue": "QUEUE",
    "namespace": "NAMESPACE",
    "localQueue": "LOCALQUEUE",
    "flavor": "FLAVOR",
}
_FIGURES = ("jobs", "meanWaitSeconds", "longestWaitSeconds", "gpuHours")


def show_usage(
    kube: Kube, since: str, until: str | None, by: str | None, namespace: str | None, output: str
) -> None:
    """Without `by`, a person gets a table for each of queue, namespace and flavor, and a program
    gets a row for each combination."""
    now = time.time()
    period = Period.read(since, until, now)
    fields = read_grouping("queue,namespace,flavor" if by is None else by)
    records = list(read_records(kube, period, now))
    rows = [row for each in records for row in each.rows if namespace in (None, row.namespace)]
    last = format_time(max(each.until for each in records)) if records else None
    first_day, last_day = period.dates
    if output == "json":
        days = {"firstDay": first_day, "lastDay": last_day, "recordedUntil": last}
        show_json(days | {"items": add_up(rows, fields)})
    elif output == "csv":
        _show_csv(add_up(rows, fields), fields)
    elif not rows:
        where = f" in namespace {namespace}" if namespace else ""
        note(f"No usage is recorded{where} from {first_day} to {last_day}")
    else:
        show(f"From {first_day} to {last_day} (UTC), as recorded until {last}")
        for each in [fields] if by else _SECTIONS:
            show()
            _show_table(add_up(rows, each), each)


def _resources(items: Sequence[Json]) -> list[str]:
    return sorted({name for item in items for name in item["resourceHours"]})


def _show_csv(items: Sequence[Json], fields: Sequence[str]) -> None:
    resources, writer = _resources(items), csv.writer(sys.stdout, lineterminator="\n")
    hours = [_as_text(f"{name} {'GiB-' * is_bytes(name)}hours") for name in resources]
    writer.writerow([*fields, *_FIGURES, *hours])
    for item in items:
        figures = [item[name] for name in _FIGURES]
        figures += [item["resourceHours"].get(name, 0) for name in resources]
        numbers = ["" if n is None else f"{n:f}".rstrip("0").rstrip(".") for n in figures]
        writer.writerow([*(_as_text(item[field]) for field in fields), *numbers])


def _as_text(name: str) -> str:
    """A spreadsheet would run `=1+1`, and would read `007` or `1-2` as a number or a date."""
    text = plain(name).encode("ascii", "backslashreplace").decode()
    return f"'{text}" if text and text[0] in "=+-@\t 0123456789" else text


def _show_table(items: Sequence[Json], fields: Sequence[str]) -> None:
    """The bars show the first column of hours: GPUs if any were used, and else cores."""
    resources = sorted(_resources(items), key=lambda name: name != "cpu")
    columns = [
        (_hours_heading(name), [item["resourceHours"].get(name, 0) for item in items])
        for name in resources
        if not is_gpu(name)
    ]
    if any(map(is_gpu, resources)) or not columns:
        columns.insert(0, ("GPU-HOURS", [item["gpuHours"] for item in items]))
    lead, rows = columns[0][1], list[list[Part]]()
    for index in sorted(range(len(items)), key=lambda index: -lead[index]):
        item = items[index]
        waits = (item["meanWaitSeconds"], item["longestWaitSeconds"])
        rows.append(
            [
                *(item[field] or "-" for field in fields),
                _bar(lead[index], max(lead)),
                *(_hours(amounts[index]) for _, amounts in columns),
                f"{item['jobs']:,}",
                *("-" if seconds is None else format_age(seconds) for seconds in waits),
            ]
        )
    names, hours = (_HEADINGS[field] for field in fields), (heading for heading, _ in columns)
    Table(*names, "", *hours, "JOBS", "MEAN WAIT", "LONGEST").show(rows)


def _hours_heading(resource: str) -> str:
    return f"{resource.upper()} GiB-H" if is_bytes(resource) else f"{resource.upper()}-HOURS"


def _hours(amount: float) -> str:
    if 0 < amount < 0.01:
        return "<0.01"
    return f"{amount:,.{0 if amount >= 100 else 2}f}" if amount else "-"


def _bar(amount: float, largest: float) -> Styled:
    full, empty = "█·" if (sys.stdout.encoding or "").lower().startswith("utf") else "#."
    filled = math.ceil(_BAR_WIDTH * (amount / largest)) if largest else 0
    return Styled(full * filled + empty * (_BAR_WIDTH - filled), "green")
