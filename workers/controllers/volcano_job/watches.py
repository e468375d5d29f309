"""What the job controller watches. A job's key is its uid, so a successor shares nothing."""

from functools import partial

from shared.api.resources import POD, Json
from shared.api.unserved_metadata import KUEUE_PREFIXES, VOLCANO_PREFIXES
from shared.api.volcano.command import COMMAND, trim_command
from shared.api.volcano.job import JOB, JOB_NAME_LABEL
from shared.store.keys import Key
from workers.controllers.volcano_job.pod_states import Pod, remember_interruption, trim_pod
from workers.jobframework.pods import PodControl
from workers.runtime.controller import Watch
from workers.runtime.objects import key_of_object, key_of_owner, trim_object

NAME = "jobs"


def _keys_of_command(command: Json) -> list[Key]:
    target = command.get("target")
    if not target or (target["apiVersion"], target["kind"]) != (JOB.api_version, JOB.kind):
        return []
    return [Key(NAME, command["metadata"]["namespace"], target["name"], target["uid"])]


COMMAND_WATCH = Watch("jobs/commands", COMMAND, trim_command, _keys_of_command)
_trim_job = partial(
    trim_object, annotation_prefixes=(*KUEUE_PREFIXES, *VOLCANO_PREFIXES, "batchyard.io/")
)
JOB_WATCH = Watch("jobs/jobs", JOB, _trim_job, partial(key_of_object, NAME))
POD_WATCH = Watch(
    "jobs/pods",
    POD,
    trim_pod,
    partial(key_of_owner, NAME),
    JOB_NAME_LABEL,
    remember_interruption,
    batch_seconds=0.1,  # A job's pods start and end together.
)
WATCHES = (JOB_WATCH, POD_WATCH, COMMAND_WATCH)
PODS = PodControl(JOB, POD_WATCH, Pod)
