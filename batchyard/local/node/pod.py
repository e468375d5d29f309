"""One pod's life on the node.

As with the kubelet, a pod's last status is written once all its processes are gone, and a deleted
pod leaves the API only after that.
"""

import asyncio
import shutil
import time
from contextlib import suppress

from batchyard.local.node import hosts
from batchyard.local.node.admission import Failure, refusal
from batchyard.local.node.container import Container, PodContext
from batchyard.local.node.machine import Machine
from batchyard.local.node.sandbox import Sandbox
from batchyard.local.node.status import Role, pod_status, restore_records
from batchyard.local.node.waiting import first_of
from shared.api.events import Event
from shared.api.objects import full_name, is_being_deleted
from shared.api.pods.serving import is_a_replica
from shared.api.resources import EVENT, POD, Json
from shared.api.times import parse_time
from shared.errors import Problem
from shared.kube.errors import Conflict, NotFound
from shared.logs import log

_REFRESH_SECONDS = 10
_PAST_DEADLINE = Failure(
    "DeadlineExceeded", "Pod was active on the node longer than the specified deadline"
)


class PodWorker:
    def __init__(self, machine: Machine, node_capacity: dict[str, str], pod: Json) -> None:
        self.pod = pod
        self.folder = machine.disk / pod["metadata"]["uid"]
        self.records = restore_records(pod, time.time())
        self._machine, self._node_capacity = machine, node_capacity
        self._log = log.bind(pod=full_name(pod))
        self._sandbox: Sandbox | None = None
        self._failure: Failure | None = None
        self._finished = pod["status"]["phase"] in ("Succeeded", "Failed")
        self._changed = asyncio.Event()
        self._deleted = asyncio.Event()
        self._grace_period_over = asyncio.Event()
        self._gone = False
        self.update(pod)

    def update(self, pod: Json) -> None:
        self.pod = pod
        if self._sandbox:
            self._sandbox.pod = pod
        if is_being_deleted(pod):
            self._deleted.set()
            self._start_grace_period(pod["metadata"].get("deletionGracePeriodSeconds", 0))
        self._changed.set()

    def forget(self) -> None:
        """The pod is no longer in the API."""
        self._gone = True
        for event in (self._deleted, self._grace_period_over, self._changed):
            event.set()

    async def run(self) -> None:
        """Never raises, so that one pod's error cannot stop the node."""
        if not self._finished:
            await asyncio.gather(self._run_to_completion(), self._sync_status())
        await self._deleted.wait()
        await asyncio.to_thread(shutil.rmtree, self.folder, ignore_errors=True)
        while not self._gone:
            try:
                await asyncio.to_thread(self._machine.kube.delete, POD, self.pod, grace_seconds=0)
                return
            except Problem as error:
                self._log.warning("cannot delete the pod", error=str(error))
                await asyncio.sleep(1)

    def _start_grace_period(self, seconds: float) -> None:
        """Starts a grace period. Of several, the one that ends first counts."""
        asyncio.get_running_loop().call_later(seconds, self._grace_period_over.set)

    async def _run_to_completion(self) -> None:
        self._failure = refusal(self.pod, self._machine.why_plain)
        if self._failure and is_a_replica(self.pod):
            await self._stay_pending(self._failure)
        try:
            if not self._failure and not self._deleted.is_set():
                await self._run_in_sandbox()
        except Exception as error:
            self._log.exception("cannot run the pod")
            self._failure = Failure("NodeError", f"the embedded node could not run it: {error!r}")
            for record in self.records:
                record.lose(time.time())
        if self._sandbox:
            await asyncio.to_thread(self._sandbox.close)
        self._finished = True
        self._changed.set()

    async def _stay_pending(self, refused: Failure) -> None:
        """If the pod failed, its owner would make replacements without a pause or an end."""
        for record in self.records:
            record.state = {"waiting": refused._asdict()}
        self._changed.set()
        await self._deleted.wait()

    async def _run_in_sandbox(self) -> None:
        async with self._machine.network.attach(hosts.hostname(self.pod)) as attachment:
            self._sandbox = sandbox = Sandbox(
                self._machine, self._node_capacity, self.pod, attachment
            )
            context = PodContext(sandbox, self._grace_period_over, self._changed.set, self._warn)
            launched: list[Container] = []
            try:
                async with asyncio.TaskGroup() as tasks:
                    await first_of(
                        self._launch_in_order(context, tasks, launched),
                        self._deleted.wait(),
                        self._until_deadline(),
                        self._refresh_volumes(sandbox),
                    )
                    await self._stop(launched)
            except ExceptionGroup as group:
                raise group.exceptions[0] from None

    async def _launch_in_order(
        self, context: PodContext, tasks: asyncio.TaskGroup, launched: list[Container]
    ) -> None:
        """Returns when the pod's work is over: an init container failed, or the rest all ended."""
        for record in self.records:
            container = Container(record, context)
            launched.append(container)
            tasks.create_task(container.run())
            if record.role is Role.SIDECAR:
                await container.has_started.wait()
            elif record.role is Role.INIT:
                await container.has_ended.wait()
                if record.exit_code != 0:
                    return
        for container in launched:
            if container.record.role is Role.MAIN:
                await container.has_ended.wait()

    async def _stop(self, containers: list[Container]) -> None:
        """Sidecars go last, in the reverse of the order they started in."""
        if not self._deleted.is_set():
            self._start_grace_period(self.pod["spec"]["terminationGracePeriodSeconds"])
        sidecars = [each for each in containers if each.record.role is Role.SIDECAR]
        await asyncio.gather(*(each.stop() for each in containers if each not in sidecars))
        for sidecar in reversed(sidecars):
            await sidecar.stop()

    async def _until_deadline(self) -> None:
        recorded = self.pod["status"].get("startTime")
        began = parse_time(recorded) if recorded else time.time()
        # Read each time, since the deadline can be set or shortened while the pod runs.
        while time.time() - began < self.pod["spec"].get("activeDeadlineSeconds", float("inf")):
            await asyncio.sleep(1)
        self._failure = _PAST_DEADLINE

    async def _refresh_volumes(self, sandbox: Sandbox) -> None:
        while True:
            await asyncio.sleep(_REFRESH_SECONDS)
            with suppress(Problem, OSError):  # Containers keep the files that they have.
                await asyncio.to_thread(sandbox.refresh_volumes)

    async def _sync_status(self) -> None:
        """Keeps the status current, up to and including the last one."""
        while not self._gone:
            await self._changed.wait()
            self._changed.clear()
            was_finished = self._finished
            try:
                await self._write_status()
            except (Conflict, NotFound):
                continue  # The watch will deliver the newer pod, and wake this loop.
            except Exception as error:
                self._log.warning("cannot write the pod's status", error=repr(error))
                await asyncio.sleep(1)
                self._changed.set()
            else:
                if was_finished:
                    return

    async def _write_status(self) -> None:
        pod, node = self.pod, self._machine.network.node_address
        status = pod_status(pod, self.records, self._failure, self._finished, time.time())
        status |= {"hostIP": node, "hostIPs": [{"ip": node}]}
        if self._sandbox:
            status |= {"podIP": self._sandbox.address, "podIPs": [{"ip": self._sandbox.address}]}
        elif not (self._finished or self._failure):
            return
        if status != pod["status"]:
            written = await asyncio.to_thread(self._machine.kube.replace_status, POD, pod, status)
            if self.pod is pod:  # Otherwise the watch has delivered a pod that may be newer.
                self.pod = written

    def _warn(self, reason: str, message: str) -> None:
        now = time.time()
        event = Event(reason, message, warning=True, occasion=str(now)).manifest(POD, self.pod, now)
        event["source"] = {"component": "kubelet", "host": self.pod["spec"]["nodeName"]}

        def send() -> None:
            with suppress(Problem):  # A lost Event must not affect the pod.
                self._machine.kube.create(EVENT, event)

        asyncio.get_running_loop().run_in_executor(None, send)
