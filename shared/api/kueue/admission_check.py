"""Kueue's AdmissionCheck."""

from typing import Annotated

from pydantic import Field

from shared.api.conditions import Conditions
from shared.api.crd import Column
from shared.api.kueue.common import ACTIVE, API_VERSION, define
from shared.api.model import Int64, Metadata, Model, immutable
from shared.api.resources import Resource

ADMISSION_CHECK = Resource(API_VERSION, "AdmissionCheck", "admissionchecks", namespaced=False)


class Parameters(Model):
    """An object that configures the check, for its controller to read."""

    api_group: str
    kind: str
    name: str


class AdmissionCheckSpec(Model):
    """Who answers the check."""

    controller_name: Annotated[str, Field(min_length=1, max_length=317)]
    """The controller that sets this check Active, and its state on each Workload."""
    parameters: Parameters | None = None
    retry_delay_minutes: Int64 | None = None
    """From v1beta1, where it has no effect either."""

    rules = immutable("controllerName")


class AdmissionCheckStatus(Model):
    conditions: Conditions = []


class AdmissionCheck(Model):
    """Lets another controller hold back a Workload that has its quota."""

    metadata: Metadata
    spec: AdmissionCheckSpec
    status: AdmissionCheckStatus = AdmissionCheckStatus()


DEFINITION = define(
    ADMISSION_CHECK, AdmissionCheck, ("ac",), Column("Controller", ".spec.controllerName"), ACTIVE
)
