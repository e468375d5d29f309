"""Many creates in flight at once, against a server that answers as each object's name says."""

import threading
from concurrent.futures import Future
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import orjson
import pytest

from shared.api.resources import POD
from shared.errors import Unreachable
from shared.kube import transport
from shared.kube.client import Kube
from shared.kube.connections import MAX_IDLE
from shared.kube.credentials import Credentials
from shared.kube.kubeconfig import Cluster, Context, User


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        name, server = orjson.loads(body)["metadata"]["name"], self.server
        answer = name.partition("-")[0] if name not in server.asked else "201"
        server.asked.append(name)
        if answer == "together":
            server.barrier.wait(30)
        if answer == "hang":
            server.ended.wait(30)
        if answer in ("hang", "drop"):
            self.close_connection = True
            return
        self.send_response_only(int(answer) if answer.isdigit() else 201)
        self.send_header("Retry-After", "3")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


class Server(ThreadingHTTPServer):
    request_queue_size = 100


@pytest.fixture
def server():
    """Its client has four connections open."""
    with Server(("127.0.0.1", 0), Handler) as server:
        server.asked, server.barrier, server.ended = [], threading.Barrier(4), threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        url = f"http://127.0.0.1:{server.server_port}"
        credentials = Credentials(Context("", "", Cluster(), User(), ""), url, None, [])
        server.kube = Kube(transport.Transport(credentials))
        try:
            create(server, *(f"together-first-{n}" for n in range(4)))
            server.asked.clear()
            yield server
        finally:
            server.ended.set()
            server.shutdown()


def create(server, *names):
    results = server.kube.create_all(POD, [{"metadata": {"name": name}} for name in names])
    return [each["metadata"]["name"] if isinstance(each, dict) else each.code for each in results]


def test_open_connections_carry_requests_together_without_threads(server, monkeypatch):
    monkeypatch.delattr(transport, "_connecting")
    names = [f"together-{n}" for n in range(4)]

    assert create(server, *names) == names


def test_each_result_is_in_its_objects_place_and_a_refusal_stops_no_other(server):
    names = [f"{403 if n % 7 == 0 else 201}-{n}" for n in range(2 * MAX_IDLE)]

    results = create(server, *names, "x" * (4 << 20))

    assert results == [403 if name.startswith("403") else name for name in names] + [413]


def test_an_outage_ends_the_sending_and_cancels_what_waits_for_a_connection(server, monkeypatch):
    queued = []
    busy = SimpleNamespace(submit=lambda *_, **__: queued.append(Future()) or queued[-1])
    monkeypatch.setattr(transport, "_connecting", busy)

    with pytest.raises(Unreachable, match="closed the connection"):
        create(server, "drop", *(f"201-{n}" for n in range(2 * MAX_IDLE)))

    assert len(server.asked) == 4
    assert [each.cancelled() for each in queued] == [True] * (MAX_IDLE - 4)


def test_requests_that_were_turned_away_together_wait_together(server, monkeypatch):
    waits = []
    clock = SimpleNamespace(sleep=waits.append, monotonic=lambda: sum(waits))
    monkeypatch.setattr(transport, "time", clock)

    assert create(server, "429-a", "429-b", "429-c") == ["429-a", "429-b", "429-c"]
    assert sum(waits) == 3


def test_the_time_spent_on_other_replies_counts_towards_a_timeout(server, monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: 0)
    monkeypatch.setattr(transport, "time", clock)
    request = server.kube.transport.start("POST", "/", {"metadata": {"name": "hang"}})
    clock.monotonic = lambda: 1000

    with pytest.raises(Unreachable, match="timed out"):
        request.result()
