"""A schedule's jobs: the manifest of one, and the little that is cached of it."""

from typing import NamedTuple, Self

from shared.api.kueue.common import GROUP, QUEUE_LABEL
from shared.api.objects import controller_reference, is_being_deleted, owner_of, pick
from shared.api.resources import Json
from shared.api.schedule import Outcome, Run
from shared.api.volcano.queue import VOLCANO_QUEUE_LABEL
from workers.controllers.cron.kinds import CronKind, Ending

INHERITED_LABELS = (QUEUE_LABEL, f"{GROUP}/priority-class", VOLCANO_QUEUE_LABEL)
"""A queue or priority label on a schedule is meant for its jobs."""


class Job(NamedTuple):
    name: str
    uid: str
    created: str
    deleting: bool = False
    ending: Ending | None = None

    @classmethod
    def from_trimmed(cls, trimmed: Json) -> Self:
        metadata, ending = trimmed["metadata"], trimmed["ending"]
        return cls(
            metadata["name"],
            metadata["uid"],
            metadata["creationTimestamp"],
            is_being_deleted(trimmed),
            Ending(Outcome(ending[0]), *ending[1:]) if ending else None,
        )


def trim_job(kind: CronKind, job: Json) -> Json:
    names = ("name", "namespace", "uid", "creationTimestamp", "deletionTimestamp")
    return {
        "metadata": pick(job["metadata"], *names),
        "owner": owner_of(job, kind.resource),
        "ending": list(kind.ending(job.get("status", {})) or ()),
    }


def job_manifest(kind: CronKind, cron: Json, run: Run) -> Json:
    own, template = cron["metadata"], kind.job_template(cron["spec"], run)
    given = template.get("metadata", {})
    inherited = pick(own.get("labels", {}), *INHERITED_LABELS)
    metadata = {
        "name": run.name,
        "namespace": own["namespace"],
        "labels": inherited | given.get("labels", {}) | {kind.job_label: own["name"]},
        "annotations": given.get("annotations", {}) | {kind.time_annotation: run.scheduled_time},
        "ownerReferences": [controller_reference(kind.resource, own["name"], own["uid"])],
        **pick(given, "finalizers"),
    }
    return kind.job_resource.manifest(metadata, spec=template["spec"])
