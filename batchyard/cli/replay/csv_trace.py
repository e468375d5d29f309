"""A table of jobs, as a script writes it or a spreadsheet saves it."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from itertools import islice
from typing import TypeVar

from batchyard.cli.replay.csv_cells import Cells
from batchyard.cli.replay.csv_dates import in_iso_form
from batchyard.cli.replay.trace_job import GPU, PROCESSORS, BadLine, Trace, TraceJob
from shared.errors import Problem

Value = TypeVar("Value")

_DELIMITERS = ",;\t|"
_MOST_TITLE_LINES = 50
_HEADINGS = {
    "submit": "submit submitted submittime submission submissiontime arrival arrivaltime",
    "runtime": "runtime run duration elapsed",
    "limit": "limit timelimit requestedtime reqtime walltime",
    "pods": "pods",
    "queue": "queue partition",
    "priority": "priority",
    "name": "name id job jobid jobname",
    PROCESSORS: "processors procs size",
    "cpu": "cpu cpus ncpus cores",
    "memory": "memory mem",
    GPU: "gpu gpus",
}
"""Each column's headings, in lower case and without spaces or punctuation."""
_COLUMNS = {heading: column for column, all in _HEADINGS.items() for heading in all.split()}
_RESOURCE_NAME = re.compile(r"[a-z0-9-]+(\.[a-z0-9-]+)+/[\w.-]+", re.ASCII)
_NEEDED = "submit, runtime, and one of processors, gpus and cpus"


def read_csv(text: str, name: str) -> Trace:
    lines = text.split("\n")
    header_line, delimiter, headings = _find_header(lines)
    columns = list(map(_column, headings))
    for column in filter(None, columns):
        if columns.count(column) > 1:
            same = " and ".join(h for h, c in zip(headings, columns, strict=True) if c == column)
            raise BadLine(header_line, f"the columns {same} mean the same: remove one")
    cells = Cells(delimiter)
    rows = {n: _by_column(n, columns, row) for n, row in _rows(lines, header_line, delimiter)}
    times = {line: row["submit"] for line, row in rows.items() if "submit" in row}
    for line, time in in_iso_form(times).items():
        rows[line]["submit"] = time
    jobs = [_job(line, row, cells) for line, row in rows.items()]
    ignored = [h for h, column in zip(headings, columns, strict=True) if h.strip() and not column]
    return Trace(name, jobs, [f"ignored the columns {', '.join(ignored)}"] if ignored else [])


def _column(heading: str) -> str | None:
    if _RESOURCE_NAME.fullmatch(heading := heading.strip().lower()):
        return heading
    return _COLUMNS.get(re.sub(r"[^a-z]", "", re.sub(r"[ _(\[]+s[)\]]?$|seconds", "", heading)))


def _is_resource(column: str | None) -> bool:
    return column in (PROCESSORS, "cpu", "memory") or "/" in (column or "")


def _find_header(lines: Sequence[str]) -> tuple[int, str, list[str]]:
    """It is the first line that names the needed columns. That also tells the delimiter."""
    nearest = 0, 1
    for number, line in enumerate(islice(lines, _MOST_TITLE_LINES), 1):
        for delimiter in _DELIMITERS:
            reader = csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True)
            headings = next(reader)
            columns = set(filter(None, map(_column, headings)))
            if {"submit", "runtime"} <= columns and any(map(_is_resource, columns)):
                return number, delimiter, headings
            nearest = max(nearest, (len(columns), number), key=lambda each: each[0])
    raise BadLine(nearest[1], f"expected a header with the columns {_NEEDED}")


def _rows(
    lines: Sequence[str], header_line: int, delimiter: str
) -> Iterator[tuple[int, list[str]]]:
    rest = (f"{line}\n" for line in islice(lines, header_line, None))
    reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = header_line + 1
    try:
        for row in reader:
            is_comment = lines[line - 1].startswith("#") and delimiter not in lines[line - 1]
            if any(map(str.strip, row)) and not is_comment:
                yield line, row
            line = header_line + reader.line_num + 1
    except csv.Error as error:
        raise BadLine(line, f"this row cannot be read, so check its quotes: {error}") from None


def _by_column(line: int, columns: Sequence[str | None], row: Sequence[str]) -> dict[str, str]:
    if any(map(str.strip, row[len(columns) :])):
        message = f"this row has {len(row)} cells and the header has {len(columns)}"
        raise BadLine(line, f"{message}: put quotes around a cell that holds the separator")
    pairs = zip(columns, map(str.strip, row), strict=False)
    return {column: cell for column, cell in pairs if column and cell}


def _job(line: int, row: dict[str, str], cells: Cells) -> TraceJob:
    def read(column: str, parse: Callable[[str], Value]) -> Value:
        if column not in row:
            raise BadLine(line, f"{column} is empty: fill it in, or remove the row")
        try:
            return parse(row[column])
        except Problem as problem:
            raise BadLine(line, f"{column} is {row[column][:30]!r}: {problem}") from None

    submit, run_time = read("submit", cells.time), read("runtime", cells.duration)
    has_limit = row.get("limit", "-1") != "-1"
    requests: dict[str, Fraction] = {c: read(c, cells.quantity) for c in row if _is_resource(c)}
    if not requests:
        raise BadLine(line, "this job asks for no resource: fill one in, or remove the row")
    return TraceJob(
        line,
        submit,
        run_time,
        read("limit", cells.duration) if has_limit else None,
        requests,
        read("pods", cells.count) if "pods" in row else 1,
        row.get("queue", ""),
        read("priority", cells.priority) if "priority" in row else 0,
    )
