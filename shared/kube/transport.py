"""HTTP to the API server. Every request has a deadline, and only a 401 or 429 is repeated here."""

import re
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any
from urllib.parse import urlencode

import orjson
import urllib3

from shared.api.nesting import parse_json
from shared.api.resources import Json
from shared.counters import API_REQUESTS
from shared.errors import Problem, Unreachable
from shared.kube.connections import DirectConnections, Reply
from shared.kube.credentials import Credentials, load_credentials
from shared.kube.errors import ApiError, RelayError, error_from_status
from shared.kube.kubeconfig import Context
from shared.kube.proxied_connections import ProxiedConnections, ProxiedReply

Query = Mapping[str, str | int | None]
Throttle = Callable[[], None] | None
"""Called before each request, and returns when it may go."""

_REPLY_SECONDS = 35
_MAX_RETRY_SECONDS = 10
_MAX_ERROR_BYTES = 1 << 20
_MAX_REQUEST_MIB = 3
"""The API server's own limit. It hangs up on a larger request, and its answer may be lost."""
_PATH = re.compile(r"[!-~]+")
_HEADER_VALUE = re.compile(r"[^\x00-\x1f\x7f]*")
_WARNING = re.compile(r'299 \S+ "((?:[^"\\]|\\.)*)"')


class Transport:
    """Safe to share between threads, but not across a fork."""

    def __init__(self, credentials: Credentials, throttle: Throttle = None) -> None:
        self._throttle = throttle
        self._connections = _connections_for(credentials)
        self._renewing = threading.Lock()

    @property
    def credentials(self) -> Credentials:
        return self._connections.credentials

    @property
    def in_cluster(self) -> bool:
        return self.credentials.context.in_cluster

    def request(
        self,
        method: str,
        path: str,
        body: Any = None,
        *,
        query: Query | None = None,
        content_type: str = "application/json",
        on_warning: Callable[[str], None] | None = None,
    ) -> Json:
        payload = None if body is None else orjson.dumps(body)
        if payload and len(payload) > _MAX_REQUEST_MIB << 20:
            raise ApiError(
                413,
                f"the object is too large: it has {len(payload):,} bytes, and the API server takes"
                f" at most {_MAX_REQUEST_MIB} MiB. Keep large data in a volume or an image",
            )
        with self._network_errors():
            response = self._send(method, path, query, payload, content_type, _REPLY_SECONDS)
            data = b"".join(response.chunks())
        if on_warning:
            for text in _WARNING.findall(response.header("Warning")):
                on_warning(re.sub(r"\\(.)", r"\1", text))
        try:
            reply: Json = parse_json(data)
        except orjson.JSONDecodeError:
            raise Unreachable(f"{self.credentials.server} did not answer in JSON") from None
        return reply

    def stream(self, path: str, query: Query, read_timeout: float | None = None) -> Iterator[bytes]:
        """Yields a reply as it arrives. It gives up after `read_timeout` idle seconds."""
        with self._network_errors():
            response = self._send("GET", path, query, None, "application/json", read_timeout)
            yield from response.chunks()

    def relay(
        self, method: str, path: str, body: Any, headers: Mapping[str, str], seconds: float
    ) -> Iterator[bytes]:
        """Sends a request through the API server's service proxy, so the reply may be anything.

        Yields a successful reply as it arrives. Any other raises RelayError, or ApiError if it is
        the API server's own.
        """
        payload = None if body is None else orjson.dumps(body)
        self._renew_if_expired()
        with self._network_errors():
            response = self._open(method, path, payload, headers, seconds, "PROXY")
            if response.status >= 300:
                raise _relayed_error(response.status, _error_body(response))
            yield from response.chunks()

    def _renew_if_expired(self) -> None:
        if (credentials := self.credentials).has_expired:
            self._renew(credentials, credentials.context)

    def _renew(self, old: Credentials, context: Context) -> None:
        """A plugin may prompt, so only the first thread to find `old` useless renews it."""
        with self._renewing:
            if self.credentials is old:
                try:
                    self._connections = _connections_for(load_credentials(context))
                except Problem as problem:  # Callers wait this out, like any other outage.
                    raise Unreachable(str(problem)) from None

    def _send(
        self,
        method: str,
        path: str,
        query: Query | None,
        payload: bytes | None,
        content_type: str,
        read_timeout: float | None,
    ) -> Reply | ProxiedReply:
        if given := {name: value for name, value in (query or {}).items() if value is not None}:
            path += "?" + urlencode(given)
        verb, time_left = "WATCH" if "watch" in given else method, _MAX_RETRY_SECONDS
        headers, is_renewed = {"Content-Type": content_type}, False
        self._renew_if_expired()
        while True:
            used = self.credentials
            response = self._open(method, path, payload, headers, read_timeout, verb)
            if response.status < 300:
                return response
            error = _error_from_reply(response.status, _error_body(response))
            if response.status == 401 and not is_renewed:  # The server has not acted on it.
                self._renew(used, used.context.reread())
                if is_renewed := self.credentials.server == used.server:
                    continue
            if (delay := _retry_after(response)) is None or (time_left := time_left - delay) < 0:
                break
            time.sleep(delay)
        if response.status == 401:
            raise ApiError(401, f"{used.server} refused our credentials: {error}")
        raise error

    def _open(
        self,
        method: str,
        path: str,
        payload: bytes | None,
        headers: Mapping[str, str],
        read_timeout: float | None,
        verb: str,
    ) -> Reply | ProxiedReply:
        if self._throttle:
            self._throttle()
        connections = self._connections
        sent = [("User-Agent", "batchyard"), *headers.items(), *connections.credentials.headers]
        if not (_PATH.fullmatch(path) and _HEADER_VALUE.fullmatch("".join(v for _, v in sent))):
            raise Problem("a request's path or token has characters that HTTP cannot carry")
        try:
            response = connections.send(method, path, sent, payload or b"", read_timeout)
        except Exception:
            API_REQUESTS.add(verb, "none")
            raise
        API_REQUESTS.add(verb, response.status)
        return response

    @contextmanager
    def _network_errors(self) -> Iterator[None]:
        try:
            yield
        except (urllib3.exceptions.HTTPError, OSError) as error:
            cause = error.__cause__ or error
            reason = getattr(cause, "strerror", None) or str(cause) or type(cause).__name__
            server, proxy = self.credentials.server, self.credentials.proxy
            server += f" through the proxy {proxy.netloc}" if proxy else ""
            raise Unreachable(f"cannot reach the API server at {server}: {reason}") from None


