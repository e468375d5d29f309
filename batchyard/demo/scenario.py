"""What a scenario of the demo has to work with."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from batchyard.cli.submit import submit
from batchyard.cli.wait import show_summary, summaries
from batchyard.client.connection import Connection
from batchyard.client.job_kinds import Summary
from batchyard.client.kinds import Job
from batchyard.client.manifests.reading import Manifest, parse_manifests
from batchyard.client.text import Styled, show, show_wrapped
from shared.api.resources import Json
from shared.errors import Problem


@dataclass(frozen=True)
class DemoContext:
    connection: Connection
    folder: Path
    """Empty at the start of the scenario."""
    pods_are_isolated: bool
    """False where user namespaces are forbidden: pods then have no volumes and no network."""

    def share_folder(self, pod_spec: Json) -> None:
        """Makes the folder the working directory of the pod's container."""
        [container] = pod_spec["containers"]
        path = container["workingDir"] = str(self.folder)
        if self.pods_are_isolated:
            pod_spec["volumes"] = [{"name": "scenario", "hostPath": {"path": path}}]
            container["volumeMounts"] = [{"name": "scenario", "mountPath": path}]

    def submit(self, manifests: list[Manifest]) -> list[Job]:
        submission = submit(self.connection, manifests)
        if submission.refused:
            raise Problem("the cluster refused the demo's manifest")
        return submission.jobs

    def follow(self, job: Job, until: Callable[[Summary], bool]) -> Summary:
        """Shows the job's phases from its present one, until `until` holds or the job ends."""
        latest = self.connection.kube.get(job.kind.resource, job.namespace, job.name)
        summary = job.summary()
        for _, summary in summaries(self.connection, [Job(job.kind, latest or job.obj)]):
            show_summary(job, summary)
            if until(summary):
                break
        return summary

    def finish(self, job: Job) -> Summary:
        """For a job whose pods wait for a file in the folder."""
        (self.folder / f"finish-{job.name}").touch()
        *_, (_, summary) = summaries(self.connection, [job])
        show_summary(job, summary)
        return summary


def heading(title: str, description: str) -> None:
    show(Styled(f"== {title}", "bold"))
    show_wrapped(text=description)
    show()


def show_command(line: str) -> None:
    show()
    show(Styled(f"$ {line}", "bold"))


def load(name: str) -> list[Manifest]:
    """Reads a manifest that is packaged beside this module."""
    return parse_manifests(files("batchyard.demo").joinpath(name).read_bytes(), name)


def verify(statement: str, holds: bool) -> None:
    """Prints a statement about what happened, or fails the demo if it is not true."""
    if not holds:
        raise Problem(f"the demo expected this, and it is not so: {statement}")
    show_wrapped(Styled("ok  ", "bold green"), text=statement)
