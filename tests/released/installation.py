"""This checkout's batchyard on a control plane of its own, where the caller plays the kubelet."""

from contextlib import contextmanager
from types import SimpleNamespace

import urllib3
from prometheus_client.parser import text_string_to_metric_families

from batchyard.local.component import free_port
from batchyard.local.control_plane import ControlPlane
from tests.support import chart
from tests.support.deployment import Deployment
from tests.support.namespace import Namespace
from tests.support.ray_stand_in import RayStandIn
from tests.support.waiting import eventually


@contextmanager
def installation(home, logs):
    """Installs under the chart's accounts. batchyard's processes wait for `start`."""
    with ControlPlane(home) as plane:
        accounts = chart.install_without_pods(plane)
        # A pod stays terminating on a node that does not exist, unless this collector removes it.
        manager = plane.components["kube-controller-manager"]
        manager.command = [*manager.command, "--controllers=*,-pod-garbage-collector-controller"]
        plane.start("kube-controller-manager")
        with (
            RayStandIn(plane, plane.kube) as ray,
            Deployment(accounts, plane.redis_url, logs, BATCHYARD_LOG_LEVEL="debug") as deployment,
        ):
            yield SimpleNamespace(
                plane=plane, kube=plane.kube, ray=ray, deployment=deployment, folder=logs
            )


def start(site):
    site.metrics_port = free_port()
    watch = site.deployment.start("watch", BATCHYARD_METRICS_PORT=str(site.metrics_port))
    site.deployment.start("worker", "--concurrency", "2")
    site.deployment.start("beat")
    watch.wait_for("watching")


def scrape(site):
    page = urllib3.request("GET", f"http://127.0.0.1:{site.metrics_port}/metrics")
    return list(text_string_to_metric_families(page.data.decode()))


def wait_until_idle(site):
    """Returns once every object has been listed and reconciled, and no reconcile is failing."""

    def idle():
        values = {each.name: {s.value for s in each.samples} for each in scrape(site)}
        assert values["batchyard_controller_synced"] == {1}
        assert values["batchyard_mailbox_depth"] == values["batchyard_failing_keys"] == {0}
        return True

    eventually(idle, every=0.2)


class ExistingNamespace(Namespace):
    def __init__(self, kube, name):
        self.kube, self.name = kube, name
