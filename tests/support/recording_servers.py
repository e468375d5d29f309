"""API servers and proxies on loopback that record how a client reached them."""

import base64
import json
import select
import socket
import ssl
import threading
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler
from ipaddress import ip_address
from socketserver import StreamRequestHandler, ThreadingTCPServer

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

_PODS = {"name": "pods", "kind": "Pod", "namespaced": True, "verbs": ["list"]}
_DISCOVERY = {
    "api": {"kind": "APIVersions", "versions": ["v1"]},
    "apis": {"kind": "APIGroupList", "groups": []},
    "v1": {"kind": "APIResourceList", "groupVersion": "v1", "resources": [_PODS]},
}
_NO_PODS = {"apiVersion": "v1", "kind": "PodList", "metadata": {"resourceVersion": "1"}}
# Go never proxies a loopback address. 0.0.0.0 is not one, yet Linux connects it to 127.0.0.1.
PROXIED_HOST = "0.0.0.0"


def write_certificates(folder):
    """Writes NAME.crt and NAME.key. The root signs the intermediate, which signs the rest."""
    addresses = [x509.IPAddress(ip_address(each)) for each in ("127.0.0.1", PROXIED_HOST)]
    is_ca, now, keys = x509.BasicConstraints(True, None), datetime.now(UTC), {}
    for name, issuer, extension in (
        ("root", "root", is_ca),
        ("stranger", "stranger", is_ca),
        ("intermediate", "root", is_ca),
        ("server", "intermediate", x509.SubjectAlternativeName([*addresses, x509.DNSName("api")])),
        ("client", "intermediate", x509.BasicConstraints(False, None)),
    ):
        key = keys[name] = ec.generate_private_key(ec.SECP256R1())
        names = (x509.Name.from_rfc4514_string(f"CN={each}") for each in (issuer, name))
        life = now - timedelta(days=1), now + timedelta(days=1)
        builder = x509.CertificateBuilder(*names, key.public_key(), len(keys), *life)
        signed = builder.add_extension(extension, False).sign(keys[issuer], hashes.SHA256())
        pem, unlocked = serialization.Encoding.PEM, serialization.NoEncryption()
        (folder / f"{name}.crt").write_bytes(signed.public_bytes(pem))
        (folder / f"{name}.key").write_bytes(
            key.private_bytes(pem, serialization.PrivateFormat.PKCS8, unlocked)
        )


def server_tls(folder):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    for name in ("root", "intermediate"):
        tls.load_verify_locations(folder / f"{name}.crt")
    tls.load_cert_chain(folder / "server.crt", folder / "server.key")
    tls.verify_mode = ssl.CERT_OPTIONAL
    return tls


class _Server(ThreadingTCPServer):
    daemon_threads = True

    def finish_request(self, request, address):
        with suppress(OSError):  # Such as when the client does not trust us.
            peer = self.tls.wrap_socket(request, server_side=True) if self.tls else request
            with peer:
                super().finish_request(peer, address)


@contextmanager
def serving(handler, name, seen, tls=None):
    """Yields the port. The handler notes what it sees in the dictionary `seen`."""
    with _Server(("127.0.0.1", 0), handler) as server:
        server.name, server.seen, server.tls = name, seen, tls
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


class ApiServer(BaseHTTPRequestHandler):
    """Lists no pods, to any token but `stale`."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        path = self.path.partition("?")[0]
        if path.endswith("/pods"):
            self._record(path)
        body = json.dumps(_DISCOVERY.get(path.rpartition("/")[2], _NO_PODS)).encode()
        self.send_response_only(401 if self.headers["Authorization"] == "Bearer stale" else 200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)

    def _record(self, path):
        seen = self.server.seen
        seen |= {"server": self.server.name, "path": path}
        for name in map(str.lower, self.headers):
            if name.startswith(("authorization", "impersonate-", "proxy-")):
                seen[name] = "|".join(self.headers.get_all(name)).encode("latin-1").decode()
        if self.server.tls and (certificate := self.connection.getpeercert()):
            seen["certificate"] = certificate["subject"][0][0][1]


class HttpProxy(ApiServer):
    """Tunnels to the port on loopback, whatever the host. It answers a forwarded request itself."""

    def do_CONNECT(self):
        host, _, port = self.path.rpartition(":")
        login = base64.b64decode(self.headers.get("Proxy-Authorization", "").removeprefix("Basic "))
        self.server.seen["proxy"] = f"{self.server.name} {login.decode()}@{host}"
        self.send_response_only(200)
        self.end_headers()
        _tunnel(self.connection, int(port))
        self.close_connection = True


class SocksProxy(StreamRequestHandler):
    """Tunnels to the port on loopback, whatever the host."""

    def handle(self):
        read, login = self.rfile.read, ""

        def counted():
            return read(read(1)[0])

        read(1)
        has_password = 2 in counted()
        self.wfile.write(b"\5\2" if has_password else b"\5\0")
        if has_password:
            read(1)
            login = f"{counted().decode()}:{counted().decode()}"
            self.wfile.write(b"\1\0")
        host = counted().decode() if read(4)[3] == 3 else ip_address(read(4))
        port = int.from_bytes(read(2))
        self.server.seen["proxy"] = f"{self.server.name} {login}@{host}"
        self.wfile.write(b"\5\0\0\1" + bytes(6))
        _tunnel(self.connection, port)


def _tunnel(client, port):
    with socket.create_connection(("127.0.0.1", port)) as server:
        while True:
            for source in select.select([client, server], [], [])[0]:
                if not (data := source.recv(1 << 16)):
                    return
                (server if source is client else client).sendall(data)
