"""KubeRay's RayCronJob."""

from shared.api.crd import AGE, Definition
from shared.api.model import Metadata, Model
from shared.api.ray import job
from shared.api.ray.cluster import NAME_RULE
from shared.api.resources import Resource
from shared.api.schedule import (
    CRON_COLUMNS,
    LONGEST_RUN_SUFFIX,
    CronSpec,
    CronStatus,
    JobMetadata,
)

RAY_CRON_JOB = Resource("ray.io/v1", "RayCronJob", "raycronjobs")
CRON_JOB_LABEL = "ray.io/cronjob-name"


class RayCronJobSpec(CronSpec):
    """What to run, and when."""

    job_template: job.RunSpec
    """The spec of each RayJob. An edit applies from the next run."""
    job_metadata: JobMetadata = JobMetadata()
    """Labels and annotations for each RayJob. (`jobTemplate.metadata` is the job's in Ray.)"""


class RayCronJob(Model):
    """Makes a RayJob for each tick of a schedule."""

    metadata: Metadata
    spec: RayCronJobSpec
    status: CronStatus = CronStatus()

    rules = (NAME_RULE,)


DEFINITION = Definition(
    RAY_CRON_JOB,
    RayCronJob,
    longest_name=job.DEFINITION.longest_name - LONGEST_RUN_SUFFIX,
    columns=(*CRON_COLUMNS, AGE),
    holds_template=True,
)
