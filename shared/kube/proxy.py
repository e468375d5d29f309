"""Requests to the API server through an HTTP, HTTPS or SOCKS5 proxy."""

from collections.abc import Generator, Mapping
from typing import Any
from urllib.parse import unquote

import urllib3
from urllib3.contrib.socks import SOCKSProxyManager

from shared.kube.connections import CONNECT_SECONDS, MAX_IDLE, SOCKET_OPTIONS
from shared.kube.credentials import Credentials

# The kubeconfig has asked for insecure-skip-tls-verify, and kubectl does not warn of it either.
urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)


class ProxiedReply:
    def __init__(self, response: urllib3.BaseHTTPResponse) -> None:
        self._response, self.status = response, response.status

    def header(self, name: str) -> str:
        return self._response.headers.get(name, "")

    def chunks(self) -> Generator[bytes, None, None]:
        with self._response:
            while chunk := self._response.read1(1 << 16):
                yield chunk


class ProxiedConnections:
    def __init__(self, credentials: Credentials) -> None:
        self._server = credentials.server.rstrip("/")
        proxy = urllib3.util.parse_url(str(credentials.proxy))
        login = unquote(proxy.auth or "")
        options: dict[str, Any] = {"maxsize": MAX_IDLE, "socket_options": SOCKET_OPTIONS}
        if self._server.startswith("https:"):
            options["ssl_context"] = credentials.tls
            options["server_hostname"] = credentials.tls_server_name
        self._pools: urllib3.PoolManager
        if str(proxy.scheme).startswith("socks5"):
            # With socks5h the proxy resolves the server's name, as it does for kubectl.
            user, _, password = login.partition(":")
            url = f"socks5h://{proxy.host}:{proxy.port or 1080}"
            self._pools = SOCKSProxyManager(url, user or None, password or None, **options)
        else:
            headers = urllib3.make_headers(proxy_basic_auth=login or None)
            url = proxy._replace(auth=None).url
            self._pools = urllib3.ProxyManager(url, proxy_headers=headers, **options)

    def send(
        self,
        method: str,
        path: str,
        headers: Mapping[str, str],
        payload: bytes,
        read_timeout: float | None,
    ) -> ProxiedReply:
        response = self._pools.urlopen(
            method,
            self._server + path,
            body=payload,
            headers=headers,
            timeout=urllib3.Timeout(connect=CONNECT_SECONDS, read=read_timeout),
            retries=False,
            redirect=False,
            preload_content=False,
        )
        return ProxiedReply(response)
