"""Redis servers and Sentinels of a test's own, on loopback and behind passwords.

With TLS, they also demand a client certificate.
"""

import secrets
import subprocess

import redis

from batchyard.local.binaries import install_binaries
from batchyard.local.certificates import Authority
from batchyard.local.component import free_port
from tests.support.waiting import eventually


class RedisServers:
    """Leaving it kills every server that it started."""

    def __init__(self, folder, tls=False):
        self.folder, self.tls, self.password = folder, tls, secrets.token_hex(12) + "/@"
        self.processes = {}
        self.ca_file = None
        self.cert_file, self.key_file = str(folder / "client.crt"), str(folder / "client.key")
        if tls:
            authority = Authority(folder)
            authority.issue_server(folder / "server", ["127.0.0.1"], [])
            authority.issue_client(folder / "client")
            self.ca_file = str(authority.certificate)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for port in self.processes:
            self.kill(port)

    def url(self, host):
        return f"redis{'s' * self.tls}://:{self.password[:-2]}%2F%40@{host}/0"

    def client(self, port):
        files = {"ssl_certfile": self.cert_file, "ssl_keyfile": self.key_file}
        tls = {"ssl_ca_certs": self.ca_file, **files} if self.tls else {}
        return redis.Redis.from_url(self.url(f"127.0.0.1:{port}"), decode_responses=True, **tls)

    def start(self, *lines, port=None, sentinel=False):
        """Returns its port. On a port used before, it loads the last snapshot, if one was saved."""
        port = port or free_port()
        listening = [f"port {port}"]
        if self.tls:
            listening = [
                "port 0",
                f"tls-port {port}",
                "tls-auth-clients yes",
                "tls-replication yes",
            ]
            listening += ["tls-cert-file server.crt", "tls-key-file server.key"]
            listening += ["tls-client-cert-file client.crt", "tls-client-key-file client.key"]
            listening += ["tls-ca-cert-file ca.crt"]
        storing = ['save ""', f"dbfilename {port}.rdb", f"masterauth {self.password}"]
        lines = ["bind 127.0.0.1", f"requirepass {self.password}", *listening, *lines]
        path = self.folder / f"{port}.conf"
        path.write_text("\n".join(lines + ([] if sentinel else storing)))
        command = [install_binaries(print) / "valkey-server", path, *["--sentinel"] * sentinel]
        with (self.folder / f"{port}.log").open("a") as log:
            self.processes[port] = subprocess.Popen(command, cwd=self.folder, stdout=log)
        eventually(lambda: self._answers(port))
        return port

    def kill(self, port):
        self.processes[port].kill()
        self.processes[port].wait()

    def _answers(self, port):
        try:
            return self.client(port).ping()
        except redis.RedisError:
            return False
