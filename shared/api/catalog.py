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
from shared.api.volcano import command, job, queue

DEFINITIONS = (
    job.DEFINITION,
    command.DEFINITION,
    queue.DEFINITION,
    resource_flavor.DEFINITION,
    cohort.DEFINITION,
    cluster_queue.DEFINITION,
    local_queue.DEFINITION,
    priority_class.DEFINITION,
    admission_check.DEFINITION,
    workload.DEFINITION,
)
