"""Reads one container's log, over as many requests as it takes, and each line once."""

import re
import threading
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime

from batchyard.client.connection import Connection
from batchyard.client.following import RETRY_SECONDS, is_transient
from batchyard.client.text import warn
from shared.api.resources import POD, Json
from shared.api.times import format_time
from shared.api.volcano.array import ARRAY_INDEX_LABEL
from shared.errors import Problem, Unreachable
from shared.kube.errors import ApiError

_STAMPED = re.compile(r"(\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[-+]\d\d:\d\d)) ?(.*)", re.DOTALL)
_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")
_LONGEST_LINE = 1 << 20
_READ_TIMEOUT_SECONDS = 35


@dataclass(frozen=True)
class ContainerRun:
    """One start of one container."""

    pod: Json
    container: str
    restarts: int
    running: bool
    tail: int | None = None
    """How many of the lines that it has written so far are wanted. None means all."""

    @property
    def source(self) -> str:
        """The pod's name, and the container's if there are several."""
        spec, name = self.pod["spec"], str(self.pod["metadata"]["name"])
        alone = len(spec["containers"]) == 1 and not spec.get("initContainers")
        return name if alone else f"{name}/{self.container}"

    @property
    def title(self) -> str:
        """In a sweep, it adds the pod's index where the name does not end in that."""
        metadata = self.pod["metadata"]
        index = metadata.get("labels", {}).get(ARRAY_INDEX_LABEL)
        is_plain = index is None or metadata["name"].endswith(f"-{index}")
        return self.source if is_plain else f"{self.source} index {index}"

    @property
    def identity(self) -> tuple[str, str, int]:
        return self.pod["metadata"]["uid"], self.container, self.restarts


@dataclass(frozen=True)
class Line:
    run: ContainerRun
    text: str


def latest_runs(pod: Json) -> list[ContainerRun]:
    """Returns one for each container that has ever started, init containers first."""
    status = pod.get("status", {})
    return [
        ContainerRun(pod, each["name"], each["restartCount"], "running" in each.get("state", {}))
        for each in (*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ()))
        if each.get("lastState") or each.get("state", {}).keys() & {"running", "terminated"}
    ]


class LogPosition:
    """How far a log has been read. A request can only go back to a whole second."""

    def __init__(self) -> None:
        self.time = 0.0
        self._lines_at_time = 0

    def unread(self, lines: Iterable[str]) -> Iterator[str]:
        """Takes the lines of one request, with their timestamps."""
        to_skip, caught_up = self._lines_at_time, not self.time
        for line in lines:
            if stamped := _STAMPED.fullmatch(line):
                at, line = datetime.fromisoformat(stamped[1]).timestamp(), stamped[2]
                to_skip -= at == self.time
                caught_up = caught_up or at > self.time or to_skip < 0
                if caught_up and at >= self.time:
                    self._lines_at_time = self._lines_at_time + 1 if at == self.time else 1
                    self.time = at
            if caught_up:
                yield line


class ContainerLog:
    """The server finds logs by name, so this also reads those of a pod's replacements."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._position = LogPosition()
        self._one_run_at_a_time = threading.Lock()

    def read(
        self, run: ContainerRun, *, follow: bool = False, previous: bool = False
    ) -> Iterator[Line]:
        metadata, since = run.pod["metadata"], self._position.time
        chunks = self._connection.kube.transport.stream(
            POD.path(metadata["namespace"], metadata["name"]) + "/log",
            {
                "container": run.container,
                "timestamps": "true",
                "follow": str(follow).lower(),
                "previous": str(previous).lower(),
                "sinceTime": format_time(since) if since else None,
                "tailLines": None if since else run.tail,
            },
            read_timeout=None if follow else _READ_TIMEOUT_SECONDS,
        )
        for line in self._position.unread(split_lines(chunks)):
            for text in terminal_lines(line):
                yield Line(run, text)

    def follow(self, run: ContainerRun, job_ended: threading.Event) -> Iterator[Line]:
        """Yields lines until the container exits. It retries while the job is still running."""
        warned = False
        with self._one_run_at_a_time:
            while True:
                try:
                    yield from self._follow(run)
                    return
                except Problem as error:
                    if not is_transient(error) or job_ended.is_set() or self._connection.closed:
                        raise
                    # The watch on the pods reports an outage, once for all of them.
                    if not warned and not isinstance(error, Unreachable):
                        warn(f"{run.source}: {error}; retrying")
                        warned = True
                time.sleep(RETRY_SECONDS)

    def _follow(self, run: ContainerRun) -> Iterator[Line]:
        # The run before may have been too short to be seen.
        if run.restarts and run.tail is None:
            yield from _unless_gone(self.read(run, previous=True))
        yield from _unless_gone(self.read(run, follow=True))
        # A log also ends when the node or a proxy closes an idle connection.
        while run.running and (current := self._look_up(run)):
            run = replace(current, tail=run.tail)
            if run.running:
                time.sleep(RETRY_SECONDS)
            yield from _unless_gone(self.read(run, follow=True))

    def _look_up(self, run: ContainerRun) -> ContainerRun | None:
        metadata = run.pod["metadata"]
        pod = self._connection.kube.get(POD, metadata["namespace"], metadata["name"]) or {}
        return next((each for each in latest_runs(pod) if each.identity == run.identity), None)


def terminal_lines(line: str) -> list[str]:
    """Without colours. A progress bar redraws itself after a carriage return."""
    return _COLOUR.sub("", line).strip("\r").split("\r")


def split_lines(chunks: Iterable[bytes]) -> Iterator[str]:
    rest = b""
    for chunk in chunks:
        *lines, rest = (rest + chunk).split(b"\n")
        if len(rest) > _LONGEST_LINE:
            lines, rest = [*lines, rest], b""
        yield from (line.decode(errors="backslashreplace") for line in lines)
    if rest:
        yield rest.decode(errors="backslashreplace")


def _unless_gone(lines: Iterator[Line]) -> Iterator[Line]:
    """The pod may be gone by now, or replaced by one that has not started."""
    try:
        yield from lines
    except ApiError as error:
        if error.code not in (400, 404):
            raise
