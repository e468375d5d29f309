"""Keep-alive HTTP/1.1 connections straight to the API server, with replies parsed by httptools.

A request through urllib3 costs six times the CPU, so urllib3 is used only to reach a proxy.
"""

import select
import socket
import ssl
from collections import deque
from collections.abc import Callable, Generator
from contextlib import suppress
from functools import partial

import httptools
from urllib3.util import parse_url

from shared.kube.credentials import Credentials, Headers

CONNECT_SECONDS = 5
MAX_IDLE = 64
_MAX_HEADER_BYTES = 1 << 20

# A peer that vanished is noticed in 20 s, even on a watch with no events.
SOCKET_OPTIONS = [
    (socket.IPPROTO_TCP, socket.TCP_NODELAY, 1),
    (socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1),
    *(
        (socket.IPPROTO_TCP, getattr(socket, name), value)
        for name, value in (("TCP_KEEPIDLE", 5), ("TCP_KEEPINTVL", 5), ("TCP_KEEPCNT", 3))
        if hasattr(socket, name)
    ),
]


class _ParserCallbacks:
    """Collects what the parser finds. httptools calls these methods by name."""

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
        self._parsed = _ParserCallbacks()
        self._parser = httptools.HttpResponseParser(self._parsed)
        received = 0
        while not self._parsed.has_head:
            if (received := received + self._receive()) > _MAX_HEADER_BYTES:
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
            if is_reusable and len(self._idle) < MAX_IDLE:
                self._idle.append(self._connection)
            else:
                self._connection.close()

    @property
    def _has_length(self) -> bool:
        """Without a length, the reply ends when its connection does."""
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


class DirectConnections:
    """Safe to share between threads, but not across a fork."""

    def __init__(self, credentials: Credentials) -> None:
        self.credentials = credentials
        self._server = parse_url(credentials.server)
        self._idle: deque[socket.socket] = deque()

    @property
    def can_send_without_waiting(self) -> bool:
        return bool(self._idle)

    def send(
        self, method: str, path: str, headers: Headers, payload: bytes, read_timeout: float | None
    ) -> Callable[[float | None], Reply]:
        """Returns a function that waits so many seconds for the reply.

        It never retries, since a request whose reply is lost may have been acted on.
        """
        lines = [
            f"{method} {(self._server.path or '').rstrip('/')}{path} HTTP/1.1",
            f"Host: {self._server.netloc}",
            f"Content-Length: {len(payload)}",
            *(f"{name}: {value}" for name, value in headers),
            "\r\n",
        ]
        connection = self._take_idle() or self._open()
        try:
            _set_timeout(connection, read_timeout)
            # A server may refuse a large request, and say why, before it has read all of it.
            with suppress(BrokenPipeError, ConnectionResetError, ssl.SSLEOFError):
                connection.sendall("\r\n".join(lines).encode() + payload)
        except BaseException:
            connection.close()
            raise
        return partial(self._receive, connection)

    def _receive(self, connection: socket.socket, seconds: float | None) -> Reply:
        try:
            _set_timeout(connection, seconds)
            return Reply(connection, self._idle)
        except BaseException:
            connection.close()
            raise

    def _take_idle(self) -> socket.socket | None:
        """An idle connection that is readable has been closed by the server, and is dropped."""
        with suppress(IndexError):
            while True:
                connection, poll = self._idle.pop(), select.poll()
                poll.register(connection, select.POLLIN)
                if not poll.poll(0):
                    return connection
                connection.close()
        return None

    def _open(self) -> socket.socket:
        host, tls = str(self._server.host).strip("[]"), self.credentials.tls
        address = host, self._server.port or (443 if tls else 80)
        connection = socket.create_connection(address, CONNECT_SECONDS)
        for option in SOCKET_OPTIONS:
            connection.setsockopt(*option)
        name = self.credentials.context.cluster.tls_server_name or host
        return tls.wrap_socket(connection, server_hostname=name) if tls else connection


def _set_timeout(connection: socket.socket, seconds: float | None) -> None:
    if connection.gettimeout() != seconds:  # Setting it is a system call.
        connection.settimeout(seconds)
