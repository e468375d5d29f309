"""What a plugin is, and how its arguments are read."""

import re
from collections.abc import Iterator, Sequence
from typing import Annotated, ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from shared.api.resources import Json
from shared.api.volcano.job import Job, pod_name
from shared.api.volcano.task import Task
from shared.errors import Problem
from workers.controllers.volcano_job.owned_resources import OwnedResource

Port = Annotated[int, Field(ge=1, le=65535)]

_FLAG = re.compile(r"--?([A-Za-z][A-Za-z0-9-]{0,40})(?:=(.*))?", re.DOTALL)


class Plugin(BaseModel):
    """A subclass's fields are its arguments."""

    model_config = ConfigDict(
        alias_generator=lambda name: name.replace("_", "-"), frozen=True, defer_build=True
    )

    implies: ClassVar[Sequence[str]] = ()

    @classmethod
    def from_arguments(cls, arguments: Sequence[str]) -> Self:
        """Reads Go's flag syntax. Errors quote no value, since one may be a private key."""
        fields = {field.alias: field for field in cls.model_fields.values()}
        values = {}
        remaining = enumerate(arguments, start=1)
        for position, argument in remaining:
            if not (flag := _FLAG.fullmatch(argument)):
                raise Problem(f"argument {position} is not of the form --name=value")
            name, value = flag.groups()
            if name not in fields:
                known = ", ".join(f"--{each}" for each in fields) or "none"
                raise Problem(f"--{name} is not one of its arguments, which are: {known}")
            if value is None:
                is_switch = fields[name].annotation is bool
                value = "true" if is_switch else next(remaining, (0, None))[1]
            if value is None:
                raise Problem(f"--{name} needs a value")
            values[name] = value
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
            raise Problem(f"--{first['loc'][0]} is not valid: {first['msg']}") from None

    def check(self, job: Job) -> str | None:
        """Raises Problem if it cannot serve the job. Returns a warning if it will do nothing."""
        return None

    def change_pod(self, job: Job, task: Task, index: int, pod: Json) -> None:
        """Edits the pod's manifest in place."""

    def owned_resources(self, job: Job) -> Iterator[OwnedResource]:
        return iter(())


def find_task(job: Job, name: str) -> Task | None:
    return next((task for task in job.spec.tasks if task.name == name), None)


def require_task(job: Job, name: str, argument: str) -> Task:
    if (task := find_task(job, name)) is None:
        raise Problem(f"there is no task {name[:63]!r}: add it, or name another with --{argument}")
    return task


def hostname(job: Job, task: Task, index: int) -> str:
    return str(task.template.spec.get("hostname") or pod_name(job.metadata.name, task.name, index))


def subdomain(job: Job, task: Task) -> str:
    return str(task.template.spec.get("subdomain") or job.metadata.name)


def address(job: Job, task: Task, index: int) -> str:
    return f"{hostname(job, task, index)}.{subdomain(job, task)}"


def addresses(job: Job, task: Task) -> dict[str, str]:
    """By hostname. A task whose template fixes that is one host, however many pods it has."""
    hosts = (hostname(job, task, index) for index in range(task.replicas))
    return {host: f"{host}.{subdomain(job, task)}" for host in hosts}
