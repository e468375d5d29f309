"""`tensorflow`: describes the cluster in TF_CONFIG."""

import orjson

from shared.api.resources import Json
from shared.api.volcano.job import Job
from shared.api.volcano.task import Task
from workers.controllers.volcano_job.plugins.base import Plugin, Port, address
from workers.controllers.volcano_job.pod_edits import add_env, containers


class TensorFlow(Plugin):
    implies = ("svc",)

    ps: str = "ps"
    worker: str = "worker"
    chief: str = "chief"
    evaluator: str = "evaluator"
    port: Port = 2222

    def change_pod(self, job: Job, task: Task, index: int, pod: Json) -> None:
        if len(job.spec.tasks) == 1 and task.replicas == 1:
            return  # With TF_CONFIG, TensorFlow would wait for peers.
        roles = {getattr(self, role): role for role in ("ps", "worker", "chief", "evaluator")}
        cluster = {
            roles[each.name]: [f"{address(job, each, i)}:{self.port}" for i in range(each.replicas)]
            for each in job.spec.tasks
            if each.name in roles and each.replicas
        }
        own = {"type": roles.get(task.name, task.name), "index": index}
        add_env(containers(pod), TF_CONFIG=orjson.dumps({"cluster": cluster, "task": own}).decode())
