"""Every controller that the workers run."""

from workers.batch.controller import BATCH
from workers.jobs.controller import JOBS
from workers.quota.controller import QUOTA

CONTROLLERS = {controller.name: controller for controller in (JOBS, BATCH, QUOTA)}
