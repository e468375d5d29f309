"""Checks that a cluster's CRDs can hold what our controllers record."""

from shared.api.catalog import DEFINITIONS
from shared.api.resources import CRD, Resource
from shared.errors import Problem
from shared.kube.client import Kube


def require_our_crd(kube: Kube, resource: Resource) -> None:
    """On a CRD that drops our records, a controller would repeat what it has already done."""
    definition = next((each for each in DEFINITIONS if each.resource == resource), None)
    if definition is None:
        return
    installed = kube.get(CRD, None, resource.name)
    if installed is None:
        raise Problem(f"the CRD {resource.name} is not installed: run `batchyard install`")
    if missing := definition.status_fields_missing_from(installed):
        raise Problem(
            f"the CRD {resource.name} lacks {missing[0]}, so it is an older one or another"
            " operator's: run `batchyard install`"
        )
