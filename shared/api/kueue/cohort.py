"""Kueue's Cohort."""

from shared.api.conditions import Conditions
from shared.api.crd import Column
from shared.api.kueue.common import (
    ACTIVE,
    API_VERSION,
    FairSharing,
    FairSharingStatus,
    Name,
    ResourceGroups,
    define,
    limits_need,
)
from shared.api.model import Metadata, Model
from shared.api.resources import Resource

COHORT = Resource(API_VERSION, "Cohort", "cohorts", namespaced=False)


class CohortSpec(Model):
    """The cohort's place in its tree, and what it adds to its members' quota."""

    parent_name: Name | None = None
    """The cohort that this one belongs to."""
    resource_groups: ResourceGroups = []
    """Quota that all members share, and limits on the cohort as a whole."""
    fair_sharing: FairSharing | None = None

    rules = (limits_need("parentName", "has(self.parentName)"),)


class CohortStatus(Model):
    conditions: Conditions = []
    fair_sharing: FairSharingStatus | None = None


class Cohort(Model):
    """ClusterQueues and cohorts that lend each other unused quota. Naming one is enough."""

    metadata: Metadata
    spec: CohortSpec = CohortSpec()
    status: CohortStatus = CohortStatus()


DEFINITION = define(COHORT, Cohort, ("co",), Column("Parent", ".spec.parentName"), ACTIVE)
