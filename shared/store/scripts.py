"""Runs the Lua files beside this one. Every change to Redis is one of them, and so atomic."""

import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib.resources import files
from typing import Any, Self

import orjson
import redis
from redis.commands.core import Script

from shared.errors import Problem, Unreachable
from shared.logs import log, log_retry
from shared.redis_client import SOCKET_SECONDS, address, connect
from shared.settings import settings
from shared.store.keys import Key, WakeUp

# Raise the number when the layout, or what is cached, changes. To the new version Redis is then
# empty, and it rebuilds as after any loss.
PREFIX = "batchyard:4:"


class LeaseLost(Exception):
    """Someone else may hold the key or stream by now. Stop; its work is still in Redis."""


class DataLost(Exception):
    """Redis was emptied, rolled back or replaced. List again."""


class MayEvict(Problem):
    """An evicted lease or mailbox would be a loss that nothing notices."""


class OtherScope(Problem):
    """The cache is kept for other controllers or namespaces than this process has been given."""


class Scripts:
    def __init__(self, client: redis.Redis, clock: Callable[[], float] | None = None) -> None:
        """Without `clock`, Redis's own is used, so all processes agree on the time."""
        self._client = client
        self._clock = clock
        self.scope = str(settings().scope)
        self._script = cache(self._register)
        self._subscription: Any = client.pubsub()  # It connects only if it is used.
        self._subscribing = threading.Lock()
        self._channel: str | None = None

    @classmethod
    def connect(cls) -> Self:
        return cls(connect())

    def check_eviction_policy(self) -> bool:
        """Raises MayEvict. Returns False if the server will not say what its policy is."""
        with as_problems():
            self._client.ping()
            try:
                policy = self._client.info("memory").get("maxmemory_policy")
            except redis.ResponseError:
                policy = None
        if policy not in (None, "noeviction"):
            raise MayEvict(
                f"Redis at {address()} may evict keys: set its maxmemory-policy to noeviction"
            )
        return policy is not None

    def refuse_an_evicting_server(self) -> None:
        """Call it at start-up. If Redis is down then, the watchers check it when it is back."""
        try:
            if not self.check_eviction_policy():
                log.warning("Redis hides its maxmemory-policy: make sure that it is noeviction")
        except MayEvict:
            raise
        except Problem as problem:
            log_retry(problem)

    def run(self, script: str, /, **arguments: Any) -> Any:
        if self._clock:
            arguments["now"] = self._clock()
        with as_problems():
            channel = self._channel
            reply = self._evaluate(script, arguments, channel)
            if reply == "not-subscribed":
                reply = self._evaluate(script, arguments, self._subscribe(instead_of=channel))
        if reply == "not-subscribed":
            raise Problem(f"Redis at {address()} must allow INFO or PUBSUB NUMSUB in scripts")
        if reply == "lease-lost":
            raise LeaseLost
        if reply == "data-lost":
            raise DataLost
        if reply == "other-scope":
            raise OtherScope(
                "the watch process that is running has other BATCHYARD_DISABLED_CONTROLLERS or"
                " BATCHYARD_NAMESPACES than this process: give all the same"
            )
        return reply

    def run_and_wake(self, script: str, /, **arguments: Any) -> list[WakeUp]:
        """For the scripts that wake keys. The caller publishes the result."""
        woken_at, keys = self.run(script, **arguments)
        return [WakeUp(Key.parse(key), woken_at) for key in keys]

    def _evaluate(self, script: str, arguments: dict[str, Any], channel: str | None) -> Any:
        arguments = arguments | {"subscription": channel}
        # Lua would take a JSON null for true.
        given = {name: value for name, value in arguments.items() if value is not None}
        return self._script(script)(args=[PREFIX, orjson.dumps(given)])

    def _subscribe(self, instead_of: str | None) -> str | None:
        """Opens the subscription by which prelude.lua tells servers apart where INFO is forbidden.

        Each has a new channel, because an old one would make a restored server look like the same.
        """
        with self._subscribing:
            if self._channel == instead_of:  # Otherwise another thread has just done this.
                channel = f"{PREFIX}subscription:{secrets.token_hex(8)}"
                self._subscription.reset()
                self._subscription.subscribe(channel)
                self._subscription.get_message(timeout=SOCKET_SECONDS)
                self._channel = channel
            return self._channel

    def _register(self, script: str) -> Script:
        folder = files("shared.store") / "lua"
        source = (folder / "prelude.lua").read_text() + (folder / f"{script}.lua").read_text()
        return self._client.register_script(source)


@contextmanager
def as_problems() -> Iterator[None]:
    try:
        yield
    except redis.AuthenticationError:
        raise Problem(
            f"Redis at {address()} refused our password: correct BATCHYARD_REDIS_URL"
        ) from None
    except (redis.ConnectionError, redis.TimeoutError) as error:
        reason = getattr(error.__context__, "strerror", None) or str(error).rstrip(".")
        raise Unreachable(f"cannot reach Redis at {address()}: {reason}") from None
    except redis.RedisError as error:
        raise Problem(f"Redis at {address()} refused a request: {error}") from None
