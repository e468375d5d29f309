"""Every controller that the workers run."""

from workers.batch.controller import BATCH
from workers.jobs.controller import JOBS

CONTROLLERS = {controller.name: controller for controller in (JOBS, BATCH)}
