"""What the job controller watches. A job's key is its uid, so a successor shares nothing."""

from shared.api.objects import pick
from shared.api.resources import POD, Json
from shared.api.volcano.command import COMMAND
from shared.api.volcano.job import JOB, JOB_NAME_LABEL
from shared.store.keys import Key
from workers.controllers.volcano_job.pod_states import remember_interruption, trim_pod
from workers.jobframework.watch import workload_watch
from workers.runtime.controller import Watch

NAME = "jobs"

_METADATA = ("name", "namespace", "uid", "resourceVersion", "creationTimestamp")


def _trim_job(job: Json) -> Json:
    metadata = pick(job["metadata"], *_METADATA, "deletionTimestamp", "labels")
    metadata["annotations"] = {
        name: text
        for name, text in job["metadata"].get("annotations", {}).items()
        if name.startswith("volcano.sh/")
    }
    return {"metadata": metadata} | pick(job, "spec", "status")


def _keys_of_pod(pod: Json) -> list[Key]:
    job = pod["job"]
    return [Key(NAME, pod["metadata"]["namespace"], job["name"], job["uid"])] if job else []


def _trim_command(command: Json) -> Json:
    metadata = pick(command["metadata"], *_METADATA, "deletionTimestamp")
    return {"metadata": metadata} | pick(command, "action", "target", "reason", "message")


def _keys_of_command(command: Json) -> list[Key]:
    target = command.get("target")
    if not target or (target["apiVersion"], target["kind"]) != (JOB.api_version, JOB.kind):
        return []
    return [Key(NAME, command["metadata"]["namespace"], target["name"], target["uid"])]


COMMAND_WATCH = Watch("jobs/commands", COMMAND, _trim_command, _keys_of_command)
JOB_WATCH = Watch("jobs/jobs", JOB, _trim_job, lambda job: [Key.of(NAME, job)])
WORKLOAD_WATCH = workload_watch(NAME, JOB)
POD_WATCH = Watch(
    "jobs/pods",
    POD,
    trim_pod,
    _keys_of_pod,
    labels=JOB_NAME_LABEL,
    carry_over=remember_interruption,
)
