"""Chooses the proxy for an API server, by the rules of kubectl and Go.

Python's own rules differ in which variable wins, and in what NO_PROXY matches.
"""

from collections.abc import Mapping
from contextlib import suppress
from ipaddress import ip_address, ip_network

from urllib3.exceptions import LocationParseError
from urllib3.util import Url, parse_url

from shared.errors import Problem

_NEVER_PROXIED = ("127.0.0.0/8", "::1")


def choose_proxy(server: Url, proxy_url: str | None, environment: Mapping[str, str]) -> Url | None:
    """A kubeconfig's proxy-url is used whatever NO_PROXY says."""
    if proxy_url:
        return _parse(proxy_url, "proxy-url")
    variable = f"{server.scheme}_proxy".upper()
    proxy, exempt = (
        environment.get(name) or environment.get(name.lower(), "")
        for name in (variable, "NO_PROXY")
    )
    host = str(server.host).strip("[]")
    port = server.port or (443 if server.scheme == "https" else 80)
    entries = (*_NEVER_PROXIED, *exempt.lower().split(","))
    if not proxy or host == "localhost" or any(_matches(e.strip(), host, port) for e in entries):
        return None
    return _parse(proxy if "://" in proxy else f"http://{proxy}", variable)


def _parse(text: str, name: str) -> Url:
    """The error does not quote the URL, which may hold a password."""
    with suppress(LocationParseError):
        url = parse_url(text)
        if url.host and url.scheme in ("http", "https", "socks5", "socks5h"):
            return url
    raise Problem(f"write {name} as http://HOST:PORT, https://HOST:PORT or socks5://HOST:PORT")


def _matches(entry: str, host: str, port: int) -> bool:
    """`a.com` matches itself and its subdomains. `.a.com` and `*.a.com` match only the latter."""
    if entry == "*":
        return True
    if entry.count(":") == 1 or entry.startswith("["):
        entry = entry.removesuffix(f":{port}").strip("[]")
    try:
        address = ip_address(host)
    except ValueError:
        suffix = "." + entry.removeprefix("*.").removeprefix(".")
        return bool(entry) and (host == entry or host.endswith(suffix))
    with suppress(ValueError):
        return address in ip_network(entry, strict=False)
    return False
