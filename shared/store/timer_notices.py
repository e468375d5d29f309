"""Hears of a timer that a commit has set for sooner than a watch process would look again."""

import time
from typing import Any

import redis

from shared.store.scripts import PREFIX, as_problems

_SUBSCRIPTION_SECONDS = 60
"""A connection to a server that has failed may only fall silent, so none is kept for longer."""


class TimerNotices:
    def __init__(self, client: redis.Redis) -> None:
        self._subscription: Any = client.pubsub()
        self._renew_at = 0.0

    def wait(self, seconds: float) -> None:
        """Returns early at a notice, and after subscribing, since one may have been missed."""
        renew_at, self._renew_at = self._renew_at, 0.0  # It stays so if Redis fails.
        with as_problems():
            if time.monotonic() >= renew_at:
                renew_at = time.monotonic() + _SUBSCRIPTION_SECONDS
                self._subscription.reset()
                self._subscription.subscribe(f"{PREFIX}timer-notices")
            while self._subscription.get_message(timeout=seconds):
                seconds = 0
        self._renew_at = renew_at
