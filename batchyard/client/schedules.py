"""Finds the schedules that a person names."""

from batchyard.client.connection import Connection
from batchyard.client.jobs import find_job, list_jobs
from batchyard.client.kinds import SCHEDULE_KINDS, Job
from shared.api.ray.job import RAY_JOB
from shared.api.schedule import CronStatus, ScheduleSpec, ScheduleStatus


class Scheduled(Job):
    @property
    def spec(self) -> ScheduleSpec:
        return ScheduleSpec.read(self.obj["spec"])

    @property
    def status(self) -> ScheduleStatus:
        model = ScheduleStatus if self.kind.resource == RAY_JOB else CronStatus
        return model.read(self.obj.get("status", {}))


def list_schedules(connection: Connection, namespace: str | None) -> list[Scheduled]:
    found = list_jobs(connection, namespace, SCHEDULE_KINDS)
    return [Scheduled(each.kind, each.obj) for each in found]


def find_schedule(connection: Connection, reference: str) -> Scheduled:
    found = find_job(connection, reference, SCHEDULE_KINDS)
    return Scheduled(found.kind, found.obj)
