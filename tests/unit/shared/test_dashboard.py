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


def no_proxy(*_):
    raise Unreachable("no route from the control plane")


def direct(head_status, relay=no_proxy, **fields):
    cluster = ray_cluster(**fields) | {"status": {"head": head_status}}
    kube = SimpleNamespace(get=lambda *_: cluster, transport=SimpleNamespace(relay=relay))
    return Dashboard.of(kube, "default", "ray", direct=True)


def on_loopback(port, relay=no_proxy):
    token = {"name": "RAY_AUTH_TOKEN", "value": "secret"}
    head = {
        "rayStartParams": {"dashboard-port": str(port)},
        "template": {"spec": {"containers": [{"name": "ray", "env": [token]}]}},
    }
    return direct({"podIP": "127.0.0.1", "serviceIP": "127.0.0.1"}, relay, head=head)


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
        with pytest.raises(Unreachable, match=r"Connection refused.*NetworkPolicy"):
            on_loopback(closed.getsockname()[1]).job("any")


def test_where_only_the_api_server_is_let_in_its_proxy_is_used_from_then_on():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        dashboard = on_loopback(closed.getsockname()[1], lambda *_: [b'{"status": "RUNNING"}'])

        assert dashboard.job("any").status == "RUNNING"
        assert dashboard.address is None


@pytest.mark.parametrize(("service_ip", "port"), [("192.0.2.1", 8265), ("192.0.2.2", 80)])
def test_a_services_own_port_is_used_unless_it_is_headless(service_ip, port):
    service = {"spec": {"ports": [{"name": "dashboard", "port": 80, "targetPort": 8265}]}}
    status = {"podIP": "192.0.2.1", "serviceIP": service_ip}
    assert direct(status, head={"headService": service}).address == (service_ip, port)


def test_a_service_that_is_an_alias_of_another_host_is_not_dialled():
    with pytest.raises(Problem, match="has no address"):
        direct({"podIP": "192.0.2.1"})
