"""Loads the controllers that shared/api/registrations.py names, limited to the settings' scope."""

from dataclasses import replace

from shared.api.kueue.workload import WORKLOAD
from shared.api.registrations import QUOTA, Registration, enabled_in, load
from shared.api.scope import Scope
from shared.api.volcano.command import COMMAND
from shared.errors import Problem
from shared.settings import settings
from workers.runtime.controller import Controller, ReconcileContext, Result


def controller_of(registration: Registration, scope: Scope) -> Controller:
    named = load(registration.controller, "workers.controllers")
    controller: Controller = named(scope) if callable(named) else named
    return controller


def controllers_in(scope: Scope) -> dict[str, Controller]:
    return {each.name: _limited(controller_of(each, scope), scope) for each in enabled_in(scope)}


def _limited(controller: Controller, scope: Scope) -> Controller:
    def reconcile(ctx: ReconcileContext) -> Result:
        # Objects that leave the scope leave the cache, and must not be taken for deleted.
        if not scope.covers(ctx.key.namespace):
            return Result()
        return controller.reconcile(ctx)

    # While the controller that brings a CRD is disabled, that CRD is another's or absent.
    owners = {WORKLOAD: QUOTA.name, COMMAND: "jobs"}
    watches = [w for w in controller.watches if scope.runs(owners.get(w.resource, controller.name))]
    kinds = {name: _limited(each, scope) for name, each in controller.kinds.items()}
    return replace(controller, watches=watches, reconcile=reconcile, kinds=kinds)


try:
    CONTROLLERS = controllers_in(settings().scope)
except Problem:  # A bad setting is reported by whatever starts the process.
    CONTROLLERS = controllers_in(Scope())
