"""The CPU time of admission's own turns, in this process and against objects in memory.

On a live deployment, the requests and the idle processes would cost more, and hide it.
"""

import time
from unittest.mock import patch

from shared.admission.scheduler import schedule


class TurnTimer:
    """Two worker processes take the world's turns, so each also catches up with the other."""

    def __init__(self, world):
        self._world = world
        self._spent = dict.fromkeys(("turns", "schedule", "server"), 0.0)
        world.turn = self._timed("turns", world.turn)
        world.api.request = self._timed("server", world.api.request)

    def settle(self, seconds=0):
        """Runs the turns that are due, and those of the next `seconds`. Returns what they cost."""
        before = dict(self._spent)
        timed = self._timed("schedule", schedule)
        with patch("workers.controllers.admission.batches.schedule", timed):
            self._world.settle(seconds)
        turns, deciding, server = (1000 * (self._spent[k] - before[k]) for k in before)
        return {"CPU ms": turns - server, "of which in schedule": deciding}

    def _timed(self, part, call):
        def timed(*arguments, **options):
            started = time.process_time()
            try:
                return call(*arguments, **options)
            finally:
                self._spent[part] += time.process_time() - started

        return timed


def mean(samples):
    return {column: sum(each[column] for each in samples) / len(samples) for column in samples[0]}
