"""Prometheus metrics. They are read from Redis, so every watch process gives the same figures."""

from collections.abc import Iterator, Mapping
from itertools import accumulate, product

from prometheus_client import CollectorRegistry, make_wsgi_app
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from shared.api.schedule import Outcome
from shared.counters import COUNTERS, HISTOGRAMS, SCHEDULED_RUNS, SUM, Histogram
from shared.errors import Problem
from shared.http_server import serve_in_background
from shared.store.keys import Key
from shared.store.ledgers import LedgerReader
from shared.store.metrics import read_backlog, read_lateness, read_totals
from shared.store.scripts import Scripts
from workers.registry import CONTROLLERS

_SCHEDULING = ("cronjobs", "raycronjobs", "rayjobs")
_ENDINGS = set(Outcome) - {Outcome.PENDING, Outcome.RUNNING}
_BACKLOG_GAUGES = {
    "synced": ("batchyard_controller_synced", "1 if the controller's kinds are all listed."),
    "waiting": ("batchyard_waiting_keys", "Keys that wait for a worker."),
    "failing": ("batchyard_failing_keys", "Keys whose turns keep failing."),
    "changes": ("batchyard_mailbox_depth", "Changes and alarms that no turn has handled yet."),
    "longest_wait": ("batchyard_mailbox_age_seconds", "The longest current wait for a worker."),
}


class StoreCollector(Collector):
    def __init__(self, scripts: Scripts) -> None:
        self._scripts = scripts

    def collect(self) -> Iterator[Metric]:
        try:
            metrics = [*self._backlog(), *self._lateness(), *self._totals(), *self._controllers()]
        except Problem:
            metrics = []
        yield GaugeMetricFamily("batchyard_redis_up", "1 if Redis answers.", value=bool(metrics))
        yield from metrics

    def _backlog(self) -> Iterator[Metric]:
        counts = {
            controller.name: read_backlog(self._scripts, controller.name, controller.streams)
            for controller in CONTROLLERS.values()
        }
        for field, (name, help_text) in _BACKLOG_GAUGES.items():
            gauge = GaugeMetricFamily(name, help_text, labels=["controller"])
            for controller, backlog in counts.items():
                gauge.add_metric([controller], getattr(backlog, field))
            yield gauge

    def _lateness(self) -> Iterator[Metric]:
        lateness = read_lateness(self._scripts)
        yield GaugeMetricFamily(
            "batchyard_tick_lateness_seconds",
            "How long the earliest tick has waited for beat.",
            value=lateness.tick_seconds,
        )
        # On Kubernetes, Prometheus gives the label `namespace` to the pod that it scrapes.
        overdue = GaugeMetricFamily(
            "batchyard_overdue_schedules",
            "Schedules with no recent success.",
            labels=["schedule_namespace"],
        )
        for namespace, count in sorted(lateness.overdue.items()):
            overdue.add_metric([namespace], count)
        yield overdue

    def _totals(self) -> Iterator[Metric]:
        totals = read_totals(self._scripts)
        for series in product(_SCHEDULING, _ENDINGS):  # Prometheus misses a rise from no series.
            totals[SCHEDULED_RUNS.name].setdefault(series, 0)
        for counter in COUNTERS:
            family = CounterMetricFamily(counter.name, counter.help, labels=counter.labels)
            for values, total in sorted(totals[counter.name].items()):
                family.add_metric(values, total)
            yield family
        for histogram in HISTOGRAMS:
            yield _histogram(histogram, totals[histogram.name])

    def _controllers(self) -> Iterator[Metric]:
        for controller in CONTROLLERS.values():
            if controller.metrics:
                yield from controller.metrics(LedgerReader(self._scripts, Key(controller.name)))


def _histogram(histogram: Histogram, totals: Mapping[tuple[str, ...], float]) -> Metric:
    family = HistogramMetricFamily(histogram.name, histogram.help, labels=histogram.labels)
    bounds = [*map(floatToGoString, histogram.bounds), "+Inf"]
    for values in sorted({series[:-1] for series in totals}):
        counts = accumulate(totals.get((*values, str(n)), 0) for n in range(len(bounds)))
        family.add_metric(values, list(zip(bounds, counts, strict=True)), totals[*values, SUM])
    return family


def serve_metrics(scripts: Scripts, port: int) -> None:
    registry = CollectorRegistry()
    registry.register(StoreCollector(scripts))
    serve_in_background(make_wsgi_app(registry), "metrics", port)
