"""Prometheus metrics. They are read from Redis, so every watch process gives the same figures."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, start_http_server
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from shared.errors import Problem
from shared.store.keys import Key
from shared.store.ledgers import LedgerReader
from shared.store.scripts import Scripts
from shared.store.upkeep import take_census
from workers.controllers import CONTROLLERS

_GAUGES = {
    "synced": ("batchyard_controller_synced", "1 if the controller's kinds are all listed."),
    "waiting": ("batchyard_waiting_keys", "Keys that wait for a worker."),
    "failing": ("batchyard_failing_keys", "Keys whose turns keep failing."),
}


class _StoreCollector(Collector):
    def __init__(self, scripts: Scripts) -> None:
        self._scripts = scripts

    def collect(self) -> Iterator[Metric]:
        try:
            counts = {
                controller.name: take_census(self._scripts, controller.name, controller.streams)
                for controller in CONTROLLERS.values()
            }
            own = [
                metric
                for controller in CONTROLLERS.values()
                if controller.metrics
                for metric in controller.metrics(LedgerReader(self._scripts, Key(controller.name)))
            ]
        except Problem:
            counts, own = {}, []
        yield from own
        yield GaugeMetricFamily("batchyard_redis_up", "1 if Redis answers.", value=bool(counts))
        for field, (name, meaning) in _GAUGES.items():
            gauge = GaugeMetricFamily(name, meaning, labels=["controller"])
            for controller, census in counts.items():
                gauge.add_metric([controller], getattr(census, field))
            yield gauge


def serve_metrics(scripts: Scripts, port: int) -> None:
    registry = CollectorRegistry()
    registry.register(_StoreCollector(scripts))
    try:
        start_http_server(port, registry=registry)
    except OSError as error:
        raise Problem(
            f"cannot serve metrics on port {port} ({error.strerror}): change BATCHYARD_METRICS_PORT"
        ) from None
