"""Keeps what each LocalQueue has consumed up to date, where its ClusterQueue admits by usage."""

from collections import defaultdict
from collections.abc import Mapping

from shared.admission.consumption import Consumptions
from shared.admission.entries import Consumption, Entry
from shared.admission.quota import Usage, total
from shared.admission.snapshot import Snapshot
from shared.api.resources import Json
from shared.api.times import format_time
from workers.controllers.admission.ledger import Ledger


def track_consumption(ledger: Ledger, before: Mapping[str, Entry | None], now: float) -> None:
    """`before` has the entries that this turn has read anew, as they were.

    A LocalQueue is updated when what it holds changes, which is when its status is written anyway.
    While its ClusterQueue has work, it is also updated each interval, since time changes the order.
    """
    snapshot, sample_at = ledger.snapshot, ledger.progress.sample_at
    if snapshot.settings.admission_fair_sharing is None and not (snapshot.consumption or sample_at):
        return
    names, sampled = set(snapshot.dirty_local_queues), set[str]()
    if snapshot.all_dirty:
        names |= {*snapshot.config.local_queues, *snapshot.consumption}
    if sample_at and sample_at <= now:
        sampled = _beside_work(snapshot)
        ledger.note(sample_at=None)
    admitted = _newly_admitted(snapshot, before)
    for name in sorted(names | sampled):
        consumptions = Consumptions.of(snapshot, snapshot.config.cluster_queue_of(name), now)
        if consumptions is None:
            ledger.put_consumption(name, None)
            continue
        old, new = snapshot.consumption.get(name), consumptions.updated(name, admitted[name])
        if old is None or old.in_use != new.in_use or admitted[name] or name in sampled:
            ledger.put_consumption(name, new)
        if name in snapshot.local_usage and ledger.progress.sample_at is None:
            ledger.note(sample_at=now + consumptions.interval)


def _beside_work(snapshot: Snapshot) -> set[str]:
    busy = set(filter(None, map(snapshot.config.cluster_queue_of, snapshot.local_usage)))
    return {name for queue in busy if queue.asks_by_usage for name in queue.local_queues}


def _newly_admitted(snapshot: Snapshot, before: Mapping[str, Entry | None]) -> dict[str, Usage]:
    """A Workload that has already ended pays its penalty too, or short jobs would be free."""
    admitted: dict[str, Usage] = defaultdict(dict)
    for uid, old in before.items():
        if old and old.reservation and not old.reservation.admitted:
            new = snapshot.entries.get(uid)
            if (new.reservation and new.reservation.admitted) if new else old.assumed:
                admitted[old.local_queue] = total(admitted[old.local_queue], old.reservation.usage)
    return admitted


def consumption_status(consumption: Consumption | None) -> Json:
    """Kueue's part of a LocalQueue's status."""
    if consumption is None:
        return {}
    history = {
        "consumedResources": {name: _quantity(n) for name, n in consumption.consumed.items()},
        "lastUpdate": format_time(consumption.at),
    }
    return {"fairSharing": {"weightedShare": 0, "admissionFairSharingStatus": history}}


def _quantity(amount: float) -> str:
    # With a half-life of weeks, one job's penalty is far below a thousandth.
    return f"{amount:.9f}".rstrip("0").rstrip(".") if amount < 1e6 else str(round(amount))
