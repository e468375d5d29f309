"""Kueue's WorkloadPriorityClass."""

from typing import Annotated

from pydantic import Field

from shared.api.crd import Column
from shared.api.kueue.common import API_VERSION, define
from shared.api.model import Int32, Metadata, Model
from shared.api.resources import Resource

WORKLOAD_PRIORITY_CLASS = Resource(
    API_VERSION, "WorkloadPriorityClass", "workloadpriorityclasses", namespaced=False
)


class WorkloadPriorityClass(Model):
    """A priority for queueing and preemption, which leaves the pods' own priority alone."""

    metadata: Metadata
    value: Int32
    """Higher goes first. A change reaches the class's unfinished Workloads."""
    description: Annotated[str, Field(max_length=2048)] = ""
    """When to use the class."""


DEFINITION = define(
    WORKLOAD_PRIORITY_CLASS, WorkloadPriorityClass, ("wpc",), Column("Value", ".value", "integer")
)
