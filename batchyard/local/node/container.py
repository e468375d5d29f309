"""One container: its runs, with their hooks and probes, and the waits between them."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import aclosing
from dataclasses import dataclass
from pathlib import Path

from batchyard.local.node import logfile
from batchyard.local.node.probes import Prober
from batchyard.local.node.process import Process, StartError
from batchyard.local.node.sandbox import Sandbox
from batchyard.local.node.shim import START_ERROR_CODE, Launch
from batchyard.local.node.status import Record, restart_delay, should_restart
from batchyard.local.node.waiting import first_of
from shared.api.times import format_duration, format_time
from shared.errors import Problem

_RETRY_SECONDS = 2
_LEAST_GRACE_SECONDS = 2


@dataclass(frozen=True)
class PodContext:
    """What a container needs of its pod."""

    sandbox: Sandbox
    grace_period_over: asyncio.Event
    changed: Callable[[], None]
    warn: Callable[[str, str], None]


def log_path(pod_folder: Path, container: str, run: int) -> Path:
    return pod_folder / "logs" / container / f"{run}.log"


class Container:
    def __init__(self, record: Record, pod: PodContext) -> None:
        self.record = record
        self.has_started = asyncio.Event()
        self.has_ended = asyncio.Event()
        self._stopping = asyncio.Event()
        self._spec = record.spec
        self._hooks = record.spec.get("lifecycle", {})
        self._pod = pod
        self._pod_spec = pod.sandbox.pod["spec"]
        self._kill_reason = ""

    async def run(self) -> None:
        """Returns when the container has ended for good."""
        policy = self._pod_spec["restartPolicy"]
        delay: float | None = None
        while not self._stopping.is_set():
            began = time.monotonic()
            if self.record.exit_code is None and (launch := await self._prepare()):
                await self._run_once(launch)
            if self._stopping.is_set() or not should_restart(self.record, policy):
                break
            delay = restart_delay(delay, time.monotonic() - began)
            self.record.last_state = self.record.state
            if delay:
                self._wait("CrashLoopBackOff", f"restarting after {format_duration(delay)}")
                await first_of(self._stopping.wait(), asyncio.sleep(delay))
            else:
                self._wait("ContainerCreating", "restarting")
        self.record.stop_waiting()
        self.has_ended.set()

    async def stop(self) -> None:
        self._stopping.set()
        await self.has_ended.wait()

    def _wait(self, reason: str, message: str) -> None:
        self.record.state = {"waiting": {"reason": reason, "message": message}}
        self._pod.changed()

    async def _prepare(self) -> Launch | None:
        """Waits for whatever is missing, such as a Secret. None if told to stop first."""
        while not self._stopping.is_set():
            try:
                launch = await asyncio.to_thread(self._pod.sandbox.prepare, self._spec)
            except (Problem, OSError) as error:
                self._wait("CreateContainerConfigError", str(error))
                await first_of(self._stopping.wait(), asyncio.sleep(_RETRY_SECONDS))
            else:
                return None if self._stopping.is_set() else launch
        return None

    async def _run_once(self, launch: Launch) -> None:
        record, folder = self.record, self._pod.sandbox.folder
        run = record.restarts + bool(record.last_state)
        log = log_path(folder, record.name, run)
        logfile.remove(log_path(folder, record.name, run - 2))
        log.parent.mkdir(parents=True, exist_ok=True)
        log.touch()

        started = {"startedAt": format_time(time.time())}
        try:
            process = await Process.start(launch, folder)
        except StartError as error:
            code, reason = START_ERROR_CODE, "StartError"
            message = f"{error} (images are ignored: the command runs on the host)"
        else:
            record.state, record.restarts = {"running": started}, run
            code = await self._supervise(process, log)
            reason = "Error" if code else "Completed"
            message = await self._termination_message(code, log)

        ending = {"exitCode": code, "reason": reason, "finishedAt": format_time(time.time())}
        record.state = {"terminated": started | ending | ({"message": message} if message else {})}
        record.restarts, record.started, record.ready = run, False, False
        self._pod.changed()

    async def _supervise(self, process: Process, log: Path) -> int:
        prober = Prober(self._spec, process, self._pod.sandbox.network, self._pod.sandbox.address)
        logging = asyncio.create_task(logfile.record(process.output, log))
        self._kill_reason = ""
        self._pod.changed()
        try:
            await first_of(process.wait(), self._stopping.wait(), self._until_unhealthy(prober))
            if process.is_running:
                await first_of(process.wait(), self._stop_gracefully(prober))
        finally:
            process.kill()
        await logging
        return await process.wait()

    async def _until_unhealthy(self, prober: Prober) -> None:
        if "postStart" in self._hooks and (failure := await prober.act(self._hooks["postStart"])):
            return self._mark_unhealthy("FailedPostStartHook", f"postStart hook failed: {failure}")
        if "startupProbe" in self._spec:
            async with aclosing(prober.results("startupProbe")) as results:
                if failure := await anext(results):
                    return self._mark_unhealthy("Unhealthy", f"startup probe failed: {failure}")
        self.record.started = True
        self.record.ready = "readinessProbe" not in self._spec
        self.has_started.set()
        self._pod.changed()
        return await first_of(self._track_readiness(prober), self._track_liveness(prober))

    async def _track_readiness(self, prober: Prober) -> None:
        async for failure in prober.results("readinessProbe"):
            if failure:
                self._warn("Unhealthy", f"readiness probe failed: {failure}")
            self.record.ready = not failure
            self._pod.changed()

    async def _track_liveness(self, prober: Prober) -> None:
        async for failure in prober.results("livenessProbe"):
            if failure:
                self._mark_unhealthy("Unhealthy", f"liveness probe failed: {failure}")
                return

    async def _stop_gracefully(self, prober: Prober) -> None:
        """Runs preStop and sends SIGTERM. Returns when the container's time is up."""
        limits: list[Awaitable[object]] = [self._pod.grace_period_over.wait()]
        if not self._stopping.is_set():  # It is unhealthy, and has a grace period of its own.
            limits.append(asyncio.sleep(self._pod_spec["terminationGracePeriodSeconds"]))
        async with asyncio.TaskGroup() as tasks:
            time_is_up = tasks.create_task(first_of(*limits))
            await first_of(self._pre_stop(prober), asyncio.shield(time_is_up))
            prober.process.terminate()
            await asyncio.gather(time_is_up, asyncio.sleep(_LEAST_GRACE_SECONDS))

    async def _pre_stop(self, prober: Prober) -> None:
        if "preStop" in self._hooks and (failure := await prober.act(self._hooks["preStop"])):
            self._warn("FailedPreStopHook", f"preStop hook failed: {failure}")

    async def _termination_message(self, code: int, log: Path) -> str:
        message = self._pod.sandbox.termination_message(self.record.name) or self._kill_reason
        wants_log = self._spec["terminationMessagePolicy"] == "FallbackToLogsOnError"
        if code and wants_log and not message:
            tail = b"".join([logfile.render(lines) async for lines in logfile.read(log, tail=80)])
            return tail[-2048:].decode(errors="replace")
        return message

    def _mark_unhealthy(self, reason: str, message: str) -> None:
        """Notes why the node is about to end this run."""
        self._kill_reason = message
        self._warn(reason, message)

    def _warn(self, reason: str, message: str) -> None:
        self._pod.warn(reason, f"container {self.record.name}: {message}")
