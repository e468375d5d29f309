"""Liveness and readiness, served as /livez and /readyz on BATCHYARD_HEALTH_PORT.

A process is live while each of its loops makes progress. An outage of Redis or of the API server
makes it unready and leaves it live, since a restart would not help.
"""

import threading
import time
from collections.abc import Mapping
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from shared.errors import Problem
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


class _Handler(BaseHTTPRequestHandler):
    timeout = 5

    def __init__(self, heartbeats: Mapping[str, Heartbeat], *arguments: Any) -> None:
        self._heartbeats = heartbeats
        super().__init__(*arguments)

    def do_GET(self) -> None:
        if (check := _CHECKS.get(self.path)) is None:
            return self._answer(404, "ask for /livez or /readyz\n")
        reasons = (
            (name, check(heartbeat, time.monotonic()))
            for name, heartbeat in self._heartbeats.items()
        )
        failed = "".join(f"{name}: {reason}\n" for name, reason in reasons if reason)
        return self._answer(503 if failed else 200, failed or "ok\n")

    def log_message(self, *_: Any) -> None:
        pass

    def _answer(self, code: int, text: str) -> None:
        self.send_response(code)
        self.send_header("Content-Type", "text/plain; charset=utf-8")
        self.end_headers()
        self.wfile.write(text.encode())


class _Server(ThreadingHTTPServer):
    def handle_error(self, *_: Any) -> None:
        """A probe that hangs up early is not worth a traceback."""


def serve_health(heartbeats: Mapping[str, Heartbeat]) -> None:
    """Does nothing unless a port is set."""
    if (port := settings().health_port) is None:
        return
    try:
        server = _Server(("", port), partial(_Handler, heartbeats))
    except OSError as error:
        raise Problem(
            f"cannot serve health on port {port} ({error.strerror}): change BATCHYARD_HEALTH_PORT"
        ) from None
    threading.Thread(target=server.serve_forever, name="health", daemon=True).start()
