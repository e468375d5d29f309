"""`env`: tells each pod its index."""

from shared.api.resources import Json
from shared.api.volcano.job import Job
from shared.api.volcano.task import Task
from workers.controllers.volcano_job.plugins.base import Plugin
from workers.controllers.volcano_job.pod_edits import add_env, containers


class Env(Plugin):
    def change_pod(self, job: Job, task: Task, index: int, pod: Json) -> None:
        add_env(containers(pod, init=True), VC_TASK_INDEX=index, VK_TASK_INDEX=index)
