"""How Redis is reached, by the store and by Celery alike: directly or through Sentinel."""

import ssl
from typing import Any
from urllib.parse import unquote, urlsplit

import redis

from shared.settings import settings

SOCKET_SECONDS = 5

_TIMEOUTS = {"socket_timeout": SOCKET_SECONDS, "socket_connect_timeout": SOCKET_SECONDS}


def connect() -> redis.Redis:
    """The client never retries, since a script whose reply was lost may already have run."""
    url = settings().redis_url.get_secret_value()
    options: dict[str, Any] = _TIMEOUTS | _tls() | {"decode_responses": True}
    if not settings().redis_sentinels:
        return redis.Redis.from_url(url, **options)
    parts = urlsplit(url)
    sentinel = redis.Sentinel(settings().sentinel_addresses, sentinel_kwargs=_sentinel_options())
    client: redis.Redis = sentinel.master_for(
        address(),
        db=int(parts.path[1:] or 0),
        username=unquote(parts.username or "") or None,
        password=unquote(parts.password or "") or None,
        ssl=bool(_tls()),
        **options,
    )
    return client


def address() -> str:
    """The host and port, or under Sentinel the primary's name. It holds no secret."""
    return urlsplit(settings().redis_url.get_secret_value()).netloc.rpartition("@")[2]


def broker_settings(**transport_options: Any) -> dict[str, Any]:
    url = settings().redis_url.get_secret_value()
    transport_options |= _TIMEOUTS
    if settings().redis_sentinels:
        parts = urlsplit(url)
        login = parts.netloc.removesuffix(address())
        sentinels = (each.strip() for each in settings().redis_sentinels.split(","))
        url = ";".join(f"sentinel://{login}{each}{parts.path}" for each in sentinels)
        transport_options |= {"master_name": address(), "sentinel_kwargs": _sentinel_options()}
    return {
        "broker_url": url,
        # Left to itself, Celery would accept any certificate.
        "broker_use_ssl": _tls(),
        "broker_transport_options": transport_options,
    }


def _tls() -> dict[str, Any]:
    given = settings()
    if urlsplit(given.redis_url.get_secret_value()).scheme != "rediss":
        return {}
    files = {
        "ssl_ca_certs": given.redis_ca_file,
        "ssl_certfile": given.redis_cert_file,
        "ssl_keyfile": given.redis_key_file,
    }
    checks = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}
    return checks | {option: str(path) for option, path in files.items() if path}


def _sentinel_options() -> dict[str, Any]:
    password = settings().redis_sentinel_password
    login = {"password": password.get_secret_value()} if password else {}
    # A Sentinel that is down must not be retried while the next one would answer.
    return _TIMEOUTS | _tls() | login | {"ssl": bool(_tls()), "retry": None}
