"""Every kind whose CRD batchyard installs."""

from shared.api.kueue import (
    admission_check,
    cluster_queue,
    cohort,
    local_queue,
    priority_class,
    resource_flavor,
    workload,
)
from shared.api.ray import cluster as ray_cluster
from shared.api.ray import cron_job as ray_cron_job
from shared.api.ray import job as ray_job
from shared.api.volcano import command, cron_job, job, queue

DEFINITIONS = (
    job.DEFINITION,
    command.DEFINITION,
    queue.DEFINITION,
    cron_job.DEFINITION,
    ray_cluster.DEFINITION,
    ray_job.DEFINITION,
    ray_cron_job.DEFINITION,
    resource_flavor.DEFINITION,
    cohort.DEFINITION,
    cluster_queue.DEFINITION,
    local_queue.DEFINITION,
    priority_class.DEFINITION,
    admission_check.DEFINITION,
    workload.DEFINITION,
)
