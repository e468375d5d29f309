"""`mpi`: tells the master where its workers are."""

from shared.api.resources import Json
from shared.api.volcano.job import Job
from shared.api.volcano.task import Task
from workers.controllers.volcano_job.plugins.base import (
    Plugin,
    Port,
    addresses,
    find_task,
    require_task,
)
from workers.controllers.volcano_job.pod_edits import add_env, add_port, containers


class Mpi(Plugin):
    implies = ("svc", "ssh")

    master: str = "master"
    worker: str = "worker"
    port: Port = 22

    def check(self, job: Job) -> str | None:
        require_task(job, self.master, "master")
        if find_task(job, self.worker):
            return None
        return f"there is no task {self.worker[:63]!r}, so MPI_HOST is empty"

    def change_pod(self, job: Job, task: Task, index: int, pod: Json) -> None:
        add_port(containers(pod, init=True), "mpijob-port", self.port)
        if task.name == self.master:
            workers = find_task(job, self.worker)
            hosts = addresses(job, workers).values() if workers else ()
            add_env(containers(pod, init=True), MPI_HOST=",".join(hosts))
