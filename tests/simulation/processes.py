"""batchyard's processes. Their threads become tasks, and Celery becomes a list in Redis.

Everything that decides or stores is the real code. `real_threads_replaced` lists what is not.
"""

from collections import deque
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import cache, partial
from itertools import count
from threading import Event
from unittest.mock import patch

from shared.admission.scheduler import schedule
from shared.errors import Problem, Unreachable
from shared.health import Heartbeat
from shared.kube.client import Kube
from shared.kube.errors import ApiError
from shared.store.keys import AHEAD_OF_ALL, Key, WakeUp, backlog_of
from shared.store.leases import REPLY
from shared.store.scripts import LeaseLost, Scripts
from shared.store.sweep import read_due, wake_due_keys
from tests.simulation.clock import Process
from workers.controllers.ray_job import dashboard_calls
from workers.runtime.runner import Runner
from workers.watch.quiet_streams import QuietStreams
from workers.watch.stream import serve_stream
from workers.watch.sweeper import sweep

# Longer than in production, since idle calls are most of a simulation's cost. A pause lasts between
# half and one and a half times as long.
_RENEWAL_SECONDS = 1.5
_STANDBY_SECONDS = 4
_SWEEP_SECONDS = 3
_TIMER_SECONDS = 1.5


class _Scripts(Scripts):
    def __init__(self, world, streams):
        super().__init__(world.redis, lambda: world.clock.now)
        self._world, self._streams = world, streams

    def run(self, script, /, **arguments):
        if script == "read_members" and arguments["stream"] not in self._streams:
            return "[[],[]]"

        def request():
            reply = Scripts.run(self, script, **arguments)
            self._world.judge.script_ran(script, arguments, reply)
            return reply

        return self._world.faults.call("Redis", request)


class _Transport:
    in_cluster = False

    def __init__(self, world):
        self._world = world

    def request(self, method, path, *arguments, **options):
        if path.endswith("/events"):
            self._world.see_event(arguments[0])
            return {}
        request = partial(self._world.api.request, method, path, *arguments, **options)
        is_admission = "fieldManager" in options.get("query", ())
        kind = "API read" if method == "GET" else "admission" if is_admission else "API write"
        return self._world.faults.call(kind, request)

    def relay(self, method, path, body, headers, seconds):
        request = partial(self._world.dashboards.relay, method, path, body, headers)
        yield self._world.faults.call("API read" if method == "GET" else "API write", request)

    def stream(self, path, query, read_timeout=None):
        api, clock, faults = self._world.api, self._world.clock, self._world.faults
        while True:
            if faults.strikes("history compacted"):
                api.compact()
            if faults.strikes("broken stream"):
                raise Unreachable("the watch broke")
            lines = list(api.stream(path, query))
            query = query | {"resourceVersion": api.version}
            idle = not lines
            while lines:
                slow = faults.strikes("slow stream")
                clock.sleep(faults.random.uniform(0, 12 if slow else 0.02))
                batch = faults.random.randint(1, len(lines))
                yield b"".join(lines[:batch])
                del lines[:batch]
            if idle:
                clock.wait(path, 3600)


