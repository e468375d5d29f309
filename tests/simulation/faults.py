"""What goes wrong, and how often. Every Redis and API call passes through `Faults.call`."""

from collections import Counter
from contextlib import suppress

from shared.errors import Problem, Unreachable
from shared.kube.errors import ApiError
from shared.store.scripts import PREFIX, DataLost, LeaseLost
from tests.simulation.clock import Process

CHANCES = {
    "crash": 0.004,
    "pause": 0.004,
    "slow call": 0.03,
    "lost request": 0.02,
    "lost reply": 0.03,
    "late request": 0.03,
    "overload": 0.03,
    "Redis emptied": 0.001,
    "Redis restored": 0.001,
    "Redis rolled back in place": 0.001,
    "lost wake-up": 0.1,
    "repeated wake-up": 0.1,
    "slow stream": 0.15,
    "broken stream": 0.03,
    "history compacted": 0.02,
    "foreign edit": 0.5,
}
"""Each seed turns on about half of these, so that common faults do not hide the rare ones."""

_WEIGHTS = {"Redis": 0.2, "API read": 1, "API write": 3, "admission": 10}
_SNAPSHOT_CHANCE = 0.02
_COPY_ALL = """
redis.call('SELECT', ARGV[2]) redis.call('FLUSHDB') redis.call('SELECT', ARGV[1])
for _, name in ipairs(redis.call('KEYS', '*')) do redis.call('COPY', name, name, 'DB', ARGV[2]) end
"""


class Faults:
    def __init__(self, random, clock, redis, note):
        self.random, self.clock, self.redis, self.note = random, clock, redis, note
        self.chances = {name: chance for name, chance in CHANCES.items() if random.random() < 0.5}
        self._sluggishness = random.choice([0.05, 0.5])
        self.counts = Counter()
        self.redis_losses = 0
        self.restart = lambda process: None
        self._live = redis.get_connection_kwargs()["db"]
        self._spare = self._live + 1
        redis.flushdb()
        redis.eval(_COPY_ALL, 0, self._live, self._spare)

    def stop(self):
        self.chances = {}

    def strikes(self, fault, weight=1):
        if fault not in self.chances or self.random.random() >= self.chances[fault] * weight:
            return False
        self.counts[fault] += 1
        self.note(f"FAULT {fault}")
        return True

    def call(self, server, request):
        """The request takes time each way, and anything may happen meanwhile."""
        # Watchers call far more often than workers, and Redis is called more than the API.
        weight = 1 if self.clock.process.name.startswith("worker") else 0.2
        self._travel(weight)
        weight *= _WEIGHTS[server]
        if self.strikes("lost request", weight):
            raise Unreachable(f"{server} was not reached")
        if server != "Redis" and self.strikes("overload", weight):
            raise ApiError(self.random.choice([429, 500]), "try again later")
        if self.strikes("late request", weight):
            sender = Process(self.clock.process.name)
            delay = self.random.uniform(0, self.random.choice([0.3, 0.3, 5]))
            self.clock.spawn(sender, _ignoring_errors, request, after=delay)
            raise Unreachable(f"{server} timed out")
        try:
            return request()
        finally:
            self._travel(weight)
            if self.strikes("lost reply", weight):
                raise Unreachable(f"{server} timed out")

    def _travel(self, weight):
        process, random = self.clock.process, self.random
        seconds = random.expovariate(500 if random.random() >= self._sluggishness else 20)
        if self.strikes("crash", weight):
            process.dead = True
            self.restart(process)
        elif self.strikes("pause", weight):
            process.paused_until = self.clock.now + random.uniform(5, 15)
        elif self.strikes("slow call", weight):
            seconds = random.uniform(0, 2)
        self._harm_redis(weight)
        self.clock.sleep(seconds)

    def _harm_redis(self, weight):
        if self.strikes("Redis emptied", weight):
            self.redis.flushdb()
        elif self.strikes("Redis restored", weight):
            self.redis.eval(_COPY_ALL, 0, self._spare, self._live)
            self.redis.set(PREFIX + "run-id", "that of the server which made the snapshot")
        elif self.strikes("Redis rolled back in place", weight):
            self.redis.eval(_COPY_ALL, 0, self._spare, self._live)
        else:
            needed = self.chances.keys() & {"Redis restored", "Redis rolled back in place"}
            if needed and self.random.random() < _SNAPSHOT_CHANCE * weight:
                self.note("snapshot of Redis")
                self.redis.eval(_COPY_ALL, 0, self._live, self._spare)
            return
        self.redis_losses += 1
        self.clock.send("wake-up")


def _ignoring_errors(request):
    with suppress(Problem, LeaseLost, DataLost):
        request()
