"""Liveness and readiness, served as /livez and /readyz on BATCHYARD_HEALTH_PORT.

A process is live while each of its loops makes progress. An outage of Redis or of the API server
makes it unready and leaves it live, since a restart would not help.
"""

import time
from collections.abc import Mapping
from functools import partial
from wsgiref.types import StartResponse, WSGIEnvironment

from shared.http_server import serve_in_background
from shared.settings import settings

_QUIET_SECONDS = 15


class Heartbeat:
    """When one loop last made progress, and whether it had a problem."""

    def __init__(self) -> None:
        self._at = time.monotonic()
        self._problem = "starting"

    def beat(self, problem: str = "") -> None:
        """Call it after each iteration. `problem` says what kept the loop from doing its work."""
        self._at, self._problem = time.monotonic(), problem

    def why_dead(self, now: float) -> str:
        return self._silence(now, settings().health_stall_seconds)

    def why_unready(self, now: float) -> str:
        return self.why_dead(now) or self._silence(now, _QUIET_SECONDS) or self._problem

    def _silence(self, now: float, allowed: float) -> str:
        return f"no progress for {now - self._at:.0f} s" if now - self._at > allowed else ""


_CHECKS = {"/livez": Heartbeat.why_dead, "/readyz": Heartbeat.why_unready}


def _answer(
    heartbeats: Mapping[str, Heartbeat], request: WSGIEnvironment, start: StartResponse
) -> list[bytes]:
    status, text = "404 Not Found", "ask for /livez or /readyz\n"
    if check := _CHECKS.get(request["PATH_INFO"]):
        reasons = ((name, check(each, time.monotonic())) for name, each in heartbeats.items())
        failed = "".join(f"{name}: {reason}\n" for name, reason in reasons if reason)
        status, text = ("503 Service Unavailable", failed) if failed else ("200 OK", "ok\n")
    start(status, [("Content-Type", "text/plain; charset=utf-8")])
    return [text.encode()]


def serve_health(heartbeats: Mapping[str, Heartbeat]) -> None:
    """Does nothing unless a port is set."""
    if port := settings().health_port:
        serve_in_background(partial(_answer, heartbeats), "health", port)
