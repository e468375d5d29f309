"""Volcano's Command: `bus.volcano.sh/v1alpha1`."""

from shared.api.crd import AGE, Column, Definition
from shared.api.model import Metadata, Model
from shared.api.objects import pick
from shared.api.resources import Json, Resource

COMMAND = Resource("bus.volcano.sh/v1alpha1", "Command", "commands")


class Target(Model):
    """The object to act on, written as an owner reference."""

    api_version: str
    kind: str
    name: str
    uid: str
    """A later object of the same name is not acted on."""
    controller: bool | None = None
    block_owner_deletion: bool | None = None


class Command(Model):
    """Asks for one action on a Queue, or on a Job in its namespace. It is applied, and deleted."""

    metadata: Metadata
    action: str = ""
    """AbortJob, ResumeJob, RestartJob, TerminateJob, CompleteJob, CloseQueue or OpenQueue."""
    target: Target | None = None
    reason: str = ""
    """Why, in one word."""
    message: str = ""
    """Why, in a sentence. It is repeated in the job's status."""


def trim_command(command: Json) -> Json:
    times = ("creationTimestamp", "deletionTimestamp")
    metadata = pick(command["metadata"], "name", "namespace", "uid", "resourceVersion", *times)
    return {"metadata": metadata} | pick(command, "action", "target", "reason", "message")


def creation_order(command: Json) -> tuple[str, int, str]:
    """A sort key. Within one second, only their versions tell the order of two Commands."""
    metadata = command["metadata"]
    version = metadata["resourceVersion"]
    return metadata["creationTimestamp"], len(version), version


DEFINITION = Definition(
    COMMAND, Command, columns=(Column("Action", ".action"), Column("Target", ".target.name"), AGE)
)
