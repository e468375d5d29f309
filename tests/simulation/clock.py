"""Virtual time. Tasks are greenlets, so one runs at a time, and a seed decides which."""

import heapq
from collections import defaultdict
from dataclasses import dataclass
from itertools import count
from math import inf

from greenlet import GreenletExit, getcurrent, greenlet

START = 1_800_000_000.0


class Killed(GreenletExit):
    """No `except Exception` stops it, and whatever a `finally` tries next raises it again."""


@dataclass
class Process:
    name: str
    dead: bool = False
    paused_until: float = 0


class Task(greenlet):
    cancelled = False
    alarm = None
    turn_began = 0
    """When the turn began that it works for. What it spawns works for the same."""

    @property
    def must_end(self):
        return self.cancelled or self.process.dead


class Clock:
    def __init__(self):
        self.now = START
        self._main = getcurrent()
        self._alarms = []
        self._order = count()
        self._waiting = defaultdict(list)
        self._tasks = []
        self._until = START

    @property
    def process(self):
        return getcurrent().process

    @property
    def turn_began(self):
        return getattr(getcurrent(), "turn_began", 0)

    def begin_turn(self):
        getcurrent().turn_began = self.now

    def monotonic(self):
        return self.now

    def spawn(self, process, function, *arguments, after=0):
        task = Task(lambda *_: function(*arguments), self._main)
        task.process, task.turn_began = process, self.turn_began
        self._tasks.append(task)
        self._wake(task, self.now + after, False)
        return task

    def sleep(self, seconds):
        self.wait(None, seconds)

    def wait(self, signal, seconds):
        """True if `signal` was sent before the time was up."""
        task = getcurrent()
        if task.must_end:
            raise Killed
        end = self.now + seconds
        is_next = end < min(self._alarms[0][0] if self._alarms else inf, self._until)
        if is_next and task.process.paused_until <= end:  # A switch would come straight back.
            self.now = end
            return False
        self._wake(task, end, False)
        if signal:
            self._waiting[signal].append((task, task.alarm))
        return self._main.switch()

    def send(self, signal):
        for task, alarm in self._waiting.pop(signal, ()):
            if task.alarm == alarm:
                self._wake(task, self.now, True)

    def run(self, seconds):
        until = self._until = self.now + seconds
        while self._alarms and self._alarms[0][0] <= until:
            self.now, alarm, task, signalled = heapq.heappop(self._alarms)
            if task.alarm != alarm:
                continue
            if task.must_end:
                self._end(task)
            elif task.process.paused_until > self.now:
                self._wake(task, task.process.paused_until, signalled)
            else:
                task.switch(signalled)
        self.now = until

    def stop(self):
        for task in self._tasks:
            task.cancelled = True
            self._end(task)

    def _wake(self, task, time, signalled):
        task.alarm = next(self._order)
        heapq.heappush(self._alarms, (time, task.alarm, task, signalled))

    def _end(self, task):
        if not task.dead:
            task.throw(Killed)
