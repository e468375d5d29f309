"""The HTTP server behind health checks and metrics."""

import socket
import threading
from functools import partial
from socketserver import ThreadingMixIn
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer
from wsgiref.types import WSGIApplication

from shared.errors import Problem


class _Handler(WSGIRequestHandler):
    timeout = 5

    def log_message(self, *_: Any) -> None:
        pass


class _Server(ThreadingMixIn, WSGIServer):
    daemon_threads = True

    def server_bind(self) -> None:
        """A pod may have only an IPv6 address, and a kernel may be built without IPv6."""
        if socket.has_dualstack_ipv6():
            self.socket.close()
            self.socket = socket.socket(socket.AF_INET6)
            self.socket.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, False)
        super().server_bind()

    def handle_error(self, *_: Any) -> None:
        """A client that hangs up early is not worth a traceback."""


def serve_in_background(app: WSGIApplication, what: str, port: int) -> None:
    """Listens on every address, in IPv4 and IPv6."""
    try:
        server = _Server(("", port), _Handler)
    except OSError as error:
        fix = f"change BATCHYARD_{what.upper()}_PORT"
        raise Problem(f"cannot serve {what} on port {port} ({error.strerror}): {fix}") from None
    server.set_app(app)
    # It polls only to notice a shutdown, which nothing asks for.
    serve = partial(server.serve_forever, poll_interval=3600)
    threading.Thread(target=serve, name=what, daemon=True).start()
