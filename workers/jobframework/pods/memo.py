"""What one turn tells the next of its pods. Losing it costs a few requests, and nothing else."""

from typing import Self

from pydantic import BaseModel

from shared.backoff import backoff_seconds

CACHE_LAG_SECONDS = 10
"""A create or delete that the cache has not shown by then is simply sent again."""


class Created(BaseModel):
    uid: str
    at: float


class Refusal(BaseModel):
    message: str
    times: int
    retry_at: float

    @classmethod
    def following(cls, earlier: Self | None, message: str, now: float) -> Self:
        times = earlier.times + 1 if earlier else 1
        return cls(message=message, times=times, retry_at=now + backoff_seconds(times))


class PodExpectations(BaseModel):
    created: dict[str, Created] = {}
    """By pod name."""
    deleted: dict[str, float] = {}
    """When, by pod uid."""
    refusal: Refusal | None = None

    def forget_what_the_cache_shows(self, known: set[str], live: set[str], now: float) -> None:
        """`known` are the uids of all cached and departed pods; `live`, those not being deleted."""
        since = now - CACHE_LAG_SECONDS
        self.created = {
            name: pod
            for name, pod in self.created.items()
            if pod.uid not in known and pod.at > since
        }
        self.deleted = {uid: at for uid, at in self.deleted.items() if uid in live and at > since}

    @property
    def next_look(self) -> float | None:
        """When the next turn is due, if no mail brings it sooner."""
        sent = [*(pod.at for pod in self.created.values()), *self.deleted.values()]
        times = [at + CACHE_LAG_SECONDS for at in sent]
        return min([*times, self.refusal.retry_at] if self.refusal else times, default=None)
