"""Admission's metrics, from the ledger. Those that Kueue has too go by its names."""

from collections.abc import Iterator

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from workers.controllers.admission.ledger import Ledger
from workers.controllers.admission.records import Figures, Tally
from workers.controllers.admission.tables import Source
from workers.controllers.admission.tree import split_pair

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


def collect(source: Source) -> Iterator[Metric]:
    ledger = Ledger(source)
    tallies, figures = ledger.queue_tallies.all(), ledger.figures.all()
    queues = {
        name: vars(tallies.get(name, Tally())) | vars(figures.get(name, Figures()))
        for name in sorted(tallies.keys() | figures.keys())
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
                flavor, resource = split_pair(pair)
                value = queue[field].get(pair, 0) / (1000 if resource == "cpu" else 1)
                gauge.add_metric([queue["cohort"], name, flavor, resource], value)
        yield gauge
    yield from _from_figures(figures)


def _from_figures(figures: dict[str, Figures]) -> Iterator[Metric]:
    status = GaugeMetricFamily(
        "kueue_cluster_queue_status", "1 for the queue's state.", labels=[*_QUEUE, "status"]
    )
    reserved = CounterMetricFamily(
        "kueue_quota_reserved_workloads", "Reservations of quota.", labels=_QUEUE
    )
    evicted = CounterMetricFamily(
        "kueue_evicted_workloads", "Evictions.", labels=[*_QUEUE, "reason"]
    )
    for name, each in sorted(figures.items()):
        for state in ("pending", "active", "terminating"):
            status.add_metric([name, state], state == each.state)
        reserved.add_metric([name], each.reservations)
        for reason, count in each.evictions.items():
            evicted.add_metric([name, reason], count)
    yield from (status, reserved, evicted)
