"""A ClusterQueue's `batchyard.io/min-runtime`: its Workloads are not preempted before that."""

from collections.abc import Mapping

from shared.api.times import parse_duration
from shared.errors import Problem

MIN_RUNTIME_ANNOTATION = "batchyard.io/min-runtime"
_LONGEST_SECONDS = 366 * 24 * 3600


def read_min_runtime(annotations: Mapping[str, str]) -> float:
    """In seconds, and 0 without the annotation."""
    try:
        seconds = parse_duration(annotations.get(MIN_RUNTIME_ANNOTATION, "0").strip())
    except Problem as problem:
        raise Problem(f"{MIN_RUNTIME_ANNOTATION} has no effect, as {problem}") from None
    if seconds > _LONGEST_SECONDS:
        raise Problem(f"{MIN_RUNTIME_ANNOTATION} has no effect, as it is longer than a year")
    return seconds