class Processes:
    def __init__(self, world, controllers, kinds):
        """Only the streams of `kinds` are served. The others would stay empty."""
        self._world, self._clock, self._faults = world, world.clock, world.faults
        self._controllers = {
            each.name: replace(each, watches=[w for w in each.watches if w.resource in kinds])
            for each in controllers
        }
        streams = {REPLY, *(name for each in self._controllers.values() for name in each.streams)}
        self._scripts, self._kube = _Scripts(world, streams), Kube(_Transport(world))
        self._numbers = count(1)
        self._faults.restart = lambda dead: self.start(dead.name.partition("-")[0])

    def start(self, role):
        process = Process(f"{role}-{next(self._numbers)}")
        spawn = partial(self._clock.spawn, process, after=self._faults.random.uniform(0, 2))
        if role == "worker":
            spawn(self._work)
        elif role == "beat":
            spawn(self._repeat, 1, partial(self._ring, "tick"))
        else:
            spawn(self._repeat, _TIMER_SECONDS, partial(self._ring, "timer"))
            spawn(self._repeat, _SWEEP_SECONDS, self._sweep)
            quiet = QuietStreams(self._scripts)
            spawn(self._repeat, _RENEWAL_SECONDS, quiet.check)
            given = (self._scripts, self._kube, self._publish, Event(), quiet, Heartbeat())
            for controller in self._controllers.values():
                for watch in controller.watches:
                    spawn(self._repeat, _STANDBY_SECONDS, partial(serve_stream, watch, *given))

    @contextmanager
    def real_threads_replaced(self):
        replacements = {
            "workers.runtime.runner._renewing": self._renewing,
            "workers.controllers.ray_job.dashboard_calls._dashboard": cache(
                dashboard_calls._dashboard.__wrapped__
            ),
            "workers.runtime.controller.ReconcileContext.in_parallel": lambda _, *given: (
                self._in_any_order(*given)
            ),
            "shared.kube.client.Kube.create_all": lambda _, resource, objects, **__: (
                self._in_any_order(partial(self._create, resource), objects)
            ),
            "workers.jobframework.pod_status.FEWEST_PODS_TO_SUMMARIZE": self._world.fewest_pods,
            "workers.controllers.admission.batches.schedule": partial(
                schedule, limit=self._world.batch_size
            ),
            "workers.watch.stream.in_batches": self._with_pauses,
            "workers.watch.namespaces.require_our_crd": lambda *_: None,
            "workers.watch.sweeper.CONTROLLERS": self._controllers,
            "shared.kube.listwatch.time": self._clock,
        }
        with ExitStack() as stack:
            for target, replacement in replacements.items():
                stack.enter_context(patch(target, replacement))
            yield

    def _work(self):
        runner = Runner(self._scripts, self._kube, self._publish, self._start_in_background)
        queues = list(dict.fromkeys(map(backlog_of, self._controllers)))
        while True:
            self._faults.random.shuffle(queues)
            if not (popped := self._world.redis.call("LMPOP", len(queues), *queues, "RIGHT")):
                self._clock.wait("wake-up", 3600)
                continue
            key, woken_at = popped[1][0].split()
            wake_up = WakeUp(Key.parse(key), woken_at)
            self._clock.begin_turn()
            with suppress(Problem):
                ending = runner.run(self._controllers[wake_up.key.controller], wake_up)
                self._world.note(f"turn of {key}: {ending.result} {ending.summary}")

    def _start_in_background(self, background_call):
        def run():
            with suppress(Problem):
                background_call()

        self._clock.spawn(self._clock.process, run)

    def _publish(self, wake_ups):
        for key, woken_at in wake_ups:
            if not self._faults.strikes("lost wake-up"):
                copies = [f"{key} {woken_at}"] * (1 + self._faults.strikes("repeated wake-up"))
                push = "RPUSH" if woken_at == AHEAD_OF_ALL else "LPUSH"
                self._world.redis.call(push, backlog_of(key.controller), *copies)
                self._clock.send("wake-up")

    def _ring(self, alarm):
        if getattr(read_due(self._scripts), alarm) <= 0:
            self._publish(wake_due_keys(self._scripts, alarm))

    def _sweep(self):
        if read_due(self._scripts, list(self._controllers)).sweep <= 0:
            self._publish(sweep(self._scripts))

    def _repeat(self, pause, step):
        while True:
            with suppress(Problem):
                step()
            self._clock.sleep(pause * self._faults.random.uniform(0.5, 1.5))

    def _create(self, resource, obj):
        try:
            return self._kube.create(resource, obj)
        except ApiError as error:
            return error

    def _in_any_order(self, call, items):
        numbered = list(enumerate(items))
        self._faults.random.shuffle(numbered)
        results = {number: call(item) for number, item in numbered}
        return [results[number] for number in range(len(numbered))]

    @contextmanager
    def _beside(self, function, after=0):
        task = self._clock.spawn(self._clock.process, function, after=after)
        try:
            yield
        finally:
            task.cancelled = True

    def _renewing(self, lease):
        def renew():
            with suppress(LeaseLost):
                lease.renew()

        return self._beside(partial(self._repeat, 1.5, renew), after=1.5)

    def _with_pauses(self, updates, waiting, _seconds):
        handed, signal = deque(), object()

        def read():
            try:
                for update in updates:
                    handed.append(update)
                    self._clock.send(signal)
            except Problem as problem:
                handed.append(problem)
                self._clock.send(signal)

        with self._beside(read):
            while True:
                if not handed:
                    with waiting(partial(self._clock.send, signal)):
                        self._clock.wait(signal, 3600)
                if not handed:
                    yield None
                elif isinstance(handed[0], Problem):
                    raise handed[0]
                else:
                    yield handed.popleft()
