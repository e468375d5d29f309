"""The names that a shell can complete. Every command loads this, so it imports little."""

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from typer import Context

if TYPE_CHECKING:
    from batchyard.client.connection import Connection
    from batchyard.client.job_kinds import Kind

_TIMEOUT_SECONDS = 5


def jobs(ctx: Context, incomplete: str) -> list[str]:
    from batchyard.client.kinds import KINDS

    return _references(ctx, incomplete, KINDS)


def jobs_and_schedules(ctx: Context, incomplete: str) -> list[str]:
    from batchyard.client.kinds import CRON_KINDS, KINDS

    return _references(ctx, incomplete, (*KINDS, *CRON_KINDS))


def schedules(ctx: Context, incomplete: str) -> list[str]:
    from batchyard.client.kinds import SCHEDULE_KINDS

    return _references(ctx, incomplete, SCHEDULE_KINDS)


def namespaces(ctx: Context) -> list[str]:
    from shared.api.resources import NAMESPACE

    return _quietly(lambda: [each["metadata"]["name"] for each in _open(ctx).kube.list(NAMESPACE)])


def contexts(ctx: Context) -> list[str]:
    from shared.kube.kubeconfig import read_kubeconfig

    path = _flag(ctx, "kubeconfig")
    return _quietly(lambda: sorted({each.name for each in read_kubeconfig(path).contexts}))


def _references(ctx: Context, incomplete: str, among: Sequence["Kind"]) -> list[str]:
    """Bare names, unless a kind has been typed or is needed."""
    from collections import Counter

    from batchyard.client.jobs import list_jobs
    from batchyard.client.kinds import parse_reference

    def find() -> list[str]:
        connection = _open(ctx)
        typed_kind, slash, _ = incomplete.rpartition("/")
        kinds, _ = parse_reference(f"{incomplete}*", among)
        found = list_jobs(connection, connection.namespace, kinds)
        uses = Counter(job.name for job in found)
        return [
            f"{typed_kind}{slash}{job.name}" if uses[job.name] == 1 else job.title for job in found
        ]

    return _quietly(find)


def _open(ctx: Context) -> "Connection":
    from batchyard.client.connection import choose

    return choose(*(_flag(ctx, name) for name in ("kubeconfig", "context", "namespace")))


def _flag(ctx: Context, name: str) -> str | None:
    value: str | None = ctx.params.get(name) or ctx.find_root().params.get(name)
    return value


def _quietly(find: Callable[[], list[str]]) -> list[str]:
    """Someone is in the middle of typing, so neither an error nor a long wait is of any use."""
    from batchyard.client.background import start

    nothing = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 2):  # A credential plugin inherits these, and must not prompt.
        os.dup2(nothing, descriptor)
    try:
        return [name for name in start(find).result(_TIMEOUT_SECONDS) if name.isprintable()]
    except Exception:
        return []
