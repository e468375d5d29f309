"""Stands between batchyard and the API server, on loopback, and can fail in the server's name."""

import random
import socket
import ssl
import threading
import time
from contextlib import suppress

_LINGER_SECONDS = 5


class Gateway:
    """It passes TLS through untouched, so the API server still checks every credential."""

    def __init__(self, plane, folder):
        plane.authority.issue_server(folder / "gateway", ["127.0.0.1"], [])
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._tls.load_cert_chain(folder / "gateway.crt", folder / "gateway.key")
        self._upstream = ("127.0.0.1", plane.api_port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._clients = set()
        self.failing = 0.0
        """The share of new connections that get a 429 or a 500."""
        self.errors_sent = 0
        self.kubeconfig = folder / "gateway.kubeconfig"
        self.kubeconfig.touch(0o600)
        ports = f":{plane.api_port}", f":{self._listener.getsockname()[1]}"
        self.kubeconfig.write_text(plane.kubeconfig.read_text().replace(*ports))

    def __enter__(self):
        _in_background(self._accept)
        return self

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def hang_up(self):
        """On the clients only. What they have sent still lands, and they do not hear of it."""
        for client in list(self._clients):
            with suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        while True:
            client, _ = self._listener.accept()
            _in_background(self._fail if random.random() < self.failing else self._relay, client)

    def _fail(self, client):
        with self._tls.wrap_socket(client, server_side=True) as secure:
            secure.settimeout(_LINGER_SECONDS)
            secure.recv(1 << 16)
            code = random.choice([429, 500])
            secure.sendall(b"HTTP/1.1 %d Failed\r\nConnection: close\r\n" % code)
            secure.sendall(b"Content-Length: 9\r\n\r\ntry later")
            self.errors_sent += 1
            while secure.recv(1 << 16):
                pass

    def _relay(self, client):
        with client, socket.create_connection(self._upstream) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._clients.add(client)
            _in_background(_copy, server, client)
            _copy(client, server, hang_up=False)
            self._clients.discard(client)
            time.sleep(_LINGER_SECONDS)  # A cancelled write may land without an audit record.
            server.shutdown(socket.SHUT_RDWR)


def _copy(source, target, hang_up=True):
    with suppress(OSError):
        while data := source.recv(1 << 16):
            target.sendall(data)
    if hang_up:
        target.shutdown(socket.SHUT_RDWR)


def _in_background(function, *arguments):
    def run():
        with suppress(OSError):
            function(*arguments)

    threading.Thread(target=run, daemon=True).start()
