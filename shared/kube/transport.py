"""HTTP to the API server. Every request has a deadline, and only a 401 or 429 is repeated here."""

import re
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from typing import Any, NamedTuple, Self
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
OnWarning = Callable[[str], None] | None
_Reply = Reply | ProxiedReply

_JSON = "application/json"
_REPLY_SECONDS = 35
_MAX_RETRY_SECONDS = 10
_MAX_ERROR_BYTES = 1 << 20
_MAX_REQUEST_MIB = 3
"""The API server's own limit. It hangs up on a larger request, and its answer may be lost."""
_PATH = re.compile(r"[!-~]+")
_HEADER_VALUE = re.compile(r"[^\x00-\x1f\x7f]*")
_WARNING = re.compile(r'299 \S+ "((?:[^"\\]|\\.)*)"')

# For started requests that find no open connection, so that their handshakes overlap. The threads
# start on first use, which is after Celery has forked.
_connecting = ThreadPoolExecutor(16, thread_name_prefix="connect")


class Started(NamedTuple):
    result: Callable[[], Json]
    """Waits for the reply. It must be called, unless the request has been cancelled."""
    cancel: Callable[[], bool] = lambda: False
    """Succeeds only if the request has not been sent yet."""


class _Sent(NamedTuple):
    """A request in flight. Its timeouts include the time spent on other requests' replies."""

    verb: str
    credentials: Credentials
    receive: Callable[[float | None], _Reply]
    read_timeout: float | None
    at: float

    def seconds_ago(self) -> int:
        return int(time.monotonic() - self.at)

    def sooner_by(self, seconds: int) -> Self:
        timeout = self.read_timeout and max(self.read_timeout - seconds, 0.01)
        return self._replace(read_timeout=timeout)

    def reply(self) -> _Reply:
        try:
            response = self.receive(self.sooner_by(self.seconds_ago()).read_timeout)
        except Exception:
            API_REQUESTS.add(self.verb, "none")
            raise
        API_REQUESTS.add(self.verb, response.status)
        return response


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
        content_type: str = _JSON,
        on_warning: OnWarning = None,
    ) -> Json:
        return self._start(method, path, body, query, content_type, on_warning)()

    def start(self, method: str, path: str, body: Any, on_warning: OnWarning = None) -> Started:
        """Returns without waiting for the reply. So one thread can keep many requests in flight,
        for a third of the CPU that a thread for each takes."""
        if self._connections.can_send_without_waiting:
            return Started(self._start(method, path, body, None, _JSON, on_warning))
        queued = _connecting.submit(self.request, method, path, body, on_warning=on_warning)
        return Started(queued.result, queued.cancel)

    def stream(self, path: str, query: Query, read_timeout: float | None = None) -> Iterator[bytes]:
        """Yields a reply as it arrives. It gives up after `read_timeout` idle seconds."""
        with self._network_errors():
            wait = self._send("GET", path, query, None, _JSON, read_timeout)
            yield from wait().chunks()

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
            response = self._open(method, path, payload, headers, seconds, "PROXY").reply()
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

    def _start(
        self,
        method: str,
        path: str,
        body: Any,
        query: Query | None,
        content_type: str,
        on_warning: OnWarning,
    ) -> Callable[[], Json]:
        with self._network_errors():
            wait = self._send(method, path, query, _payload(body), content_type, _REPLY_SECONDS)
        return partial(self._read_json, wait, on_warning)

    def _read_json(self, wait: Callable[[], _Reply], on_warning: OnWarning) -> Json:
        with self._network_errors():
            response = wait()
            data = b"".join(response.chunks())
        if on_warning:
            for text in _WARNING.findall(response.header("Warning")):
                on_warning(re.sub(r"\\(.)", r"\1", text))
        try:
            reply: Json = parse_json(data)
        except orjson.JSONDecodeError:
            raise Unreachable(f"{self.credentials.server} did not answer in JSON") from None
        return reply

    def _send(
        self,
        method: str,
        path: str,
        query: Query | None,
        payload: bytes | None,
        content_type: str,
        read_timeout: float | None,
    ) -> Callable[[], _Reply]:
        """Returns a function that waits for a successful reply."""
        if given := {name: value for name, value in (query or {}).items() if value is not None}:
            path += "?" + urlencode(given)
        verb, headers = "WATCH" if "watch" in given else method, {"Content-Type": content_type}
        send = partial(self._open, method, path, payload, headers, read_timeout, verb)
        self._renew_if_expired()
        return partial(self._wait_for_success, send(), send)

    def _wait_for_success(self, sent: _Sent, send_again: Callable[[], _Sent]) -> _Reply:
        late = sent.seconds_ago()
        time_left, is_renewed = _MAX_RETRY_SECONDS - late, False
        while True:
            used, waited = sent.credentials, sent.seconds_ago()
            response = sent.reply()
            if response.status < 300:
                return response
            error = _error_from_reply(response.status, _error_body(response))
            if response.status == 401 and not is_renewed:  # The server has not acted on it.
                self._renew(used, used.context.reread())
                if is_renewed := self.credentials.server == used.server:
                    sent = send_again().sooner_by(late)
                    continue
            if (delay := _retry_after(response)) is None or (time_left := time_left - delay) < 0:
                break
            time.sleep(max(0, delay - waited))
            sent = send_again().sooner_by(late)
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
    ) -> _Sent:
        if self._throttle:
            self._throttle()
        connections = self._connections
        sent = [("User-Agent", "batchyard"), *headers.items(), *connections.credentials.headers]
        if not (_PATH.fullmatch(path) and _HEADER_VALUE.fullmatch("".join(v for _, v in sent))):
            raise Problem("a request's path or token has characters that HTTP cannot carry")
        try:
            receive = connections.send(method, path, sent, payload or b"", read_timeout)
        except Exception:
            API_REQUESTS.add(verb, "none")
            raise
        return _Sent(verb, connections.credentials, receive, read_timeout, time.monotonic())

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


def _payload(body: Any) -> bytes | None:
    payload = None if body is None else orjson.dumps(body)
    if payload and len(payload) > _MAX_REQUEST_MIB << 20:
        raise ApiError(
            413,
            f"the object is too large: it has {len(payload):,} bytes, and the API server takes"
            f" at most {_MAX_REQUEST_MIB} MiB. Keep large data in a volume or an image",
        )
    return payload


def _error_body(response: _Reply) -> bytes:
    data = b""
    with closing(response.chunks()) as chunks:
        for chunk in chunks:
            if len(data := data + chunk) > _MAX_ERROR_BYTES:
                break
    return data


def _retry_after(response: _Reply) -> int | None:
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
