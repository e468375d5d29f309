"""Chooses jobs by name, or by label, queue and phase."""

from collections.abc import Sequence
from dataclasses import dataclass

from batchyard.client.connection import Connection
from batchyard.client.job_kinds import Kind
from batchyard.client.jobs import find_jobs, list_jobs
from batchyard.client.kinds import CRON_KINDS, KINDS, Job
from batchyard.client.text import note
from shared.api.events import name_some


@dataclass(frozen=True)
class Selection:
    """With no name and no filter, it is every job."""

    references: Sequence[str] = ()
    labels: str | None = None
    queue: str | None = None
    phases: frozenset[str] = frozenset()
    """In lower case."""
    everywhere: bool = False

    def namespace(self, connection: Connection) -> str | None:
        return None if self.everywhere else connection.namespace

    def matches(self, job: Job) -> bool:
        """The API server tests the labels."""
        in_queue = self.queue is None or self.queue == job.kind.queue(job.obj)
        return in_queue and (not self.phases or _phase(job).lower() in self.phases)

    def find(self, connection: Connection, among: Sequence[Kind] = KINDS) -> list[Job]:
        """Says what it could not find. Only a name can choose from `among`: a filter chooses from
        what `get` lists, so that `get` shows what another command would act on."""
        if self.references:
            return find_jobs(connection, self.references, among)
        namespace = self.namespace(connection)
        listed = list_jobs(connection, namespace, labels=self.labels)
        jobs = list(filter(self.matches, listed))
        if not jobs:
            note(self._say_none(namespace, listed))
        return jobs

    def find_to_change(self, connection: Connection) -> list[Job]:
        """Clearing out a namespace's jobs must not take down a service that shares their quota."""
        jobs = self.find(connection, (*KINDS, *CRON_KINDS))
        if self.references:
            return jobs
        if services := [job.title for job in jobs if job.serves]:
            named = name_some(services[:5], len(services))
            note(f"Left alone, as a service is changed only by name: {named}")
        return [job for job in jobs if not job.serves]

    def _say_none(self, namespace: str | None, listed: Sequence[Job]) -> str:
        none = f"No jobs in namespace {namespace}" if namespace else "No jobs"
        if self.phases and (present := sorted(set(map(_phase, listed)))):
            return f"{none} match. The phases of the others are {', '.join(present)}"
        return f"{none} match" if self.labels or self.queue or self.phases else none


def _phase(job: Job) -> str:
    return job.kind.summary(job.obj).styled_phase.text
