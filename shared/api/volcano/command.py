"""Volcano's Command: `bus.volcano.sh/v1alpha1`."""

from shared.api.crd import AGE, Column, Definition
from shared.api.model import Metadata, Model
from shared.api.resources import Resource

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
    """Asks for one action on a Volcano Job in its namespace. It is applied once, and deleted."""

    metadata: Metadata
    action: str = ""
    """AbortJob, ResumeJob, RestartJob, TerminateJob or CompleteJob."""
    target: Target | None = None
    reason: str = ""
    """Why, in one word."""
    message: str = ""
    """Why, in a sentence. It is repeated in the job's status."""


DEFINITION = Definition(
    COMMAND, Command, columns=(Column("Action", ".action"), Column("Target", ".target.name"), AGE)
)
