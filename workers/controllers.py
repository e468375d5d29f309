"""Every controller that the workers run."""

from workers.jobs.controller import JOBS

CONTROLLERS = {controller.name: controller for controller in (JOBS,)}
