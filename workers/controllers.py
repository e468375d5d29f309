"""Every controller that the workers run."""

from contextlib import suppress

from shared.errors import Problem
from shared.settings import settings
from workers.batch.controller import BATCH
from workers.cron.controller import CRON_JOBS, RAY_CRON_JOBS
from workers.jobs.controller import JOBS
from workers.quota.controller import QUOTA
from workers.ray.clusters.controller import RAY_CLUSTERS
from workers.ray.jobs.controller import RAY_JOBS
from workers.volcano_queues.controller import VOLCANO_QUEUES

CONTROLLERS = {
    controller.name: controller
    for controller in (JOBS, BATCH, CRON_JOBS, RAY_CLUSTERS, RAY_JOBS, RAY_CRON_JOBS, QUOTA)
}

with suppress(Problem):  # A bad setting is reported by whatever starts the process.
    if not settings().volcano_scheduler:  # Where that runs, Queues are its own.
        CONTROLLERS[VOLCANO_QUEUES.name] = VOLCANO_QUEUES
