"""Requests to the API server through an HTTP, HTTPS or SOCKS5 proxy."""

import base64
from collections.abc import Callable, Generator
from typing import Any
from urllib.parse import unquote

import urllib3
from urllib3.contrib.socks import SOCKSProxyManager

from shared.kube.connections import CONNECT_SECONDS, MAX_IDLE, SOCKET_OPTIONS
from shared.kube.credentials import Credentials, Headers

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
    can_send_without_waiting = False

    def __init__(self, credentials: Credentials, proxy: urllib3.util.Url) -> None:
        self.credentials = credentials
        self._pool = _pool_manager(credentials, proxy).connection_from_url(credentials.server)
        # An HTTP proxy forwards a plain request by its whole URL. All others go through a tunnel.
        is_forwarded = not credentials.tls and str(proxy.scheme).startswith("http")
        path = urllib3.util.parse_url(credentials.server).path or ""
        self._prefix = credentials.server if is_forwarded else path

    def send(
        self, method: str, path: str, headers: Headers, payload: bytes, read_timeout: float | None
    ) -> Callable[[float | None], ProxiedReply]:
        """urllib3 waits for the reply itself, so what this returns has it at once."""
        # urllib3 would encode a header in Latin-1, and the API server reads UTF-8.
        encoded = [(name, value.encode().decode("latin-1")) for name, value in headers]
        response = self._pool.urlopen(
            method,
            self._prefix + path,
            body=payload,
            headers=urllib3.HTTPHeaderDict(encoded),
            timeout=urllib3.Timeout(connect=CONNECT_SECONDS, read=read_timeout),
            retries=False,
            redirect=False,
            assert_same_host=False,
            preload_content=False,
        )
        return lambda _: ProxiedReply(response)


def _pool_manager(credentials: Credentials, proxy: urllib3.util.Url) -> urllib3.PoolManager:
    options: dict[str, Any] = {"maxsize": MAX_IDLE, "socket_options": SOCKET_OPTIONS}
    options["ssl_context"] = credentials.tls
    options["server_hostname"] = credentials.context.cluster.tls_server_name
    user, _, password = map(unquote, (proxy.auth or "").partition(":"))
    if str(proxy.scheme).startswith("socks5"):
        # With socks5h the proxy resolves the server's name, as it does for kubectl.
        url = f"socks5h://{proxy.host}:{proxy.port or 1080}"
        return SOCKSProxyManager(url, user or None, password or None, **options)
    login = base64.b64encode(f"{user}:{password}".encode()).decode()
    return urllib3.ProxyManager(
        proxy._replace(auth=None).url,
        proxy_headers={"Proxy-Authorization": f"Basic {login}"} if proxy.auth else None,
        proxy_ssl_context=credentials.tls,  # kubectl checks a proxy against the cluster's CA too.
        **options,
    )
