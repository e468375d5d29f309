"""Every controller that the workers run."""

from contextlib import suppress

from shared.errors import Problem
from shared.settings import settings
from workers.batch.controller import BATCH
from workers.jobs.controller import JOBS
from workers.quota.controller import QUOTA
from workers.volcano_queues.controller import VOLCANO_QUEUES

CONTROLLERS = {controller.name: controller for controller in (JOBS, BATCH, QUOTA)}

with suppress(Problem):  # A bad setting is reported by whatever starts the process.
    if not settings().volcano_scheduler:  # Where that runs, Queues are its own.
        CONTROLLERS[VOLCANO_QUEUES.name] = VOLCANO_QUEUES
