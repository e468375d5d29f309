"""Every controller that the workers run."""

from dataclasses import replace

from shared.api.kueue.workload import WORKLOAD
from shared.api.scope import Scope
from shared.errors import Problem
from shared.settings import settings
from workers.controllers.admission.controller import QUOTA
from workers.controllers.cron.controller import CRON_JOBS, RAY_CRON_JOBS
from workers.controllers.external.controller import BATCH
from workers.controllers.ray_cluster.controller import RAY_CLUSTERS
from workers.controllers.ray_job.controller import RAY_JOBS
from workers.controllers.volcano_job.controller import JOBS
from workers.controllers.volcano_queue.controller import VOLCANO_QUEUES
from workers.runtime.controller import Controller, ReconcileContext, Result

EVERY_CONTROLLER = (
    *(JOBS, BATCH, CRON_JOBS, RAY_CLUSTERS, RAY_JOBS, RAY_CRON_JOBS),
    *(QUOTA, VOLCANO_QUEUES),
)


def controllers_in(scope: Scope) -> dict[str, Controller]:
    return {each.name: _bounded(each, scope) for each in EVERY_CONTROLLER if scope.runs(each.name)}


def _bounded(controller: Controller, scope: Scope) -> Controller:
    def reconcile(ctx: ReconcileContext) -> Result:
        # Objects that leave the scope leave the cache, and must not be taken for deleted.
        if not scope.covers(ctx.key.namespace):
            return Result()
        return controller.reconcile(ctx)

    # Without quota, Workloads are another's or their CRD is absent.
    watches = [w for w in controller.watches if scope.runs(QUOTA.name) or w.resource != WORKLOAD]
    return replace(controller, watches=watches, reconcile=reconcile)


try:
    CONTROLLERS = controllers_in(settings().scope)
except Problem:  # A bad setting is reported by whatever starts the process.
    CONTROLLERS = controllers_in(Scope())
