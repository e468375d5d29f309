"""What one planned job asks of quota."""

from typing import NamedTuple

from shared.api.resources import Json, Resource
from workers.jobframework.request import QuotaRequest


class JobRequest(NamedTuple):
    job: Json
    resource: Resource
    name: str
    """The job's, or that of a group of pods."""
    request: QuotaRequest
    """It has no queue if the job would run without quota, and wants no pod if it is held back."""


def is_of(obj: Json, resource: Resource) -> bool:
    return (obj["apiVersion"].rpartition("/")[0], obj["kind"]) == (resource.group, resource.kind)
