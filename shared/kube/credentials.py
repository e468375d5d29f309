"""Turns a kubeconfig's context into TLS settings and headers, by kubectl's rules."""

import base64
import math
import os
import ssl
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

from urllib3.exceptions import LocationParseError
from urllib3.util import Url, parse_url

from shared.errors import Problem
from shared.kube.kubeconfig import Cluster, Context, User
from shared.kube.plugins import ask_auth_provider, run_exec_plugin
from shared.kube.proxy import choose_proxy

Headers = Sequence[tuple[str, str]]

_REREAD_TOKEN_SECONDS = 60


@dataclass(frozen=True)
class Credentials:
    context: Context
    server: str
    proxy: Url | None = field(repr=False)
    headers: Headers = field(repr=False)
    tls: ssl.SSLContext | None = None
    """None if the server speaks plain HTTP."""
    expires: float = math.inf

    @property
    def has_expired(self) -> bool:
        return time.time() >= self.expires


@dataclass(frozen=True, repr=False)
class _Login:
    authorization: str | None = None
    certificate: bytes | None = None
    key: bytes | None = None
    expires: float = math.inf


def load_credentials(context: Context) -> Credentials:
    """Reads the files that the context names, and runs its plugin."""
    try:
        return _credentials(context)
    except (Problem, OSError) as error:
        raise Problem(f"cannot use {context.source}: {error}") from None


def _credentials(context: Context) -> Credentials:
    cluster, user = context.cluster, context.user
    authority = _file_or_data(
        "certificate-authority", cluster.certificate_authority, cluster.certificate_authority_data
    )
    server = _server(cluster)
    proxy = choose_proxy(server, cluster.proxy_url, os.environ)
    url, headers = server.url.rstrip("/"), list(_impersonation(user))
    if server.scheme == "http":  # No credential is sent in the clear.
        return Credentials(context, url, proxy, headers)
    login = _login(user, cluster, authority)
    if login.authorization:
        headers.append(("Authorization", login.authorization))
    return Credentials(context, url, proxy, headers, _tls(cluster, authority, login), login.expires)


def _server(cluster: Cluster) -> Url:
    scheme = "" if "://" in cluster.server else "http://"
    with suppress(LocationParseError):
        url = parse_url(scheme + cluster.server)
        if url.host and url.scheme in ("http", "https"):
            return Url(url.scheme, host=url.host, port=url.port, path=url.path)
    raise Problem("write the cluster's server as https://HOST:PORT")


def _impersonation(user: User) -> Iterator[tuple[str, str]]:
    if not user.as_user:
        if user.as_uid or user.as_groups or user.as_user_extra:
            raise Problem("as-uid, as-groups and as-user-extra need a user's name in `as`")
        return
    yield "Impersonate-User", user.as_user
    if user.as_uid:
        yield "Impersonate-Uid", user.as_uid
    for group in user.as_groups:
        yield "Impersonate-Group", group
    for key, values in user.as_user_extra.items():
        for value in values:
            yield f"Impersonate-Extra-{quote(key, safe='')}", value


def _login(user: User, cluster: Cluster, authority: bytes | None) -> _Login:
    certificate = _file_or_data(
        "client-certificate", user.client_certificate, user.client_certificate_data
    )
    key = _file_or_data("client-key", user.client_key, user.client_key_data)
    token, expires = user.token, math.inf
    if user.token_file and (user.token_file.exists() or not token):
        token = user.token_file.read_text(errors="replace").strip()
        expires = time.time() + _REREAD_TOKEN_SECONDS
    elif user.auth_provider and not token:
        token, expires = ask_auth_provider(user.auth_provider), time.time() + _REREAD_TOKEN_SECONDS
    elif user.exec and not (token or certificate or user.username):
        given = run_exec_plugin(user.exec, cluster, authority)
        token, certificate, key = given.token, given.client_certificate_data, given.client_key_data
        expires = given.expiration_timestamp.timestamp() if given.expiration_timestamp else expires
    if not user.username:
        return _Login(token and f"Bearer {token}", certificate, key, expires)
    if token:
        raise Problem("the user has both a token and a username: keep one")
    pair = base64.b64encode(f"{user.username}:{user.password}".encode()).decode()
    return _Login(f"Basic {pair}", certificate, key)


def _tls(cluster: Cluster, authority: bytes | None, login: _Login) -> ssl.SSLContext:
    if authority and cluster.insecure_skip_tls_verify:
        raise Problem("both certificate-authority and insecure-skip-tls-verify are set: keep one")
    try:
        tls = ssl.create_default_context(cadata=authority and authority.decode("ascii", "ignore"))
    except ssl.SSLError:
        raise Problem("the certificate-authority is not a certificate in PEM") from None
    tls.verify_flags &= ~ssl.VERIFY_X509_STRICT  # Many clusters' CAs predate these rules.
    tls.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # Go trusts an intermediate without its root.
    if cluster.insecure_skip_tls_verify:
        tls.check_hostname = False
        tls.verify_mode = ssl.CERT_NONE
    if login.certificate:
        with tempfile.NamedTemporaryFile(buffering=0) as file:  # Python loads keys only from files.
            file.write(login.certificate + b"\n" + (login.key or b""))
            try:
                tls.load_cert_chain(file.name, password="")
            except ssl.SSLError:
                raise Problem("the client certificate and key are not a pair in PEM") from None
    return tls


def _file_or_data(name: str, file: Path | None, data: bytes | None) -> bytes | None:
    if file and data:
        raise Problem(f"both {name} and {name}-data are set: keep one")
    content = file.read_bytes() if file else data
    if content == b"":  # An empty certificate-authority would mean trusting the system's.
        raise Problem(f"the {name} is empty")
    return content