def _connections_for(credentials: Credentials) -> DirectConnections | ProxiedConnections:
    if credentials.proxy:
        return ProxiedConnections(credentials, credentials.proxy)
    return DirectConnections(credentials)


def _error_body(response: Reply | ProxiedReply) -> bytes:
    data = b""
    with closing(response.chunks()) as chunks:
        for chunk in chunks:
            if len(data := data + chunk) > _MAX_ERROR_BYTES:
                break
    return data


def _retry_after(response: Reply | ProxiedReply) -> int | None:
    """An overloaded server turns a request away before acting on it, so any can be repeated."""
    seconds = response.header("Retry-After")
    is_asked = response.status == 429 and seconds.isdecimal() and len(seconds) < 6
    return max(int(seconds), 1) if is_asked else None


def _error_from_reply(code: int, data: bytes) -> ApiError:
    try:
        status = orjson.loads(data)
    except orjson.JSONDecodeError:
        status = None
    if not isinstance(status, dict) or status.get("kind") != "Status":  # A proxy answered.
        status = {"message": " ".join(data[:200].decode(errors="replace").split())}
    return error_from_status(status | {"code": code})


def _relayed_error(code: int, data: bytes) -> ApiError | RelayError:
    if data.startswith(b'{"kind":"Status"'):
        return _error_from_reply(code, data)
    return RelayError(code, data.decode(errors="replace"))
