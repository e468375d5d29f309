"""Reads the days' records, and adds them up."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, date, datetime
from typing import NamedTuple

from batchyard.client.text import warn
from shared.api.resources import CONFIG_MAP, SYSTEM_NAMESPACE, Json
from shared.api.times import format_time
from shared.api.usage_records import (
    DAY,
    MONTH_LABEL,
    DayRecord,
    UsageRow,
    add_up_by,
    kept_months,
    month_of,
    record_name,
)
from shared.errors import Problem
from shared.kube.client import Kube
from shared.kube.errors import ApiError

FIELDS = {
    "queue": "clusterQueue",
    "namespace": "namespace",
    "local-queue": "localQueue",
    "flavor": "flavor",
}
"""What can be grouped by, and its name in JSON and CSV."""

_UNITS = {"h": 3600, "d": DAY, "w": 7 * DAY}
_GIB = 2**30


class Period(NamedTuple):
    """Whole days in UTC, by the times at which the first and the last begin."""

    first: int
    last: int

    @classmethod
    def read(cls, since: str, until: str | None, now: float) -> "Period":
        period = cls(_day("--since", since, now), _day("--until", until or "0d", now))
        if period.first > period.last:
            raise Problem(f"--since {since} is after {f'--until {until}' if until else 'today'}")
        return period

    @property
    def dates(self) -> list[str]:
        return [format_time(day)[:10] for day in self]


def _day(flag: str, text: str, now: float) -> int:
    try:
        if found := re.fullmatch("([0-9]{1,6})([hdw])", text):
            time = now - int(found[1]) * _UNITS[found[2]]
        else:
            time = datetime.combine(date.fromisoformat(text), datetime.min.time(), UTC).timestamp()
    except ValueError:
        raise Problem(
            f"{flag} takes an age such as 30d, 2w or 12h, or a date such as 2026-01-31,"
            f" and not {text[:40]!r}"
        ) from None
    return max(0, int(time // DAY * DAY))


def read_grouping(text: str) -> list[str]:
    names = [name.strip() for name in text.split(",")]
    if not set(names) <= FIELDS.keys():
        raise Problem(f"--by takes any of {', '.join(FIELDS)}, separated by commas")
    if "local-queue" in names and "namespace" not in names:  # Its name is unique only in one.
        names.insert(names.index("local-queue"), "namespace")
    return list(dict.fromkeys(FIELDS[name] for name in names))


def read_records(kube: Kube, period: Period, now: float) -> Iterator[DayRecord]:
    """One that cannot be read is named and left out."""
    months = [m for m in kept_months(now) if month_of(period.first) <= m <= month_of(period.last)]
    # An idle cluster deletes nothing, so it may still have older ones.
    selectors = [f"{MONTH_LABEL}={month}" for month in months]
    if month_of(period.first) < kept_months(now)[-1]:
        selectors = [MONTH_LABEL]
    first, last = map(record_name, period)
    for config_map in (each for labels in selectors for each in _list(kube, labels)):
        if first <= config_map["metadata"]["name"] <= last:
            try:
                yield DayRecord.read(config_map)
            except Problem as problem:
                warn(f"a day is left out: {problem}")


def _list(kube: Kube, labels: str) -> list[Json]:
    try:
        return kube.list(CONFIG_MAP, SYSTEM_NAMESPACE, labels=labels)
    except ApiError as error:
        if error.code != 403:
            raise
        raise Problem(
            f"you may not list ConfigMaps in namespace {SYSTEM_NAMESPACE}, where usage is"
            " recorded: ask for that right"
        ) from None


def add_up(rows: Iterable[UsageRow], fields: Sequence[str]) -> list[Json]:
    """A job that had two flavors counts under each, but once in its queue and its namespace."""
    if "flavor" in fields:
        rows = (each for row in rows for each in _by_flavor(row))

    def names(row: UsageRow) -> tuple[str, ...]:
        known = {
            "clusterQueue": row.cluster_queue,
            "namespace": row.namespace,
            "localQueue": row.local_queue,
            "flavor": next(iter(row.resource_seconds), ""),
        }
        return tuple(known[field] for field in fields)

    return [
        dict(zip(fields, group, strict=True)) | _figures(row)
        for group, row in add_up_by(rows, names).items()
    ]


def _by_flavor(row: UsageRow) -> list[UsageRow]:
    parts = ({flavor: amounts} for flavor, amounts in row.resource_seconds.items())
    return [row.model_copy(update={"resource_seconds": part}) for part in parts] or [row]


def _figures(row: UsageRow) -> Json:
    hours: dict[str, float] = {}
    for amounts in row.resource_seconds.values():
        for name, seconds in amounts.items():
            hours[name] = hours.get(name, 0) + seconds / 3600 / (_GIB if is_bytes(name) else 1)
    return {
        "jobs": row.jobs,
        "meanWaitSeconds": round(row.wait_seconds / row.jobs, 1) if row.jobs else None,
        "longestWaitSeconds": row.longest_wait_seconds if row.jobs else None,
        "gpuHours": round(sum(amount for name, amount in hours.items() if is_gpu(name)), 6),
        "resourceHours": {name: round(amount, 6) for name, amount in sorted(hours.items())},
    }


def is_gpu(resource: str) -> bool:
    """A whole one, such as `nvidia.com/gpu` or `amd.com/gpu`."""
    return resource.endswith("/gpu")


def is_bytes(resource: str) -> bool:
    return resource in ("memory", "ephemeral-storage") or resource.startswith("hugepages-")
