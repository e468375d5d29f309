"""Tells a job which of its labels and annotations have no effect."""

from shared.api.batch import BATCH_JOB
from shared.api.resources import Json
from shared.api.unserved_metadata import (
    KUEUE_PREFIXES,
    VOLCANO_PREFIXES,
    unserved_events,
    unserved_in_templates,
    unserved_on_job,
)
from shared.settings import settings
from workers.jobframework.workloads import quota_is_served
from workers.runtime.owner import Owner


def report_unserved_metadata(job: Owner) -> Json:
    """Returns what the memo must keep, so that later turns do not send the Event again."""
    # Keys that Kueue or Volcano's scheduler may be reading are not ours to judge.
    kueues = KUEUE_PREFIXES if quota_is_served() else ()
    both = kueues + (() if settings().volcano_scheduler else VOLCANO_PREFIXES)
    # A Ray object names its own keys of Volcano's in its status.
    own = kueues if job.resource.group == "ray.io" else both
    named = unserved_on_job(job.obj, own, is_batch_job=job.resource == BATCH_JOB)
    named += unserved_in_templates(job.obj, both)
    if named != job.ctx.memo.get("unserved"):
        job.send_events(*unserved_events(named))
    return {"unserved": named} if named else {}
