"""Ray's Jobs API, reached directly from inside the cluster, or through the API server's proxy."""

import base64
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Self
from urllib.parse import quote

import orjson
import urllib3

from shared.api.events import keep_ends
from shared.api.model import Model
from shared.api.ray.access import (
    auth_of,
    dashboard_address,
    dashboard_service_port,
    head_service_name,
)
from shared.api.ray.cluster import RAY_CLUSTER, RayCluster
from shared.api.ray.job_status import RayStatus
from shared.api.resources import SECRET, SERVICE, Json
from shared.errors import Problem, Unreachable
from shared.kube.client import Kube
from shared.kube.errors import ApiError, RelayError

_CONNECT_SECONDS = 3
_REPLY_SECONDS = 10
_LONGEST_REPLY = 4 << 20
_LONGEST_LOG = 256 << 20
_CHUNK = 1 << 16


class TokenRefused(Problem):
    """The dashboard wants another token."""


class SubmissionRefused(Problem):
    """Ray will never accept this request."""


class _NotConnected(Unreachable):
    """No connection was made, so the request may be sent another way."""


class JobInfo(Model):
    status: RayStatus
    message: str | None = None
    start_time: int | None = None
    """In milliseconds, as is `end_time`."""
    end_time: int | None = None


@dataclass
class Dashboard:
    """No error or message from here contains the token."""

    kube: Kube
    namespace: str
    service: str
    port: int
    token: str = field(default="", repr=False)
    address: tuple[str, int] | None = None
    """Where to connect directly. Without it, requests go through the API server."""

    @classmethod
    def of(cls, kube: Kube, namespace: str, cluster_name: str, *, direct: bool = False) -> Self:
        """It dials no name, since the cluster's author could make that an alias of any host."""
        found = kube.get(RAY_CLUSTER, namespace, cluster_name)
        if found is None:
            raise Problem(f"the RayCluster {cluster_name} does not exist")
        cluster = RayCluster.read(found)
        service = head_service_name(cluster_name, cluster.spec)
        port = dashboard_service_port(cluster.spec)
        address = dashboard_address(cluster) if direct else None
        if address and not address[0]:
            raise Problem(f"the Service {service} has no address")
        return cls(kube, namespace, service, port, _token(kube, cluster), address)

    def job(self, submission_id: str) -> JobInfo | None:
        reply = self._ask_of(submission_id, "GET")
        if reply is None:
            return None
        message = keep_ends(self._hide_token(str(reply.get("message") or "")))
        return JobInfo.read(reply | {"message": message})

    def submit(self, request: Json) -> None:
        """Submitting an id that Ray already has does nothing."""
        try:
            self._call("POST", "", request)
        except RelayError as error:
            if "Please use a different submission_id" in error.body:
                return
            kind = SubmissionRefused if error.code == 400 else Problem
            raise kind(self._describe(error)) from None

    def stop(self, submission_id: str) -> None:
        """Only asks. The job ends a moment later."""
        self._ask_of(submission_id, "POST", "/stop")

    def logs(self, submission_id: str) -> str | None:
        reply = self._ask_of(submission_id, "GET", "/logs", _LONGEST_LOG)
        return None if reply is None else self._hide_token(str(reply.get("logs", "")))

    def _ask_of(
        self, submission_id: str, method: str, action: str = "", limit: int = _LONGEST_REPLY
    ) -> Json | None:
        """None if Ray, and not something on the way to it, says that there is no such job."""
        try:
            return self._call(method, quote(submission_id, safe="") + action, limit=limit)
        except RelayError as error:
            if error.code == 404 and "does not exist" in error.body:
                return None
            raise Problem(self._describe(error)) from None

    def _call(
        self, method: str, path: str, body: Json | None = None, limit: int = _LONGEST_REPLY
    ) -> Json:
        headers = {"Content-Type": "application/json"}
        if self.token:  # The proxy strips Authorization.
            headers["x-ray-authorization"] = f"Bearer {self.token}"
        data, deadline = bytearray(), time.monotonic() + 2 * _REPLY_SECONDS
        try:
            for chunk in self._send(method, f"/api/jobs/{path}", body, headers):
                data += chunk
                if len(data) > limit or time.monotonic() > deadline:
                    raise Problem(f"the reply of {self._title} is too long, or too slow")
            reply = orjson.loads(data)
        except RelayError as error:
            if error.code in (401, 403):
                raise TokenRefused(f"{self._title} did not accept the cluster's token") from None
            raise
        except Unreachable as error:
            raise Unreachable(f"{self._title} did not answer: {error}") from None
        except orjson.JSONDecodeError:
            reply = None
        if not isinstance(reply, dict):
            raise Problem(f"{self._title} did not answer in JSON")
        return reply

    def _send(
        self, method: str, path: str, body: Json | None, headers: dict[str, str]
    ) -> Iterator[bytes]:
        """A NetworkPolicy may admit only the API server. Its proxy is then used from there on."""
        url = f"{SERVICE.path(self.namespace, self.service)}:{self.port}/proxy{path}"
        proxied = partial(self.kube.transport.relay, method, url, body, headers, _REPLY_SECONDS)
        if self.address is None:
            yield from proxied()
            return
        try:
            yield from _send_directly(self.address, method, path, body, headers)
        except _NotConnected as not_connected:
            try:
                yield from proxied()
            except (ApiError, Unreachable):
                raise not_connected from None
            self.address = None

    @property
    def _title(self) -> str:
        return f"the dashboard at {self.service}:{self.port}"

    def _describe(self, error: RelayError) -> str:
        """Ray answers with a traceback, whose last line is the cause."""
        last_line = self._hide_token(error.body).strip().rpartition("\n")[2]
        return keep_ends(f"{self._title} answered {error.code}: {last_line}")

    def _hide_token(self, text: str) -> str:
        return text.replace(self.token, "[token]") if self.token else text


