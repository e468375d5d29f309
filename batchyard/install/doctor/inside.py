"""Checks Redis, and the processes as Redis knows them."""

import time
from collections.abc import Sequence

from batchyard.install.doctor.findings import Finding, Report, Status, counted, some_of
from shared.api.registrations import QUOTA
from shared.api.resources import ADMISSION_CONFIG_MAP, SYSTEM_NAMESPACE
from shared.api.scope import Scope
from shared.broker import TICK_QUEUE
from shared.errors import Problem
from shared.redis_client import address
from shared.store.keys import queue_of
from shared.store.metrics import read_backlog
from shared.store.presence import ANNOUNCE_SECONDS, Presence, read_presence
from shared.store.scripts import MayEvict, Scripts
from workers.registry import controllers_in

_SCOPE_SETTINGS = "BATCHYARD_DISABLED_CONTROLLERS, BATCHYARD_NAMESPACES and BATCHYARD_JOB_KINDS"
_GRACE_SECONDS = ANNOUNCE_SECONDS + 1


def check_redis() -> tuple[Finding, Scripts | None]:
    """Also returns the connection, if it can be used."""
    scripts = Scripts.connect()
    try:
        is_known = scripts.check_eviction_policy()
    except MayEvict:
        fix = "set its maxmemory-policy to noeviction"
        return Finding(Status.FAILED, f"Redis at {address()} may evict keys", fix), scripts
    except Problem as problem:
        fix = "start Redis, or correct BATCHYARD_REDIS_URL. Unset that to check without Redis"
        return Finding(Status.FAILED, str(problem), fix), None
    if not is_known:
        message = f"Redis at {address()} answers, but does not say whether it evicts keys"
        fix = "make sure that its maxmemory-policy is noeviction, or allow batchyard's user INFO"
        return Finding(Status.WARNING, message, fix), scripts
    return Finding(Status.OK, f"Redis at {address()} answers, and evicts nothing"), scripts


def check_processes(scripts: Scripts, scope: Scope) -> Report:
    """Waits briefly, as a process may have just started, or Redis may have just restarted."""
    controllers = controllers_in(scope).values()
    streams = [stream for each in controllers for stream in each.required_streams]
    queues = [TICK_QUEUE, *dict.fromkeys(queue_of(each.name) for each in controllers)]
    deadline = time.monotonic() + _GRACE_SECONDS
    while True:
        report = evaluate(read_presence(scripts, streams), scope, streams, queues)
        healthy = all(each.status is Status.OK for found in report.values() for each in found)
        if healthy or time.monotonic() > deadline:
            break
        time.sleep(0.2)
    failing = {c.name: read_backlog(scripts, c.name, c.streams).failing for c in controllers}
    if failing.pop(QUOTA.name, 0):
        record = f"{SYSTEM_NAMESPACE}/{ADMISSION_CONFIG_MAP}"
        fix = f"see the Events of the ConfigMap {record}, and the workers' logs"
        message = "admission keeps failing, so no Workload gets quota"
        report["workers"].append(Finding(Status.FAILED, message, fix))
    if count := sum(failing.values()):
        fix = "see `kubectl get events -A --field-selector reason=SyncFailed`, and their logs"
        message = f"they keep failing to handle {counted(count, 'object')}"
        report["workers"].append(Finding(Status.WARNING, message, fix))
    return report


def evaluate(
    presence: Presence, scope: Scope, streams: Sequence[str], queues: Sequence[str]
) -> Report:
    return {
        "watch": [_check_watch(presence, scope, streams)],
        "workers": _check_workers(presence, queues),
        "beat": [_check_beat(presence)],
    }


def _check_watch(presence: Presence, scope: Scope, streams: Sequence[str]) -> Finding:
    if len(presence.unheld) == len(streams):
        fix = "start `batchyard watch`, of this release. If one runs, its log says what it lacks"
        return Finding(Status.FAILED, "none is at work, so no change is noticed", fix)
    if presence.scope != str(scope):
        message = f"it has other settings than this command: {in_words(presence.scope)}"
        fix = f"give this command and every process the same {_SCOPE_SETTINGS}"
        return Finding(Status.FAILED, message, fix)
    if idle := sorted({*presence.unheld, *presence.unlisted}):
        message = f"{len(idle)} of {len(streams)} streams are not held and listed: {some_of(idle)}"
        fix = "a large cluster takes a moment to list. Otherwise, its log names the cause"
        return Finding(Status.FAILED, message, fix, idle)
    return Finding(Status.OK, f"all {len(streams)} streams are held and listed")


def in_words(scope: str) -> str:
    """Takes a Scope's text, which is what Redis holds."""
    disabled = [name[1:] for name in scope.split() if name.startswith("-")]
    namespaces = [name for name in scope.split() if not name.startswith(("-", "+"))]
    described = [name[1:] for name in scope.split() if name.startswith("+")]
    controllers = "all controllers" + (f" but {', '.join(disabled)}" if disabled else "")
    kinds = f", with descriptions of {some_of(described)}" if described else ""
    return f"{controllers}, in {some_of(namespaces) or 'all namespaces'}{kinds}"


def _check_workers(presence: Presence, queues: Sequence[str]) -> list[Finding]:
    workers = [each for each in presence.processes if each.role == "worker"]
    if not workers:
        fix = "start `celery -A workers worker`, of this release"
        return [Finding(Status.FAILED, "none is at work, so nothing is handled", fix)]
    findings = []
    served = {queue for worker in workers for queue in worker.queues}
    if unserved := [queue for queue in queues if queue not in served]:
        fix = f"start `celery -A workers worker --queues {','.join(unserved)}`"
        findings.append(Finding(Status.FAILED, f"none serves {some_of(unserved)}", fix, unserved))
    # Until a watch process has begun, there is nothing to agree with.
    if not presence.unheld and (mismatched := sum(not worker.in_scope for worker in workers)):
        message = f"{mismatched} of {len(workers)} cannot work, having other settings than watch"
        findings.append(Finding(Status.FAILED, message, f"give all the same {_SCOPE_SETTINGS}"))
    summary = f"{len(workers)} at work, and all {len(queues)} queues are served"
    return findings or [Finding(Status.OK, summary)]


def _check_beat(presence: Presence) -> Finding:
    if beats := sum(each.role == "beat" for each in presence.processes):
        return Finding(Status.OK, f"{beats} at work")
    fix = "start `celery -A beat beat`, of this release"
    return Finding(Status.FAILED, "none is at work, so no schedule runs", fix)
