"""Every kind whose CRD batchyard installs."""

from shared.api.crd import Definition
from shared.api.registrations import Registration, enabled_in, load
from shared.api.scope import Scope


def definitions_of(controller: Registration) -> list[Definition]:
    return [load(f"{module}:DEFINITION") for module in controller.crds]


def definitions_in(scope: Scope) -> list[Definition]:
    """A disabled controller's CRDs are left out, because they may be another operator's."""
    return [crd for each in enabled_in(scope) for crd in definitions_of(each)]


DEFINITIONS = definitions_in(Scope())
