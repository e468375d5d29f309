"""The HTTP under every request, against a server that sends exactly the bytes it is given."""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace

import pytest

from shared.errors import Problem, Unreachable
from shared.kube.credentials import load_credentials
from shared.kube.kubeconfig import Cluster, Context, User
from shared.kube.transport import Transport

OK = b"HTTP/1.1 200 OK\r\n"
EMPTY = OK + b"Content-Length: 2\r\n\r\n{}"


@contextmanager
def served(*connections, token=None, is_proxy=False):
    """Each connection answers its requests with the given replies, and is then closed."""
    heads = []

    def serve(replies):
        with server.accept()[0] as peer, peer.makefile("rb") as requests, suppress(ConnectionError):
            for reply in replies:
                heads.append(b"".join(iter(requests.readline, b"\r\n")).decode())
                peer.sendall(reply)

    with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor(1) as pool:
        server.settimeout(30)
        url = f"http://127.0.0.1:{server.getsockname()[1]}"
        api, proxy = ("http://localhost:1", url) if is_proxy else (f"{url}/prefix/", None)
        cluster = Cluster.model_validate({"server": api, "proxy-url": proxy})
        credentials = load_credentials(Context("", "", cluster, User(), ""))
        credentials = replace(credentials, headers=[("Authorization", token)] if token else [])
        closed = [pool.submit(serve, replies) for replies in connections]
        yield Transport(credentials), heads, closed


@pytest.mark.parametrize(
    "reply",
    [
        OK + b'content-length: 7\r\n\r\n{"a":1}',
        OK + b'Transfer-Encoding: chunked\r\n\r\n3\r\n{"a\r\n4\r\n":1}\r\n0\r\n\r\n',
        OK + b'\r\n{"a":1}',
    ],
    ids=["length", "chunks", "until closed"],
)
def test_each_way_to_end_a_reply_is_read(reply):
    with served([reply]) as (client, heads, _):
        assert client.request("GET", "/a") == {"a": 1}
    assert heads[0].startswith("GET /prefix/a HTTP/1.1\r\n")


def test_a_connection_is_used_again_until_the_server_closes_it():
    with served([EMPTY, EMPTY], [EMPTY]) as (client, heads, closed):
        client.request("GET", "/1")
        client.request("GET", "/2")
        closed[0].result()
        client.request("GET", "/3")
    assert len(heads) == 3


def test_what_is_left_of_a_reply_is_never_taken_for_the_next():
    with served([OK + b"Content-Length: 9\r\n\r\nabc"], [EMPTY]) as (client, _, _):
        assert next(client.stream("/", {})) == b"abc"
        assert client.request("GET", "/") == {}


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (b"", "closed the connection"),
        (OK + b"Content-Length: 9\r\n\r\n{}", "closed the connection"),
        (OK + b"Transfer-Encoding: chunked\r\n\r\n2\r\n{}\r\n", "closed the connection"),
        (b"SSH-2.0-OpenSSH\r\n", "not HTTP"),
        (OK + b"A: " + b"a" * (2 << 20), "too long"),
    ],
    ids=["nothing", "short", "no last chunk", "another protocol", "endless"],
)
def test_a_broken_reply_is_an_error_and_the_request_is_not_repeated(reply, reason):
    with served([reply]) as (client, heads, _), pytest.raises(Unreachable, match=reason):
        client.request("POST", "/")
    assert len(heads) == 1


def test_every_warning_is_heard():
    reply = OK + b'Warning: 299 - "one"\r\nWarning: 299 - "two"\r\nContent-Length: 2\r\n\r\n{}'
    warnings = []
    with served([reply]) as (client, _, _):
        client.request("POST", "/", on_warning=warnings.append)
    assert warnings == ["one", "two"]


@pytest.mark.parametrize(("path", "token"), [("/a b", None), ("/", "hush\r\nX-Other: 1")])
def test_text_cannot_become_a_header(path, token):
    with served(token=token) as (client, _, _), pytest.raises(Problem, match="carry") as raised:
        client.request("GET", path)
    assert "hush" not in str(raised.value)


def test_a_proxy_is_asked_to_forward_plain_http():
    with served([EMPTY, EMPTY], is_proxy=True) as (client, heads, _):
        assert client.request("GET", "/a") == client.request("GET", "/a") == {}
    assert [head.split()[:2] for head in heads] == [["GET", "http://localhost:1/a"]] * 2
