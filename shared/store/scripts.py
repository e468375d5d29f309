"""Runs the Lua files beside this one. Every change to Redis is one of them, and so atomic."""

from collections.abc import Callable
from functools import cache
from importlib.resources import files
from typing import Any, Self

import orjson
import redis
from redis.commands.core import Script

from shared.errors import Problem, Unreachable
from shared.logs import log_retry
from shared.redis_client import address, connect
from shared.settings import settings
from shared.store.keys import Key, WakeUp

# Raise the number when the layout, or what is cached, changes. To the new version Redis is then
# empty, and it rebuilds as after any loss.
PREFIX = "batchyard:3:"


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

    @classmethod
    def connect(cls) -> Self:
        return cls(connect())

    def refuse_an_evicting_server(self) -> None:
        """Call it at start-up. If Redis is down then, the watchers check it when it is back."""
        try:
            self.run("check_server")
        except MayEvict:
            raise
        except Problem as problem:
            log_retry(problem)

    def run(self, script: str, /, **arguments: Any) -> Any:
        if self._clock:
            arguments["now"] = self._clock()
        # Lua would take a JSON null for true.
        given = {name: value for name, value in arguments.items() if value is not None}
        try:
            reply = self._script(script)(args=[PREFIX, orjson.dumps(given)])
        except redis.AuthenticationError:
            raise Problem(
                f"Redis at {address()} refused our password: correct BATCHYARD_REDIS_URL"
            ) from None
        except (redis.ConnectionError, redis.TimeoutError) as error:
            reason = getattr(error.__context__, "strerror", None) or str(error).rstrip(".")
            raise Unreachable(f"cannot reach Redis at {address()}: {reason}") from None
        except redis.RedisError as error:
            raise Problem(f"Redis at {address()} refused a request: {error}") from None
        if reply == "lease-lost":
            raise LeaseLost
        if reply == "data-lost":
            raise DataLost
        if reply == "other-scope":
            raise OtherScope(
                "the watch process that is running has other BATCHYARD_DISABLED_CONTROLLERS or"
                " BATCHYARD_NAMESPACES than this process: give all the same"
            )
        if reply == "may-evict":
            raise MayEvict(
                f"Redis at {address()} may evict keys: set its maxmemory-policy to noeviction"
            )
        return reply

    def run_and_wake(self, script: str, /, **arguments: Any) -> list[WakeUp]:
        """For the scripts that wake keys. The caller publishes the result."""
        woken_at, keys = self.run(script, **arguments)
        return [WakeUp(Key.parse(key), woken_at) for key in keys]

    def _register(self, script: str) -> Script:
        folder = files("shared.store") / "lua"
        source = (folder / "prelude.lua").read_text() + (folder / f"{script}.lua").read_text()
        return self._client.register_script(source)
