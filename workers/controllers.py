"""Every controller that the workers run."""

from dataclasses import replace

from shared.api.kueue.workload import WORKLOAD
from shared.api.scope import Scope
from shared.errors import Problem
from shared.settings import settings
from workers.batch.controller import BATCH
from workers.controller import Controller, Outcome, Turn
from workers.cron.controller import CRON_JOBS, RAY_CRON_JOBS
from workers.jobs.controller import JOBS
from workers.quota.controller import QUOTA
from workers.ray.clusters.controller import RAY_CLUSTERS
from workers.ray.jobs.controller import RAY_JOBS
from workers.volcano_queues.controller import VOLCANO_QUEUES

EVERY_CONTROLLER = (
    *(JOBS, BATCH, CRON_JOBS, RAY_CLUSTERS, RAY_JOBS, RAY_CRON_JOBS),
    *(QUOTA, VOLCANO_QUEUES),
)


def controllers_in(scope: Scope) -> dict[str, Controller]:
    return {each.name: _bounded(each, scope) for each in EVERY_CONTROLLER if scope.runs(each.name)}


def _bounded(controller: Controller, scope: Scope) -> Controller:
    def handle(turn: Turn) -> Outcome:
        # Objects that leave the scope leave the cache, and must not be taken for deleted.
        if not scope.covers(turn.key.namespace):
            return Outcome("outside BATCHYARD_NAMESPACES")
        return controller.handle(turn)

    # Without quota, Workloads are another's or their CRD is absent.
    watches = [w for w in controller.watches if scope.runs(QUOTA.name) or w.resource != WORKLOAD]
    return replace(controller, watches=watches, handle=handle)


try:
    CONTROLLERS = controllers_in(settings().scope)
except Problem:  # A bad setting is reported by whatever starts the process.
    CONTROLLERS = controllers_in(Scope())
