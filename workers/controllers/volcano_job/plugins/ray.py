"""`ray`: runs a Ray head and its workers."""

import shlex
from collections.abc import Iterator

from pydantic import ConfigDict
from pydantic.alias_generators import to_camel

from shared.api.resources import SERVICE, Json
from shared.api.volcano.job import TASK_LABEL, Job
from shared.api.volcano.task import Task
from shared.errors import Problem
from workers.controllers.volcano_job.owned_resources import OwnedResource
from workers.controllers.volcano_job.plugins.base import (
    Plugin,
    Port,
    address,
    find_task,
    require_task,
)
from workers.controllers.volcano_job.plugins.svc import pod_selector
from workers.controllers.volcano_job.pod_edits import add_port, containers


class Ray(Plugin):
    model_config = ConfigDict(alias_generator=to_camel)

    implies = ("svc",)

    head: str = "head"
    head_container: str = "head"
    worker: str = "worker"
    worker_container: str = "worker"
    port: Port = 6379
    dashboard_port: Port = 8265
    client_port: Port = 10001

    def check(self, job: Job) -> None:
        roles = (
            (require_task(job, self.head, "head"), self.head_container, "headContainer"),
            (find_task(job, self.worker), self.worker_container, "workerContainer"),
        )
        for task, name, argument in roles:
            if task and not _named({"spec": task.template.spec}, name):
                raise Problem(
                    f"task {task.name} has no container {name[:63]!r}: name one with --{argument}"
                )

    def change_pod(self, job: Job, task: Task, index: int, pod: Json) -> None:
        if task.name == self.head:
            targets = _named(pod, self.head_container)
            flags = [
                "--head",
                "--dashboard-host=0.0.0.0",
                f"--port={self.port}",
                f"--dashboard-port={self.dashboard_port}",
                f"--ray-client-server-port={self.client_port}",
            ]
            for name, number in self._ports.items():
                add_port(targets, name, number)
        elif task.name == self.worker:
            targets = _named(pod, self.worker_container)
            head = address(job, require_task(job, self.head, "head"), 0)
            flags = [f"--address={head}:{self.port}"]
        else:
            return
        for container in targets:
            container["command"] = ["sh", "-c", shlex.join(["ray", "start", "--block", *flags])]

    def owned_resources(self, job: Job) -> Iterator[OwnedResource]:
        spec = {
            "selector": pod_selector(job) | {TASK_LABEL: self.head},
            "ports": [{"name": name, "port": number} for name, number in self._ports.items()],
        }
        yield OwnedResource(SERVICE, f"{job.metadata.name}-head-svc", {"spec": spec})

    @property
    def _ports(self) -> dict[str, int]:
        return {
            "gcs": self.port,
            "dashboard": self.dashboard_port,
            "client-server": self.client_port,
        }


def _named(pod: Json, name: str) -> list[Json]:
    return [container for container in containers(pod) if container.get("name") == name]
