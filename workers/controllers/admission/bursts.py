"""Tells when admission is in a burst. What can wait then leaves the API server to Workloads."""

from workers.controllers.admission.ledger import Ledger

MOST_STALE, MOST_STALE_IN_A_BURST = 32, 8
"""How many Workloads are told why they wait: in each turn, or in each second of a burst."""
_CALM_WRITES_PER_SECOND = 20
_BURST_SECONDS, _LONGEST_SECONDS = 1, 3
"""Writes fill a bucket that leaks at the calm rate. These are a burst's mark and the brim."""


def note_writes(ledger: Ledger, count: int, now: float) -> None:
    """Those that only say why a Workload waits do not count."""
    if count:
        until = max(now, ledger.progress.busy_until) + count / _CALM_WRITES_PER_SECOND
        ledger.note(busy_until=min(until, now + _LONGEST_SECONDS))


def is_in_burst(ledger: Ledger, now: float) -> bool:
    return ledger.progress.busy_until > now + _BURST_SECONDS


def room_to_explain(ledger: Ledger, now: float) -> int:
    if not is_in_burst(ledger, now):
        return MOST_STALE
    return MOST_STALE_IN_A_BURST if now >= ledger.progress.explained_at + 1 else 0


def next_explanation(ledger: Ledger, now: float) -> float | None:
    """It is `now` if more Workloads can be told at once why they wait."""
    if not ledger.stale(1):
        return None
    return now if room_to_explain(ledger, now) else ledger.progress.explained_at + 1
