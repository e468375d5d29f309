"""Kept-alive HTTP/1.1 connections to one server.

urllib3 opens them, with TLS and through any proxy, and httptools parses the replies. urllib3's own
request path costs several times the CPU, which would be most of what a worker spends.
"""

import re
import select
import socket
from collections import deque
from collections.abc import Generator, Mapping
from contextlib import closing, suppress
from typing import Any

import httptools
from urllib3.connection import HTTPConnection, HTTPSConnection, ProxyConfig
from urllib3.util import parse_url

from shared.errors import Problem
from shared.kube.credentials import Credentials

_CONNECT_SECONDS = 5
_MOST_IDLE = 64
_LONGEST_HEAD = 1 << 20
_PATH = re.compile(r"[!-~]+")
_HEADER_VALUE = re.compile(r"[ -~]*")

# A peer that vanished is noticed in 20 s, even on a watch that has nothing to say.
_SOCKET_OPTIONS = [
    (socket.IPPROTO_TCP, socket.TCP_NODELAY, 1),
    (socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1),
    *(
        (socket.IPPROTO_TCP, getattr(socket, name), value)
        for name, value in (("TCP_KEEPIDLE", 5), ("TCP_KEEPINTVL", 5), ("TCP_KEEPCNT", 3))
        if hasattr(socket, name)
    ),
]


class _Parsed:
    """What the parser has found so far. It calls these methods by name."""

    def __init__(self) -> None:
        self.headers: dict[bytes, bytes] = {}
        self.body: list[bytes] = []
        self.has_head = self.is_complete = False

    def on_header(self, name: bytes, value: bytes) -> None:
        name = name.lower()
        self.headers[name] = self.headers[name] + b", " + value if name in self.headers else value

    def on_headers_complete(self) -> None:
        self.has_head = True

    def on_body(self, body: bytes) -> None:
        self.body.append(body)

    def on_message_complete(self) -> None:
        self.is_complete = True


class Reply:
    """Reading it to its end frees its connection for the next request. Faults raise OSError."""

    def __init__(self, connection: socket.socket, idle: deque[socket.socket]) -> None:
        self._connection, self._idle = connection, idle
        self._parsed = _Parsed()
        self._parser = httptools.HttpResponseParser(self._parsed)
        received = 0
        while not self._parsed.has_head:
            if (received := received + self._receive()) > _LONGEST_HEAD:
                raise ConnectionError("its reply's headers are too long")
        self.status = self._parser.get_status_code()

    def header(self, name: str) -> str:
        return self._parsed.headers.get(name.lower().encode(), b"").decode(errors="replace")

    def chunks(self) -> Generator[bytes, None, None]:
        parsed, is_reusable = self._parsed, False
        try:
            while True:
                if parsed.body:
                    chunk, parsed.body = b"".join(parsed.body), []
                    yield chunk
                if parsed.is_complete:
                    break
                self._receive()
            is_reusable = self._has_length and self.header("Connection").lower() != "close"
        finally:
            if is_reusable and len(self._idle) < _MOST_IDLE:
                self._idle.append(self._connection)
            else:
                self._connection.close()

    def read(self, most: int | None = None) -> bytes:
        data = bytearray()
        with closing(self.chunks()) as chunks:
            for chunk in chunks:
                data += chunk
                if most and len(data) >= most:
                    break
        return bytes(data[:most])

    @property
    def _has_length(self) -> bool:
        """If not, the reply ends when its connection does."""
        headers = self._parsed.headers
        return b"content-length" in headers or b"transfer-encoding" in headers

    def _receive(self) -> int:
        if data := self._connection.recv(1 << 16):
            try:
                self._parser.feed_data(data)
            except (httptools.HttpParserError, httptools.HttpParserUpgrade):
                raise ConnectionError("its reply is not HTTP") from None
        elif self._parsed.has_head and not self._has_length:
            self._parsed.is_complete = True
        else:
            raise ConnectionError("it closed the connection")
        return len(data)


class Connections:
    """Safe to share between threads, but not across a fork."""

    def __init__(self, credentials: Credentials) -> None:
        self._credentials = credentials
        self._server = parse_url(credentials.server)
        self._idle: deque[socket.socket] = deque()

    def send(
        self,
        method: str,
        path: str,
        headers: Mapping[str, str],
        payload: bytes,
        silence: float | None,
    ) -> Reply:
        """Sends it once, and never again: a request whose reply is lost may have been acted on."""
        if not (_PATH.fullmatch(path) and _HEADER_VALUE.fullmatch("".join(headers.values()))):
            raise Problem("a request's path or token has characters that HTTP cannot carry")
        lines = [
            f"{method} {(self._server.path or '').rstrip('/')}{path} HTTP/1.1",
            f"Host: {self._server.netloc}",
            f"Content-Length: {len(payload)}",
            *(f"{name}: {value}" for name, value in headers.items()),
            "\r\n",
        ]
        connection = self._take_idle() or self._open()
        try:
            if connection.gettimeout() != silence:
                connection.settimeout(silence)
            # A server may refuse a large request, and say why, before it has read all of it.
            with suppress(BrokenPipeError, ConnectionResetError):
                connection.sendall("\r\n".join(lines).encode() + payload)
            return Reply(connection, self._idle)
        except BaseException:
            connection.close()
            raise

    def _take_idle(self) -> socket.socket | None:
        """One that has something to say has been closed by the server."""
        with suppress(IndexError):
            while True:
                connection, poll = self._idle.pop(), select.poll()
                poll.register(connection, select.POLLIN)
                if not poll.poll(0):
                    return connection
                connection.close()
        return None

    def _open(self) -> socket.socket:
        credentials, server = self._credentials, self._server
        proxy = parse_url(credentials.proxy) if credentials.proxy else None
        first = proxy or server
        options: dict[str, Any] = {"timeout": _CONNECT_SECONDS, "socket_options": _SOCKET_OPTIONS}
        if proxy:
            options |= {"proxy": proxy, "proxy_config": ProxyConfig(None, False, None, None)}
        if server.scheme == "https":
            options["ssl_context"] = credentials.tls
            options["server_hostname"] = credentials.tls_server_name
        kind = HTTPSConnection if server.scheme == "https" else HTTPConnection
        port = first.port or (443 if first.scheme == "https" else 80)
        opener = kind(str(first.host).strip("[]"), port, **options)
        if proxy:
            opener.set_tunnel(str(server.host), server.port, scheme=str(proxy.scheme))
        opener.connect()
        connection: socket.socket = opener.sock
        return connection
