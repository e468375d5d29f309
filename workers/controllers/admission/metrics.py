"""Admission's metrics, from the ledger. Those that Kueue also has keep Kueue's names."""

from collections.abc import Iterator

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from shared.admission.entries import NO_USAGE, QueueUsage
from shared.admission.quota import split_flavor_resource
from shared.store.ledgers import LedgerReader
from workers.controllers.admission.ledger import METRICS, USAGE, QueueMetrics
from workers.controllers.admission.waits import wait_histograms

_QUEUE = ["cluster_queue"]
_COUNTS = {
    "pending": ("kueue_pending_workloads", "Workloads that wait for quota."),
    "assumed": ("batchyard_assumed_workloads", "Workloads whose admission is being written."),
    "reserving": ("kueue_reserving_active_workloads", "Workloads that hold quota."),
    "admitted": ("kueue_admitted_active_workloads", "Workloads that may run."),
}
_AMOUNTS = {
    "nominal": ("kueue_cluster_queue_nominal_quota", "The nominal quota."),
    "reserved": ("kueue_cluster_queue_resource_reservation", "What reserving Workloads hold."),
    "in_use": ("kueue_cluster_queue_resource_usage", "What admitted Workloads hold."),
}


def collect(reader: LedgerReader) -> Iterator[Metric]:
    usage = {row.name: QueueUsage.parse(row.text) for row in reader.rows([USAGE])}
    rows = reader.rows([METRICS])
    reported = {row.name: QueueMetrics.parse(row.text) or QueueMetrics() for row in rows}
    queues = {
        name: vars(usage.get(name, NO_USAGE)) | vars(reported.get(name, QueueMetrics()))
        for name in sorted(usage.keys() | reported.keys())
    }
    for field, (metric, meaning) in _COUNTS.items():
        gauge = GaugeMetricFamily(metric, meaning, labels=_QUEUE)
        for name, queue in queues.items():
            gauge.add_metric([name], queue[field])
        yield gauge
    for field, (metric, meaning) in _AMOUNTS.items():
        gauge = GaugeMetricFamily(metric, meaning, labels=["cohort", *_QUEUE, "flavor", "resource"])
        for name, queue in queues.items():
            for pair in queue["nominal"] | queue[field]:
                flavor, resource = split_flavor_resource(pair)
                value = queue[field].get(pair, 0) / (1000 if resource == "cpu" else 1)
                gauge.add_metric([queue["cohort"], name, flavor, resource], value)
        yield gauge
    yield from _states_and_counters(reported)
    yield from wait_histograms(reported)


def _states_and_counters(reported: dict[str, QueueMetrics]) -> Iterator[Metric]:
    status = GaugeMetricFamily(
        "kueue_cluster_queue_status", "1 for the queue's state.", labels=[*_QUEUE, "status"]
    )
    reserved = CounterMetricFamily(
        "kueue_quota_reserved_workloads", "Reservations of quota.", labels=_QUEUE
    )
    evicted = CounterMetricFamily(
        "kueue_evicted_workloads", "Evictions.", labels=[*_QUEUE, "reason"]
    )
    for name, each in sorted(reported.items()):
        for state in ("pending", "active", "terminating"):
            status.add_metric([name, state], state == each.state)
        reserved.add_metric([name], each.reservations)
        for reason, count in each.evictions.items():
            evicted.add_metric([name, reason], count)
    yield from (status, reserved, evicted)
