"""One job of a trace, whatever the trace's format."""

from collections.abc import Mapping
from fractions import Fraction
from typing import NamedTuple

PROCESSORS = "processors"
"""Stands in a job's requests for a resource that the trace does not name."""
GPU = "nvidia.com/gpu"

LATEST_SUBMIT = 2**32
LONGEST_RUN = 2**31 - 1


class TraceJob(NamedTuple):
    line: int
    submit: int
    run_time: int
    requested_time: int | None
    requests: Mapping[str, Fraction]
    """Of each pod."""
    pods: int = 1
    queue: str = ""
    priority: int = 0

    @property
    def time_limit(self) -> int:
        return self.requested_time or max(self.run_time, 1)


class Trace(NamedTuple):
    name: str
    jobs: list[TraceJob]
    notes: list[str]
    """What was left out."""
    numbers_its_queues: bool = False


class BadLine(Exception):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line
