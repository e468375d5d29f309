"""Kueue's histograms of how long Workloads waited, by ClusterQueue."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping
from itertools import accumulate

from prometheus_client.core import HistogramMetricFamily, Metric
from prometheus_client.utils import floatToGoString

from shared.api.conditions import find_condition, is_true
from shared.api.kueue.workload_status import ADMITTED, EVICTED, QUOTA_RESERVED
from shared.api.times import parse_time
from workers.controllers.admission.ledger import QueueMetrics
from workers.controllers.admission.transitions import NextStatus

_BOUNDS = (1, *(2.5 * 2**n for n in range(18)))
"""Kueue's, continued to almost four days. Counts are stored by position, with the sum last."""
_RESERVED = "kueue_quota_reserved_wait_time_seconds"
_ADMITTED = "kueue_admission_wait_time_seconds"
_CHECKED = "kueue_admission_checks_wait_time_seconds"
_MEANINGS = {
    _RESERVED: "The time from a Workload's creation or requeue until it got quota.",
    _ADMITTED: "The time from a Workload's creation or requeue until it was admitted.",
    _CHECKED: "The time from when a Workload got quota until it was admitted.",
}
_EMPTY = [0.0] * (len(_BOUNDS) + 2)


def waits_ended_by(after: NextStatus) -> dict[str, float]:
    """By metric, the waits that end if this status is written."""
    workload, now = after.workload, after.now
    if after.status.admission is None or workload.since(ADMITTED) is not None:
        return {}
    queued = workload.obj["metadata"]["creationTimestamp"]
    before = workload.status.conditions
    if find_condition(before, EVICTED) and (released := find_condition(before, ADMITTED)):
        queued = released.last_transition_time
    reserved_at, starts = workload.since(QUOTA_RESERVED), dict[str, float]()
    if reserved_at is None:
        starts[_RESERVED] = parse_time(queued)
    if is_true(after.status.conditions, ADMITTED):
        starts |= {_ADMITTED: parse_time(queued), _CHECKED: reserved_at or now}
    return {metric: max(0, now - start) for metric, start in starts.items()}


def observing(metrics: QueueMetrics, waits: Mapping[str, float]) -> QueueMetrics:
    histograms = dict(metrics.waits)
    for metric, seconds in waits.items():
        counts = histograms[metric] = list(histograms.get(metric, _EMPTY))
        counts[bisect_left(_BOUNDS, seconds)] += 1
        counts[-1] += seconds
    return metrics.but(waits=histograms)


def wait_histograms(reported: Mapping[str, QueueMetrics]) -> Iterator[Metric]:
    bounds = [*map(floatToGoString, _BOUNDS), "+Inf"]
    for metric, meaning in _MEANINGS.items():
        family = HistogramMetricFamily(metric, meaning, labels=["cluster_queue"])
        for queue, each in sorted(reported.items()):
            *counts, total = each.waits.get(metric, _EMPTY)
            family.add_metric([queue], list(zip(bounds, accumulate(counts), strict=True)), total)
        yield family
