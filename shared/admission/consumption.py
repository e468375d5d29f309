"""Usage-based admission fair sharing: the LocalQueue that has lately used least goes first.

What a LocalQueue has consumed is a moving average of what its admitted Workloads hold. That only
changes in steps, so the average follows from the last step, and nothing has to sample it.
"""

import math
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from typing import Self

from shared.admission.config import READ_ERRORS, ClusterQueueInfo
from shared.admission.entries import NO_USAGE, Consumption
from shared.admission.quota import Usage, split_flavor_resource
from shared.admission.snapshot import Snapshot
from shared.api.kueue.common import FairSharing, UsageHistory
from shared.api.kueue.configuration import AdmissionFairSharing
from shared.api.kueue.local_queue import LOCAL_QUEUE
from shared.api.quantities import parse_quantity
from shared.api.times import parse_duration, parse_time

Amounts = Mapping[str, float]
"""By resource, in cores, bytes or units."""


class Consumptions:
    """A working copy for one moment: one call of `schedule` charges it, and throws it away."""

    def __init__(self, snapshot: Snapshot, settings: AdmissionFairSharing, now: float) -> None:
        self._snapshot = snapshot
        self._now = int(now)  # A status keeps whole seconds, and must give the same order.
        self._weights = settings.resource_weights
        self._half_life = parse_duration(settings.usage_half_life_time)
        self.interval = max(1, parse_duration(settings.usage_sampling_interval))
        self._scores: dict[str, float] = {}

    @classmethod
    def of(cls, snapshot: Snapshot, queue: ClusterQueueInfo | None, now: float) -> Self | None:
        """None unless the queue admits by usage."""
        settings = snapshot.settings.admission_fair_sharing
        return cls(snapshot, settings, now) if settings and queue and queue.asks_by_usage else None

    def score(self, local_queue: str) -> float:
        """Lower goes first. What is reserved and not yet admitted counts with its entry penalty."""
        if local_queue not in self._scores:
            usage = self._snapshot.local_usage.get(local_queue, NO_USAGE)
            entering = Counter(usage.reserved) - Counter(usage.in_use)
            consumed = self.updated(local_queue, entering).consumed
            self._scores[local_queue] = self._weighted(local_queue, consumed)
        return self._scores[local_queue]

    def charge(self, local_queue: str, usage: Usage) -> None:
        """Adds the entry penalty, so that one LocalQueue does not get all that comes free."""
        penalty = self._weighted(local_queue, self._penalty(usage))
        self._scores[local_queue] = self.score(local_queue) + penalty

    def updated(self, local_queue: str, admitted: Usage) -> Consumption:
        """As it stands now, with the entry penalty for what has been `admitted` since."""
        in_use = by_resource(self._snapshot.local_usage.get(local_queue, NO_USAGE).in_use)
        last = self._snapshot.consumption.get(local_queue) or self._reported(local_queue, in_use)
        share, held = self._share(self._now - last.at), last.in_use if self._half_life else in_use
        consumed = Counter(self._penalty(admitted))
        consumed.update({name: (1 - share) * amount for name, amount in last.consumed.items()})
        consumed.update({name: share * amount for name, amount in held.items()})
        return Consumption(consumed=dict(consumed), at=max(self._now, last.at), in_use=in_use)

    def _reported(self, local_queue: str, in_use: dict[str, float]) -> Consumption:
        """The command line has only the LocalQueue's status, as has a ledger that was lost."""
        status = self._snapshot.objects[LOCAL_QUEUE].get(local_queue, {}).get("status", {})
        with suppress(*READ_ERRORS):  # One that is absent or spoilt starts again from nothing.
            sharing = status.get("fairSharing", {})
            history = UsageHistory.read(sharing.get("admissionFairSharingStatus", {}))
            consumed = {r: float(parse_quantity(n)) for r, n in history.consumed_resources.items()}
            at = min(self._now, int(parse_time(history.last_update)))
            return Consumption(consumed=consumed, at=at, in_use=in_use)
        return Consumption(at=self._now, in_use=in_use)

    def _share(self, seconds: float) -> float:
        """How much of the average the last `seconds` make up."""
        return 1 - math.pow(0.5, max(0, seconds) / self._half_life) if self._half_life else 1

    def _penalty(self, usage: Usage) -> dict[str, float]:
        share = self._share(self.interval)
        return {name: share * amount for name, amount in by_resource(usage).items()}

    def _weighted(self, local_queue: str, amounts: Amounts) -> float:
        spec = self._snapshot.objects[LOCAL_QUEUE].get(local_queue, {}).get("spec", {})
        weight = 0.0
        with suppress(*READ_ERRORS):  # A weight that cannot be read earns no advantage.
            weight = float(parse_quantity(FairSharing.read(spec.get("fairSharing", {})).weight))
        used = sum(self._weights.get(name, 1) * amount for name, amount in amounts.items())
        return used / weight if weight > 0 else math.inf


def by_resource(usage: Usage) -> dict[str, float]:
    """Adds the flavors up, and turns millicores into cores."""
    amounts: dict[str, float] = {}
    for pair, amount in usage.items():
        resource = split_flavor_resource(pair)[1]
        amounts[resource] = amounts.get(resource, 0) + amount / (1000 if resource == "cpu" else 1)
    return amounts
