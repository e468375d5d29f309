"""An API server that answers 429."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from shared.kube import transport
from shared.kube.credentials import Credentials
from shared.kube.errors import ApiError
from shared.kube.kubeconfig import Cluster, Context, User


@pytest.fixture
def ask(monkeypatch):
    """Given the server's answers: the result, the waits, and how often the throttle was asked."""

    def run(*answers):
        remaining, waits, throttled = list(answers), [], []

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                code, retry_after = remaining.pop(0)
                self.send_response_only(code)
                self.send_header("Retry-After", retry_after)
                self.send_header("Connection", "close")
                self.end_headers()
                self.wfile.write(b"{}")

        monkeypatch.setattr(transport, "time", SimpleNamespace(sleep=waits.append, monotonic=int))
        with HTTPServer(("127.0.0.1", 0), Handler) as server:
            threading.Thread(target=server.serve_forever, args=(0.01,)).start()
            url = f"http://127.0.0.1:{server.server_port}"
            credentials = Credentials(Context("", "", Cluster(), User(), ""), url, None, [])
            client = transport.Transport(credentials, lambda: throttled.append(True))
            try:
                result = client.request("POST", "/")
            except ApiError as error:
                result = error.code
            finally:
                server.shutdown()
        return result, waits, len(throttled)

    return run


def test_a_request_is_repeated_when_the_server_says(ask):
    assert ask((429, "2"), (429, "0"), (201, "")) == ({}, [2, 1], 3)


def test_a_long_overload_ends_in_the_error(ask):
    assert ask((429, "6"), (429, "6")) == (429, [6], 2)


@pytest.mark.parametrize("answer", [(429, ""), (429, "soon"), (500, "1"), (504, "1")])
def test_nothing_else_is_repeated(ask, answer):
    assert ask(answer) == (answer[0], [], 1)
