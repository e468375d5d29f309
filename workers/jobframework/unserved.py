"""Tells a job which of its labels and annotations have no effect."""

from shared.api.batch import BATCH_JOB
from shared.api.resources import Json
from shared.api.unserved_metadata import (
    KUEUE_PREFIXES,
    VOLCANO_PREFIXES,
    unserved_events,
    unserved_on_job,
)
from shared.api.volcano.job import JOB
from shared.settings import settings
from workers.jobframework.workloads import quota_is_served
from workers.runtime.owner import Owner


def report_unserved_metadata(job: Owner) -> Json:
    """Returns what the memo must keep, so that later turns do not send the Event again."""
    # Keys that Kueue or Volcano's scheduler may be reading are not ours to judge.
    prefixes: tuple[str, ...] = KUEUE_PREFIXES if quota_is_served() else ()
    if job.resource in (JOB, BATCH_JOB) and not settings().volcano_scheduler:
        prefixes += VOLCANO_PREFIXES  # Ray's kinds name these in their own status.
    named = unserved_on_job(job.obj, prefixes, is_batch_job=job.resource == BATCH_JOB)
    if named != job.ctx.memo.get("unserved"):
        job.send_events(*unserved_events(named))
    return {"unserved": named} if named else {}
