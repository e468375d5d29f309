"""HTTP to the API server. Every request has a deadline, and only a 429 is repeated here."""

import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlencode

import orjson
import urllib3

from shared.api.nesting import parse_json
from shared.api.resources import Json
from shared.counters import API_REQUESTS
from shared.errors import Unreachable
from shared.kube.connections import Connections, Reply
from shared.kube.credentials import Credentials
from shared.kube.errors import ApiError, RelayError, error_from_status

Query = Mapping[str, str | int | None]
Throttle = Callable[[], None] | None
"""Called before each request, and returns when it may go."""

_REPLY_SECONDS = 35
_PATIENCE_SECONDS = 10
_LONGEST_ERROR = 1 << 16
_WARNING = re.compile(r'299 \S+ "((?:[^"\\]|\\.)*)"')


class Transport:
    """Safe to share between threads, but not across a fork."""

    def __init__(
        self, load_credentials: Callable[[], Credentials], throttle: Throttle = None
    ) -> None:
        self._throttle = throttle
        self._load_credentials = load_credentials
        self._connect()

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
        with self._one_line_errors():
            response = self._send(method, path, query, payload, content_type, _REPLY_SECONDS)
            data = response.read()
        if on_warning:
            for text in _WARNING.findall(response.header("Warning")):
                on_warning(re.sub(r"\\(.)", r"\1", text))
        try:
            reply: Json = parse_json(data)
        except orjson.JSONDecodeError:
            raise Unreachable(f"{self.credentials.server} did not answer in JSON") from None
        return reply

    def stream(self, path: str, query: Query, silence: float | None = None) -> Iterator[bytes]:
        """Yields a reply as it arrives. `silence` seconds without a byte mean a dead connection."""
        with self._one_line_errors():
            yield from self._send("GET", path, query, None, "application/json", silence).chunks()

    def relay(
        self, method: str, path: str, body: Any, headers: Mapping[str, str], seconds: float
    ) -> Iterator[bytes]:
        """For what the API server passes on to another server, whose reply may be anything.

        Yields a successful reply as it arrives. Any other raises RelayError, or ApiError if it is
        the API server's own.
        """
        payload = None if body is None else orjson.dumps(body)
        with self._one_line_errors():
            response = self._open(method, path, payload, dict(headers), seconds, "PROXY")
            if response.status >= 300:
                raise _relayed_error(response.status, response.read(_LONGEST_ERROR))
            yield from response.chunks()

    def _connect(self) -> None:
        self.credentials = self._load_credentials()
        self._connections = Connections(self.credentials)

    def _send(
        self,
        method: str,
        path: str,
        query: Query | None,
        payload: bytes | None,
        content_type: str,
        silence: float | None,
    ) -> Reply:
        if given := {name: value for name, value in (query or {}).items() if value is not None}:
            path += "?" + urlencode(given)
        counted_as, patience = "WATCH" if "watch" in given else method, _PATIENCE_SECONDS
        while True:
            headers = {"Content-Type": content_type}
            response = self._open(method, path, payload, headers, silence, counted_as)
            if response.status < 300:
                return response
            error = _error_from_reply(response.status, response.read())
            if (delay := _retry_after(response)) is None or (patience := patience - delay) < 0:
                break
            time.sleep(delay)
        if response.status == 401:  # Certificates rotate too, and only a reload picks them up.
            self._connect()
            raise ApiError(401, f"{self.credentials.server} refused our credentials: {error}")
        raise error

    def _open(
        self,
        method: str,
        path: str,
        payload: bytes | None,
        headers: dict[str, str],
        silence: float | None,
        counted_as: str,
    ) -> Reply:
        if self._throttle:
            self._throttle()
        headers["User-Agent"] = "batchyard"
        if authorization := self.credentials.authorization():
            headers["Authorization"] = authorization
        try:
            response = self._connections.send(method, path, headers, payload or b"", silence)
        except Exception:
            API_REQUESTS.add(counted_as, "none")
            raise
        API_REQUESTS.add(counted_as, response.status)
        return response

    @contextmanager
    def _one_line_errors(self) -> Iterator[None]:
        try:
            yield
        except (urllib3.exceptions.HTTPError, OSError) as error:
            cause = error.__cause__ or error
            reason = getattr(cause, "strerror", None) or str(cause) or type(cause).__name__
            server = self.credentials.server
            raise Unreachable(f"cannot reach the API server at {server}: {reason}") from None


def _retry_after(response: Reply) -> int | None:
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
