"""The worker's side of the store: claim a key, read, commit. Nothing here writes the cache."""

import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import orjson

from shared.api.resources import Json
from shared.store.keys import AHEAD_OF_ALL, Key, WakeUp
from shared.store.ledgers import LOGGED_COMMITS, LedgerReader, Row
from shared.store.names import scan_names
from shared.store.scripts import Scripts

KEY_LEASE_SECONDS = 6
FAILING_AFTER = 5
"""This many failed turns in a row make a key a failing one."""
LOOK_AHEAD_SECONDS = 2
"""A watch process looks at the timers this often, so it must be told of one that is due sooner."""
REPLY = "reply"
_MOST_PREFETCHED_MEMBERS = 32


class Change(NamedTuple):
    """Says that an object changed. An alarm's change has its clock as `stream`, and no object."""

    sequence: int
    stream: str
    name: str = ""
    uid: str = ""


class Members(NamedTuple):
    present: list[Json]
    departed: list[Json]
    """The last states of objects that left the key. That looks like a deletion, but so does the
    loss of a label or an owner."""


@dataclass(frozen=True)
class KeyLease:
    """The sole right to handle a key. What asks Redis raises LeaseLost once it has ended."""

    scripts: Scripts
    key: Key
    token: str
    woken_at: float | None
    acquired_at: float
    failures: int
    memo: Json
    mail: list[Change]
    prefetched: dict[str, str | None]

    @classmethod
    def acquire(cls, scripts: Scripts, wake_up: WakeUp, streams: Sequence[str]) -> Self | None:
        """None if the key has nothing to do, is leased, or must wait for one of `streams`."""
        token = secrets.token_hex(8)
        acquired = scripts.run(
            "acquire_key",
            key=str(wake_up.key),
            woken_at=wake_up.woken_at,
            token=token,
            streams=streams,
            scope=scripts.scope,
            seconds=KEY_LEASE_SECONDS,
            small=_MOST_PREFETCHED_MEMBERS,
        )
        if not acquired:
            return None
        now, failures, memo, flat_mail, members = acquired
        mail = [
            Change(int(sequence), *change.split(" "))
            for change, sequence in zip(flat_mail[::2], flat_mail[1::2], strict=True)
        ]
        memo = orjson.loads(memo or "{}")
        read = dict(zip(streams, members, strict=True))
        woken_at = None if wake_up.woken_at == AHEAD_OF_ALL else float(wake_up.woken_at)
        return cls(scripts, wake_up.key, token, woken_at, float(now), failures, memo, mail, read)

    def renew(self) -> None:
        self.scripts.run("renew_key", **self._fence, seconds=KEY_LEASE_SECONDS)

    def members(self, stream: str) -> Members:
        text = self.prefetched.get(stream) or self.scripts.run(
            "read_members", **self._fence, stream=stream
        )
        return Members(*orjson.loads(text))

    def changed_members(self, stream: str, also: Sequence[str]) -> tuple[int, Members]:
        """Also returns how many members there are in all."""
        count, text = self.scripts.run(
            "read_changed_members", **self._fence, stream=stream, also=also
        )
        return count, Members(*orjson.loads(text))

    def look_up(self, stream: str, names: Sequence[str]) -> dict[str, Json]:
        found = self.scripts.run("look_up", **self._fence, stream=stream, names=names)
        return {name: orjson.loads(obj) for name, obj in zip(names, found, strict=True) if obj}

    def last_states(self, changes: Sequence[Change]) -> dict[str, Json]:
        names = [f"{each.stream} {each.name} {each.uid}" for each in changes]
        found = self.scripts.run("read_last_states", **self._fence, changes=names) if names else []
        pairs = zip(changes, found, strict=True)
        return {change.uid: orjson.loads(obj) for change, obj in pairs if obj}

    def cached_names(self, stream: str) -> Iterator[str]:
        return scan_names(self.scripts, stream)

    @property
    def ledger(self) -> LedgerReader:
        return LedgerReader(self.scripts, self.key, self.token)

    def reply(self) -> Json | None:
        """What a background call of this key has mailed it."""
        if all(change.stream != REPLY for change in self.mail):
            return None
        return next(iter(self.members(REPLY).departed), None)

    def commit(
        self,
        *,
        memo: Json | None = None,
        timer: float | None = None,
        tick: float | None = None,
        overdue: float | None = None,
        again: bool = False,
        ledger: Sequence[Row] | None = None,
        relist: Sequence[str] = (),
    ) -> list[WakeUp]:
        """Drops the mail that was read, and replaces the key's memo and alarms."""
        rows = None if ledger is None else list(map(list, ledger))
        changes = {"rows": rows, "logged_commits": LOGGED_COMMITS, "relist": relist}
        alarms = {"timer": timer, "tick": tick, "overdue": overdue}
        return self._end(memo, 0, handled=True, again=again, **alarms, **changes)

    def requeue(self, *, retry_at: float, failed: bool) -> list[WakeUp]:
        """Keeps the mail and the memo for a turn at `retry_at`, or as soon as more mail comes."""
        return self._end(self.memo, self.failures + failed, handled=False, timer=retry_at)

    def _end(self, memo: Json | None, failures: int, **arguments: object) -> list[WakeUp]:
        return self.scripts.run_and_wake(
            "commit",
            **self._fence,
            **arguments,
            memo=orjson.dumps(memo).decode() if memo else None,
            failures=failures,
            failing=failures >= FAILING_AFTER,
            look_ahead=LOOK_AHEAD_SECONDS,
        )

    @property
    def _fence(self) -> dict[str, str]:
        return {"key": str(self.key), "token": self.token}


def deliver_reply(scripts: Scripts, key: Key, reply: Json) -> list[WakeUp]:
    body = orjson.dumps(reply).decode()
    return scripts.run_and_wake("deliver_reply", key=str(key), change=REPLY, body=body)
