"""A dashboard that is reached directly, here on loopback."""

import socket
import threading
from http.server import ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from shared.dashboard import Dashboard
from shared.errors import Problem, Unreachable
from tests.support.ray import ray_cluster
from tests.support.ray_contract import DashboardContract
from tests.support.ray_stand_in import DashboardHandler, Head


def direct(head_status, **fields):
    """Its client can only read the cluster, so nothing can go through the API server."""
    cluster = ray_cluster(**fields) | {"status": {"head": head_status}}
    return Dashboard.of(SimpleNamespace(get=lambda *_: cluster), "default", "ray", direct=True)


def on_loopback(port):
    token = {"name": "RAY_AUTH_TOKEN", "value": "secret"}
    head = {
        "rayStartParams": {"dashboard-port": str(port)},
        "template": {"spec": {"containers": [{"name": "ray", "env": [token]}]}},
    }
    return direct({"podIP": "127.0.0.1", "serviceIP": "127.0.0.1"}, head=head)


class TestDirectly(DashboardContract):
    @pytest.fixture
    def dashboard(self):
        handler = type("Handler", (DashboardHandler,), {"head": Head("secret")})
        with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
            threading.Thread(target=server.serve_forever, args=(0.01,)).start()
            yield on_loopback(server.server_port)
            server.shutdown()


def test_a_closed_port_is_named_with_the_way_around():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(Unreachable, match=r"Connection refused.*RAY_USE_KUBERNETES_PROXY"):
            on_loopback(closed.getsockname()[1]).job("any")


@pytest.mark.parametrize(("service_ip", "port"), [("192.0.2.1", 8265), ("192.0.2.2", 80)])
def test_a_services_own_port_is_used_unless_it_is_headless(service_ip, port):
    service = {"spec": {"ports": [{"name": "dashboard", "port": 80, "targetPort": 8265}]}}
    status = {"podIP": "192.0.2.1", "serviceIP": service_ip}
    assert direct(status, head={"headService": service}).address == (service_ip, port)


def test_a_service_that_is_an_alias_of_another_host_is_not_dialled():
    with pytest.raises(Problem, match="has no address"):
        direct({"podIP": "192.0.2.1"})
