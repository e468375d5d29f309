"""Tells when admission is in a burst. What can wait then leaves the API server to Workloads."""

from workers.controllers.admission.ledger import Ledger

_CALM_WRITES_PER_SECOND = 20
_BURST_SECONDS, _LONGEST_SECONDS = 1, 3
"""Writes fill a bucket that leaks at the calm rate. These are a burst's mark and the brim."""


def note_writes(ledger: Ledger, count: int, now: float) -> None:
    if count:
        until = max(now, ledger.progress.busy_until) + count / _CALM_WRITES_PER_SECOND
        ledger.note(busy_until=min(until, now + _LONGEST_SECONDS))


def is_in_burst(ledger: Ledger, now: float) -> bool:
    return ledger.progress.busy_until > now + _BURST_SECONDS
