"""Which processes are running, for `batchyard doctor`. Nothing else depends on it."""

import secrets
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from shared.errors import Problem
from shared.store.scripts import Scripts

ANNOUNCE_SECONDS = 4
ALIVE_SECONDS = 10

Role = Literal["worker", "beat"]

_THIS_PROCESS = secrets.token_hex(8)


class Process(NamedTuple):
    role: Role
    queues: Sequence[str] = ()
    in_scope: bool = True
    """It was given the controllers and namespaces that the cache is kept for."""


class Presence(NamedTuple):
    scope: str
    unheld: Sequence[str]
    unlisted: Sequence[str]
    processes: Sequence[Process]


def announce(scripts: Scripts, role: Role, queues: Sequence[str] = ()) -> None:
    with suppress(Problem):  # The process's own work reports an outage.
        about = {"process": _THIS_PROCESS, "scope": scripts.scope, "role": role, "queues": queues}
        scripts.run("announce", **about, seconds=ALIVE_SECONDS)


def read_presence(scripts: Scripts, streams: Sequence[str]) -> Presence:
    scope, unheld, unlisted, found = scripts.run("read_presence", streams=streams)
    processes = [Process(role, queues, bool(in_scope)) for in_scope, role, *queues in found]
    return Presence(scope, unheld, unlisted, processes)
