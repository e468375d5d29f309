"""Volcano's CronJob: `batch.volcano.sh/v1alpha1`."""

from shared.api.crd import AGE, Definition
from shared.api.model import Metadata, Model
from shared.api.resources import Resource
from shared.api.schedule import (
    CRON_COLUMNS,
    LONGEST_RUN_SUFFIX,
    CronSpec,
    CronStatus,
    JobMetadata,
)
from shared.api.volcano import job

CRON_JOB = Resource("batch.volcano.sh/v1alpha1", "CronJob", "cronjobs")
CRON_JOB_LABEL = "volcano.sh/cronjob-name"
SCHEDULED_ANNOTATION = "volcano.sh/cronjob-scheduled-timestamp"


class JobTemplateMetadata(JobMetadata):
    """Metadata for each job."""

    finalizers: list[str] = []
    name: str = ""
    """Not used: a job is named after its tick."""
    namespace: str = ""
    """Not used: a job is in its CronJob's namespace."""


class JobTemplate(Model):
    """What each job is made from. An edit applies from the next run."""

    metadata: JobTemplateMetadata = JobTemplateMetadata()
    spec: job.JobSpec


class CronJobSpec(CronSpec):
    """What to run, and when."""

    job_template: JobTemplate


class CronJob(Model):
    """Makes a Volcano Job for each tick of a schedule."""

    metadata: Metadata
    spec: CronJobSpec
    status: CronStatus = CronStatus()


DEFINITION = Definition(
    CRON_JOB,
    CronJob,
    short_names=("cronvcjob", "cronvj"),
    longest_name=job.DEFINITION.longest_name - LONGEST_RUN_SUFFIX,
    columns=(*CRON_COLUMNS, AGE),
    holds_template=True,
)
