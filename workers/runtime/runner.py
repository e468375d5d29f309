"""Runs one turn: acquire the key's lease, let its controller reconcile, commit.

Whatever a controller raises, the key keeps its mail and no other key waits for it.
"""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any, Literal, NamedTuple

from shared.api.events import Event
from shared.api.resources import Json
from shared.backoff import backoff_seconds
from shared.counters import TURN_TIME, TURNS
from shared.errors import Problem
from shared.kube.client import Kube
from shared.logs import log
from shared.store.keys import Key, WakeUp
from shared.store.leases import FAILING_AFTER, KEY_LEASE_SECONDS, KeyLease, deliver_reply
from shared.store.scripts import LeaseLost, Scripts
from workers.runtime.background import in_background
from workers.runtime.controller import Controller, Outdated, Postponed, ReconcileContext
from workers.runtime.summary import describe_changes, join_parts

_OUTDATED_RETRY_SECONDS = 2


class TurnReport(NamedTuple):
    result: Literal["handled", "outdated", "postponed", "failed", "lease_lost", "skipped"]
    summary: str
    """What happened, for Flower. It is empty if nothing did."""
    wake_ups: Sequence[WakeUp] = ()


@dataclass(frozen=True)
class Runner:
    scripts: Scripts
    kube: Kube
    publish: Callable[[Sequence[WakeUp]], None]
    start_in_background: Callable[[Callable[[], None]], None] = in_background
    memory: dict[str, Any] = field(default_factory=dict)

    def run(self, controller: Controller, wake_up: WakeUp) -> TurnReport:
        controller = controller.for_key(wake_up.key)
        lease = KeyLease.acquire(self.scripts, wake_up, controller.streams)
        if lease is None:
            return TurnReport("skipped", "")
        log.debug("claimed", key=str(lease.key), claimed_at=lease.acquired_at)
        began = time.perf_counter()
        try:
            with _renewing(lease):
                report = self._reconcile(controller, lease)
        except LeaseLost:
            log.warning("the lease was lost during a turn", key=str(lease.key))
            report = TurnReport("lease_lost", "lease lost")
        finally:
            TURN_TIME.observe(time.perf_counter() - began, controller.name)
        TURNS.add(controller.name, report.result)
        self.publish(report.wake_ups)
        return report

    def _reconcile(self, controller: Controller, lease: KeyLease) -> TurnReport:
        ctx = ReconcileContext(lease, self.kube, self.memory)
        try:
            result = controller.reconcile(ctx)
        except LeaseLost:
            raise
        except Postponed as postponed:
            _trace(lease, handled=False)
            wake_ups = lease.requeue(retry_at=postponed.until, failed=False)
            return TurnReport("postponed", "", wake_ups)
        except Outdated:
            _trace(lease, handled=False)
            wake_ups = lease.requeue(retry_at=ctx.now + _OUTDATED_RETRY_SECONDS, failed=False)
            return TurnReport("outdated", _summarize(controller, ctx), wake_ups)
        except Exception as error:
            _log_failure(controller, ctx, lease.failures + 1, error)
            _trace(lease, handled=False)
            retry_at = ctx.now + backoff_seconds(lease.failures + 1)
            wake_ups = lease.requeue(retry_at=retry_at, failed=True)
            summary = _summarize(controller, ctx, f"SyncFailed: {_describe(error)}")
            return TurnReport("failed", summary, wake_ups)
        _trace(lease, handled=True)
        wake_ups = lease.commit(
            memo=ctx.memo_to_store(result),
            timer=result.timer,
            tick=result.tick,
            overdue=result.overdue,
            again=result.again,
            ledger=result.ledger,
            relist=controller.streams if result.relist else (),
        )
        log.debug("committed", key=str(lease.key), claimed_at=lease.acquired_at)
        if result.background_call:
            self.start_in_background(
                partial(self._deliver_reply, lease.key, result.background_call)
            )
        return TurnReport("handled", _summarize(controller, ctx, result.summary), wake_ups)

    def _deliver_reply(self, key: Key, background_call: Callable[[], Json | None]) -> None:
        if (reply := background_call()) is not None:
            self.publish(deliver_reply(self.scripts, key, reply))


def _summarize(controller: Controller, ctx: ReconcileContext, actions: str = "") -> str:
    """Events mostly repeat the status, so they are shown only if there is nothing else to say."""
    parts = [
        change
        for before, after in ctx.status_writes
        for change in describe_changes(controller.states(before), controller.states(after))
    ]
    events = (f"{event.reason}: {event.message}" for event in ctx.events_sent[:3])
    return join_parts([*parts, actions]) or join_parts(events)


@contextmanager
def _renewing(lease: KeyLease) -> Iterator[None]:
    held = _held_leases()
    held[lease.token] = lease
    try:
        yield
    finally:
        del held[lease.token]


@cache
def _held_leases() -> dict[str, KeyLease]:
    """One thread renews them all. It starts on first use, which is after Celery has forked."""
    held: dict[str, KeyLease] = {}

    def renew() -> None:
        while True:
            time.sleep(KEY_LEASE_SECONDS / 4)
            for lease in list(held.values()):
                with suppress(Problem, LeaseLost):  # The commit will find out, and say so.
                    lease.renew()

    threading.Thread(target=renew, name="renew", daemon=True).start()
    return held


def _trace(lease: KeyLease, *, handled: bool) -> None:
    """Logged while the lease is still held, so that the line's own time ends the turn."""
    log.debug(
        "turn",
        key=str(lease.key),
        worker=os.getpid(),
        claimed_at=lease.acquired_at,
        mail=[change.sequence for change in lease.mail],
        handled=handled,
    )


def _log_failure(
    controller: Controller, ctx: ReconcileContext, failures: int, error: Exception
) -> None:
    key = ctx.key
    is_bug = not isinstance(error, Problem)
    log.warning(
        "a turn failed", key=str(key), failures=failures, error=_describe(error), exc_info=is_bug
    )
    if failures >= FAILING_AFTER and key.uid:
        subject = {"metadata": {"namespace": key.namespace, "name": key.name, "uid": key.uid}}
        message = f"batchyard keeps failing to handle this object, and retries: {_describe(error)}"
        ctx.send_event(controller.resource, subject, Event("SyncFailed", message, warning=True))


def _describe(error: Exception) -> str:
    return str(error) if isinstance(error, Problem) else f"{type(error).__name__}: {error}"
