"""What all processes have counted, added up in Redis."""

import threading
import time
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import orjson

from shared.counters import restore_counts, take_counts, wait_for_counts
from shared.errors import Problem
from shared.store.scripts import Scripts

_FLUSH_SECONDS = 1

Totals = defaultdict[str, dict[tuple[str, ...], float]]
"""By a metric's name, and then by the rest of the series."""


class Backlog(NamedTuple):
    synced: int
    waiting: int
    failing: int
    changes: int
    longest_wait: float


class Lateness(NamedTuple):
    tick_seconds: float
    overdue: dict[str, int]
    """Schedules with no recent success, by namespace."""


def flush_counts(scripts: Scripts) -> None:
    if counts := take_counts():
        fields = {" ".join(map(str, series)): amount for series, amount in counts.items()}
        try:
            scripts.run("add_counts", counts=fields)
        except Problem:  # Whatever else needs Redis reports the outage.
            restore_counts(counts)


def keep_flushing_counts(scripts: Scripts) -> None:
    """Call it after forking. A process that ends loses the counts of its last second."""

    def run() -> None:
        while True:
            wait_for_counts()
            time.sleep(_FLUSH_SECONDS)
            flush_counts(scripts)

    threading.Thread(target=run, name="counts", daemon=True).start()


def read_totals(scripts: Scripts) -> Totals:
    flat = scripts.run("read_totals")
    totals: Totals = defaultdict(dict)
    for field, amount in zip(flat[::2], flat[1::2], strict=True):
        name, *rest = field.split(" ")
        totals[name][tuple(rest)] = float(amount)
    return totals


def read_backlog(scripts: Scripts, controller: str, streams: Sequence[str]) -> Backlog:
    synced, waiting, failing, changes, wait = scripts.run(
        "read_backlog", controller=controller, streams=streams
    )
    return Backlog(synced, waiting, failing, changes, float(wait))


def read_lateness(scripts: Scripts) -> Lateness:
    seconds, overdue = scripts.run("read_lateness")
    return Lateness(float(seconds), orjson.loads(overdue))
