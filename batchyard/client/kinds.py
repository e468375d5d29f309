"""The kinds that commands take, which are those that the registrations name."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from batchyard.client.described_kinds import DESCRIBED_KINDS
from batchyard.client.job_kinds import Kind, Outcome, Summary
from shared.api.objects import is_being_deleted
from shared.api.pods.serving import is_a_replica
from shared.api.registrations import REGISTRATIONS, Registration, load
from shared.api.resources import Json
from shared.api.schedule import CronStatus, ScheduleSpec, ScheduleStatus
from shared.errors import Problem


@dataclass(frozen=True)
class Job:
    """An object of any of the kinds."""

    kind: Kind
    obj: Json

    @property
    def name(self) -> str:
        return str(self.obj["metadata"]["name"])

    @property
    def namespace(self) -> str:
        return str(self.obj["metadata"]["namespace"])

    @property
    def uid(self) -> str:
        return str(self.obj["metadata"]["uid"])

    @property
    def title(self) -> str:
        return f"{self.kind.spellings[0]}/{self.name}"

    @property
    def serves(self) -> bool:
        """It never ends: a serving kind, or a pod that a ReplicaSet or the like keeps running."""
        return self.kind.serves or is_a_replica(self.obj)

    @property
    def schedule(self) -> ScheduleSpec:
        """Only for an object of SCHEDULE_KINDS, as is `schedule_status`."""
        return ScheduleSpec.read(self.obj["spec"])

    @property
    def schedule_status(self) -> ScheduleStatus:
        model = CronStatus if self.kind.only_makes_jobs else ScheduleStatus
        return model.read(self.obj.get("status", {}))

    def summary(self, *, gone: bool = False) -> Summary:
        """A job that ended before it was deleted keeps its outcome."""
        summary = self.kind.summary(self.obj)
        if summary.outcome is None and (gone or is_being_deleted(self.obj)):
            return Summary("Deleted", "", "deleted before it was seen to end", Outcome.DELETED)
        return summary


def _kinds_of(controller: Registration) -> list[Kind]:
    if controller.serves_descriptions:
        return DESCRIBED_KINDS
    name = controller.cli_kind
    return [load(name, "batchyard.client")] if name else []


_REGISTERED = [kind for each in REGISTRATIONS for kind in _kinds_of(each)]
KINDS = tuple(kind for kind in _REGISTERED if not kind.only_makes_jobs)
CRON_KINDS = tuple(kind for kind in reversed(_REGISTERED) if kind.only_makes_jobs)
"""Reversed, so that `batchyard schedules` lists RayCronJobs next to scheduled RayJobs."""
SCHEDULE_KINDS = (
    *(replace(kind, needs_schedule=True) for kind in KINDS if kind.may_have_schedule),
    *CRON_KINDS,
)


def kind_of(manifest: Json) -> Kind | None:
    wanted = manifest["apiVersion"], manifest["kind"]
    alike = (kind for kind in KINDS if (kind.resource.api_version, kind.resource.kind) == wanted)
    return next((kind for kind in alike if kind.includes(manifest)), None)


def parse_reference(reference: str, among: Sequence[Kind] = KINDS) -> tuple[list[Kind], str]:
    """The kinds that NAME or KIND/NAME may mean, and the name."""
    spelling, slash, name = reference.rpartition("/")
    kinds = [kind for kind in among if not slash or spelling.lower() in kind.spellings]
    if not kinds or not name:
        known = ", ".join(kind.spellings[0] for kind in among)
        raise Problem(f"{reference!r} is not NAME or KIND/NAME, where KIND is one of: {known}")
    return kinds, name
