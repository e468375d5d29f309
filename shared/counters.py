"""Counters kept in this process's memory, so that counting needs no request to Redis.

`shared.store.metrics` adds the counts of all processes up in Redis. No label may name an object,
because a series is never removed.
"""

import threading
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

Series = tuple[str | int, ...]
"""A metric's name and its label values, none with a space. A histogram adds a bucket, or SUM."""
SUM = "sum"

_counts: defaultdict[Series, float] = defaultdict(float)
_lock = threading.Lock()
_has_counts = threading.Event()


@dataclass(frozen=True)
class Counter:
    name: str
    help: str
    labels: tuple[str, ...]

    def add(self, *values: str | int) -> None:
        with _lock:
            _counts[self.name, *values] += 1
            _has_counts.set()


@dataclass(frozen=True)
class Histogram:
    name: str
    help: str
    labels: tuple[str, ...]
    bounds: tuple[float, ...]
    """Buckets are stored by position, so a change here changes the layout in Redis."""

    def observe(self, amount: float, *values: str) -> None:
        with _lock:
            _counts[self.name, *values, bisect_left(self.bounds, amount)] += 1
            _counts[self.name, *values, SUM] += amount
            _has_counts.set()


def wait_for_counts() -> None:
    _has_counts.wait()


def take_counts() -> dict[Series, float]:
    """What has been counted since the last call."""
    with _lock:
        taken = dict(_counts)
        _counts.clear()
        _has_counts.clear()
    return taken


def restore_counts(counts: Mapping[Series, float]) -> None:
    with _lock:
        for series, amount in counts.items():
            _counts[series] += amount
            _has_counts.set()


API_REQUESTS = Counter(
    "batchyard_api_requests", "Requests to the API server, from all processes.", ("verb", "code")
)
TURNS = Counter("batchyard_turns", "Turns, by how they ended.", ("controller", "result"))
TURN_TIME = Histogram(
    "batchyard_turn_duration_seconds",
    "The time for which a turn held its key's lease.",
    ("controller",),
    (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60),
)
SCHEDULED_RUNS = Counter(
    "batchyard_schedule_runs", "Runs of schedules that have ended.", ("controller", "outcome")
)
SCHEDULE_LATENESS = Histogram(
    "batchyard_schedule_lateness_seconds",
    "The time from a tick to the start of its run, in whole seconds.",
    ("controller",),
    (0, 1, 2, 5, 10, 30, 60, 300, 900, 3600),
)
COUNTERS = (API_REQUESTS, TURNS, SCHEDULED_RUNS)
HISTOGRAMS = (TURN_TIME, SCHEDULE_LATENESS)
