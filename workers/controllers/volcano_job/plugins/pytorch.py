"""`pytorch` and `hcclrank`: number the pods of a master task and a worker task."""

from typing import Annotated

from pydantic import Field

from shared.api.objects import objects_in
from shared.api.resources import Json
from shared.api.volcano.job import Job
from shared.api.volcano.task import Task
from workers.controllers.volcano_job.plugins.base import Plugin, Port, address, find_task
from workers.controllers.volcano_job.pod_edits import add_env, add_port, append, containers

_WAIT_FOR_MASTER = """\
deadline=$(( $(date +%s) + $3 ))
until nc -z -w 2 "$1" "$2"; do
  if [ "$(date +%s)" -ge "$deadline" ]; then
    echo "$1:$2 did not answer in $3 seconds" >&2
    exit 1
  fi
  sleep 2
done
"""


class _Ranked(Plugin):
    master: str = "master"
    worker: str = "worker"

    def _replicas(self, job: Job, name: str) -> int:
        task = find_task(job, name)
        return task.replicas if task else 0


class PyTorch(_Ranked):
    implies = ("svc",)

    port: Port = 23456
    wait_master_enabled: bool = False
    wait_master_timeout: Annotated[int, Field(ge=1)] = 300
    wait_master_image: str = "docker.io/library/busybox:1.36.1"

    def check(self, job: Job) -> str | None:
        if find_task(job, self.master):
            return None
        return f"there is no task {self.master[:63]!r}, so it sets no variables"

    def change_pod(self, job: Job, task: Task, index: int, pod: Json) -> None:
        if (master := find_task(job, self.master)) is None:
            return
        master_address = address(job, master, 0)
        add_port(containers(pod), "pytorchjob-port", self.port)
        add_env(
            containers(pod),
            MASTER_ADDR=master_address,
            MASTER_PORT=self.port,
            WORLD_SIZE=master.replicas + self._replicas(job, self.worker),
        )
        if task.name == self.master:
            add_env(containers(pod), RANK=index)
        elif task.name == self.worker:
            add_env(containers(pod), RANK=master.replicas + index)
            if self.wait_master_enabled:
                append(pod["spec"], "initContainers", self._waiter(master_address))

    def _waiter(self, master_address: str) -> Json:
        arguments = [master_address, str(self.port), str(self.wait_master_timeout)]
        return {
            "name": "wait-for-master",
            "image": self.wait_master_image,
            "command": ["/bin/sh", "-c", _WAIT_FOR_MASTER, "wait-for-master", *arguments],
        }


class HcclRank(_Ranked):
    def change_pod(self, job: Job, task: Task, index: int, pod: Json) -> None:
        first_ranks = {self.worker: self._replicas(job, self.master), self.master: 0}
        rank = next(filter(None, map(_rank_in, containers(pod))), None)
        if rank is None and task.name in first_ranks:
            rank = str(first_ranks[task.name] + index)
        if rank is not None:
            pod["metadata"]["annotations"]["hccl/rankIndex"] = rank


def _rank_in(container: Json) -> str | None:
    """Where a variable is listed twice, the container gets the last value."""
    values = {str(each.get("name")): each.get("value") for each in objects_in(container, "env")}
    return None if values.get("RANK") is None else str(values["RANK"])
