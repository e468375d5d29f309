"""Finds the schedules that a person names."""

from dataclasses import dataclass

from batchyard.connection import Connection
from batchyard.jobs.find import readable_resources
from batchyard.kinds import CRON_KINDS
from shared.api.ray.job import RAY_JOB
from shared.api.resources import Json, Resource
from shared.api.schedule import CronStatus, ScheduleSpec, ScheduleStatus
from shared.errors import Problem

_SPELLINGS = {
    RAY_JOB: ("rayjob", "rayjobs", RAY_JOB.name),
    **{kind.resource: kind.spellings for kind in CRON_KINDS},
}


@dataclass(frozen=True)
class Scheduled:
    resource: Resource
    obj: Json

    @property
    def name(self) -> str:
        return str(self.obj["metadata"]["name"])

    @property
    def title(self) -> str:
        return f"{_SPELLINGS[self.resource][0]}/{self.name}"

    @property
    def spec(self) -> ScheduleSpec:
        return ScheduleSpec.read(self.obj["spec"])

    @property
    def status(self) -> ScheduleStatus:
        model = ScheduleStatus if self.resource == RAY_JOB else CronStatus
        return model.read(self.obj.get("status", {}))


def list_schedules(connection: Connection, namespace: str | None) -> list[Scheduled]:
    return [
        Scheduled(resource, obj)
        for resource in readable_resources(connection, list(_SPELLINGS), namespace)
        for obj in connection.kube.list(resource, namespace)
        if obj["spec"].get("schedule")
    ]


def find_schedule(connection: Connection, reference: str) -> Scheduled:
    spelling, slash, name = reference.rpartition("/")
    resources = [each for each in _SPELLINGS if not slash or spelling.lower() in _SPELLINGS[each]]
    if not resources or not name:
        known = ", ".join(spellings[0] for spellings in _SPELLINGS.values())
        raise Problem(f"{reference!r} is not NAME or KIND/NAME, where KIND is one of: {known}")
    found = [
        Scheduled(resource, obj)
        for resource in readable_resources(connection, resources, connection.namespace)
        if (obj := connection.kube.get(resource, connection.namespace, name))
        and obj["spec"].get("schedule")
    ]
    if not found:
        raise Problem(
            f"there is no schedule {reference} in namespace {connection.namespace}:"
            " `batchyard schedules -A` lists them all"
        )
    if len(found) > 1:
        raise Problem(f"{reference} is ambiguous: say {' or '.join(each.title for each in found)}")
    return found[0]