def _send_directly(
    address: tuple[str, int], method: str, path: str, body: Json | None, headers: dict[str, str]
) -> Iterator[bytes]:
    """Follows no redirect, and repeats no request. A reply that is an error raises RelayError."""
    payload = None if body is None else orjson.dumps(body)
    timeout = urllib3.Timeout(connect=_CONNECT_SECONDS, read=_REPLY_SECONDS)
    try:
        with (
            urllib3.HTTPConnectionPool(*address, timeout=timeout, retries=False) as pool,
            pool.urlopen(
                method, path, payload, headers, preload_content=False, decode_content=False
            ) as reply,
        ):
            if reply.status >= 300:
                raise RelayError(reply.status, reply.read(_LONGEST_REPLY).decode(errors="replace"))
            while chunk := reply.read1(_CHUNK):
                yield chunk
    except (urllib3.exceptions.HTTPError, OSError) as error:
        cause = error.__cause__ or error
        reason = getattr(cause, "strerror", None) or type(cause).__name__
        if isinstance(error, urllib3.exceptions.ConnectTimeoutError):  # Also if it was refused.
            fix = "If a NetworkPolicy is in the way, admit batchyard's workers"
            raise _NotConnected(f"cannot reach {address[0]}: {reason}. {fix}") from None
        raise Unreachable(f"cannot reach {address[0]}: {reason}") from None


def _token(kube: Kube, cluster: RayCluster) -> str:
    auth = auth_of(cluster, cluster.status.batchyard.default_auth_mode)
    token = str(auth.token.get("value", ""))
    if source := auth.secret:
        secret = kube.get(SECRET, cluster.metadata.namespace, source["name"]) or {}
        if source["key"] not in secret.get("data", {}):
            raise Problem(f"the Secret {source['name']} with the key {source['key']} is missing")
        token = base64.b64decode(secret["data"][source["key"]]).decode(errors="replace")
    token = token.strip()
    if not (token.isascii() and token.isprintable()):  # The HTTP library's error would quote it.
        raise Problem(f"the token of {cluster.metadata.name} must be one line of ASCII")
    return token
