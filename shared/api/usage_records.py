"""The stored form of usage: a ConfigMap for each day, in UTC. Later releases must go on reading it.

They are in batchyard's namespace, so that they outlive a team's queues and namespace, and so that
a team cannot edit its own.
"""

from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from typing import Annotated, NamedTuple, Self

import orjson
from pydantic import Field

from shared.api.model import Model
from shared.api.resources import CONFIG_MAP, SYSTEM_NAMESPACE, Json
from shared.api.times import format_time, parse_time
from shared.errors import Problem

DAY = 24 * 3600
KEPT_MONTHS = 13
"""Besides the present one."""
MONTH_LABEL = "batchyard.io/usage-month"
OTHERS = "(others)"
"""Stands for the names of the rows that had to be merged. No object can have this name."""

_VERSION = "1"
_MOST_BYTES = 900_000
"""A ConfigMap holds 1 MiB."""

_Amount = Annotated[float, Field(ge=0, lt=1e100)]
_Whole = Annotated[int, Field(ge=0, lt=2**53)]


class UsageRow(Model):
    """What the Workloads of one LocalQueue that had the same flavors have used."""

    namespace: str
    local_queue: str
    cluster_queue: str
    jobs: _Whole = 0
    """Those that were admitted for the first time."""
    wait_seconds: _Whole = 0
    """The sum of those jobs' waits."""
    longest_wait_seconds: _Whole = 0
    resource_seconds: dict[str, dict[str, _Amount]] = {}
    """By flavor and resource: cores, bytes or units, times seconds."""

    @property
    def key(self) -> tuple[str, ...]:
        return self.namespace, self.local_queue, self.cluster_queue, *sorted(self.resource_seconds)


def add_rows(rows: Sequence[UsageRow]) -> UsageRow:
    """The sum has the names of the first."""
    seconds: dict[str, dict[str, float]] = {}
    for row in rows:
        for flavor, amounts in row.resource_seconds.items():
            sums = seconds.setdefault(flavor, {})
            sums |= {name: round(sums.get(name, 0) + more, 3) for name, more in amounts.items()}
    totals = {
        "jobs": sum(row.jobs for row in rows),
        "wait_seconds": sum(row.wait_seconds for row in rows),
        "longest_wait_seconds": max(row.longest_wait_seconds for row in rows),
        "resource_seconds": seconds,
    }
    return rows[0].model_copy(update=totals)


def add_up_by(
    rows: Iterable[UsageRow], key: Callable[[UsageRow], tuple[str, ...]]
) -> dict[tuple[str, ...], UsageRow]:
    groups: dict[tuple[str, ...], list[UsageRow]] = {}
    for row in rows:
        groups.setdefault(key(row), []).append(row)
    return {name: add_rows(group) for name, group in sorted(groups.items())}


class _Rows(Model):
    rows: list[UsageRow]


class DayRecord(NamedTuple):
    until: int
    """All of the day before this time is counted. Only what comes after may be added."""
    rows: Sequence[UsageRow]

    @classmethod
    def read(cls, config_map: Json) -> Self:
        name, data = config_map["metadata"]["name"], config_map.get("data", {})
        what = f"the ConfigMap {SYSTEM_NAMESPACE}/{name}"
        if data.get("version", _VERSION) != _VERSION:
            raise Problem(f"{what} is from a later release of batchyard: upgrade to read it")
        try:
            until = int(parse_time(data["until"]))
            rows = _Rows.read({"rows": orjson.loads(data["rows"])}).rows
            if name != record_name(until - 1):
                raise ValueError
        except (Problem, ValueError, OverflowError, KeyError):
            raise Problem(f"{what} is no record of its day: restore it, or delete it") from None
        return cls(until, rows)

    def config_map(self) -> Json:
        metadata = {
            "name": record_name(self.until - 1),
            "namespace": SYSTEM_NAMESPACE,
            "labels": {MONTH_LABEL: month_of(self.until - 1)},
        }
        data = {"version": _VERSION, "until": format_time(self.until), "rows": _dump(self.rows)}
        return CONFIG_MAP.manifest(metadata, data=data)


def record_name(time: float) -> str:
    return f"batchyard-usage-{format_time(time)[:10]}"


def month_of(time: float) -> str:
    return format_time(time)[:7]


def kept_months(now: float) -> list[str]:
    """The present one first."""
    today = datetime.fromtimestamp(now, UTC)
    months = (divmod(today.year * 12 + today.month - 1 - n, 12) for n in range(KEPT_MONTHS + 1))
    return [f"{year}-{month + 1:02}" for year, month in months]


def _dump(rows: Iterable[UsageRow]) -> str:
    """One row to a line. If they do not fit, the smallest lose their LocalQueues' names, and only
    if that is not enough, their ClusterQueues' too. The totals stay right."""
    merged = list(add_up_by(rows, lambda row: row.key).values())
    for fields in (("namespace", "local_queue"), ("cluster_queue",)):
        while len(text := _lines(merged)) > _MOST_BYTES:
            named = sorted((row for row in merged if getattr(row, fields[0]) != OTHERS), key=_size)
            if not named:
                break
            smallest = {row.key for row in named[: len(named) // 10 + 1]}
            nameless = dict.fromkeys(fields, OTHERS)
            renamed = (r.model_copy(update=nameless) if r.key in smallest else r for r in merged)
            merged = list(add_up_by(renamed, lambda row: row.key).values())
    return text


def _lines(rows: Iterable[UsageRow]) -> str:
    return "[\n" + ",\n".join(row.model_dump_json() for row in rows) + "\n]\n"


def _size(row: UsageRow) -> tuple[float, float]:
    """Devices, such as GPUs, have a domain in their names, and matter more than cores."""
    amounts = [each for flavor in row.resource_seconds.values() for each in flavor.items()]
    devices = sum(seconds for name, seconds in amounts if "/" in name)
    return devices, sum(seconds for name, seconds in amounts if name == "cpu")
