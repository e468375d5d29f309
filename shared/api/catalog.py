"""Every kind whose CRD batchyard installs."""

from shared.api.crd import Definition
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
from shared.api.scope import Scope
from shared.api.volcano import command, cron_job, job, queue

_BY_CONTROLLER = {
    "jobs": (job, command),
    "volcano-queues": (queue,),
    "cronjobs": (cron_job,),
    "rayclusters": (ray_cluster,),
    "rayjobs": (ray_job,),
    "raycronjobs": (ray_cron_job,),
    "quota": (
        *(resource_flavor, cohort, cluster_queue, local_queue),
        *(priority_class, admission_check, workload),
    ),
}


def definitions_in(scope: Scope) -> list[Definition]:
    """A disabled controller's kinds may be another operator's."""
    enabled = (modules for name, modules in _BY_CONTROLLER.items() if scope.runs(name))
    return [module.DEFINITION for modules in enabled for module in modules]


def controller_for(definition: Definition) -> str:
    return next(
        name
        for name, modules in _BY_CONTROLLER.items()
        if any(module.DEFINITION is definition for module in modules)
    )


DEFINITIONS = definitions_in(Scope())
