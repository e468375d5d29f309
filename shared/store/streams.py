"""The watcher's side of the store, and the only way to write the object cache.

Workers may not import this module, so none can put a deleted job back.
"""

import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import orjson

from shared.api.resources import Json
from shared.logs import log_retry
from shared.store.keys import Key, WakeUp
from shared.store.names import scan_names
from shared.store.scripts import MayEvict, OtherScope, Scripts

STREAM_LEASE_SECONDS = 6
ABSENT = "absent"
"""The resume point of a kind that the cluster does not serve."""

_LISTING = "listing "


@dataclass(frozen=True)
class CacheUpdate:
    name: str
    obj: Json | None
    """None for a deletion that a list revealed. The cached state is then the last one known."""
    keys: Sequence[Key] = ()
    deleted: bool = False


class StreamLease:
    """The right to post one stream. Posts raise LeaseLost or DataLost when it has ended."""

    def __init__(self, scripts: Scripts, stream: str, token: str, resume: str) -> None:
        self._scripts = scripts
        self._stream = stream
        self.token = token
        self.resume = resume

    @classmethod
    def acquire(cls, scripts: Scripts, stream: str) -> Self | None:
        token = secrets.token_hex(8)
        lease = {"stream": stream, "token": token, "seconds": STREAM_LEASE_SECONDS}
        try:
            resume = scripts.run("acquire_stream", **lease, scope=scripts.scope)
        except OtherScope as problem:  # Stand by, so that a rolling update sees this one as ready.
            log_retry(problem)
            return None
        if resume is None:
            return None
        acquired = cls(scripts, stream, token, resume)
        try:
            scripts.check_eviction_policy()
        except MayEvict:
            acquired.release()
            raise
        return acquired

    @property
    def version(self) -> str | None:
        """The resourceVersion to watch from, or None if a list must come first."""
        return None if self.resume.startswith((_LISTING, ABSENT)) else self.resume or None

    @property
    def is_absent(self) -> bool:
        return self.resume == ABSENT

    def post(self, updates: Sequence[CacheUpdate], version: str) -> list[WakeUp]:
        return self._post(updates, version)

    def post_page(self, updates: Sequence[CacheUpdate]) -> list[WakeUp]:
        """Each page gets a unique resume point, so that a rollback during a list is noticed too."""
        return self._post(updates, _LISTING + secrets.token_hex(8))

    def end_list(self, version: str) -> None:
        self._post([], version, ends_list=True)

    def renew(self) -> None:
        self._post([], self.resume)

    def release(self) -> None:
        self._scripts.run("release_stream", stream=self._stream, token=self.token)

    def cached_names(self) -> Iterator[str]:
        return scan_names(self._scripts, self._stream)

    def cached(self, names: Sequence[str]) -> dict[str, Json]:
        found = self._scripts.run("look_up", stream=self._stream, names=names) if names else []
        return {name: orjson.loads(obj) for name, obj in zip(names, found, strict=True) if obj}

    def _post(
        self, updates: Sequence[CacheUpdate], resume: str, *, ends_list: bool = False
    ) -> list[WakeUp]:
        wake_ups = self._scripts.run_and_wake(
            "post",
            stream=self._stream,
            token=self.token,
            seconds=STREAM_LEASE_SECONDS,
            replaces=self.resume,
            resume=resume,
            ends_list=ends_list,
            updates=[_encode(update) for update in updates],
        )
        self.resume = resume
        return wake_ups


def renew_streams(
    scripts: Scripts, streams: Sequence[str], tokens: dict[str, str]
) -> tuple[dict[str, str], dict[str, str]]:
    """Renews the leases of `tokens`. Returns the streams' live tokens, and all resume points."""
    reply = scripts.run(
        "renew_streams", streams=streams, tokens=tokens, seconds=STREAM_LEASE_SECONDS
    )
    # Lua has one empty table, which a server may encode as a list.
    holders, points = map(dict, orjson.loads(reply))
    return holders, points


def _encode(update: CacheUpdate) -> Json:
    encoded: Json = {"name": update.name, "deleted": update.deleted}
    if update.obj is not None:
        encoded["uid"] = update.obj["metadata"]["uid"]
        encoded["body"] = orjson.dumps(update.obj, option=orjson.OPT_SORT_KEYS).decode()
        encoded["keys"] = [str(key) for key in update.keys]
    return encoded
