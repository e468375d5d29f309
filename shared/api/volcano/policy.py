"""Lifecycle policies: what a Volcano Job does when something happens to its pods."""

from enum import StrEnum
from typing import Annotated

from pydantic import Field

from shared.api.model import CelRule, Duration, Int32, Model

MAX_POLICIES = 16


class PolicyEvent(StrEnum):
    ANY = "*"
    POD_FAILED = "PodFailed"
    POD_EVICTED = "PodEvicted"
    POD_PENDING = "PodPending"
    TASK_COMPLETED = "TaskCompleted"
    TASK_FAILED = "TaskFailed"
    UNKNOWN = "Unknown"
    JOB_UPDATED = "JobUpdated"


class Action(StrEnum):
    ABORT_JOB = "AbortJob"
    TERMINATE_JOB = "TerminateJob"
    COMPLETE_JOB = "CompleteJob"
    RESUME_JOB = "ResumeJob"
    RESTART_JOB = "RestartJob"
    RESTART_TASK = "RestartTask"
    RESTART_PARTITION = "RestartPartition"
    RESTART_POD = "RestartPod"


class Policy(Model):
    """An action, and the events or the exit code that set it off."""

    action: Action
    """What to do. Each restart spends one of the job's retries."""
    event: PolicyEvent | None = None
    """The event to act on."""
    events: Annotated[list[PolicyEvent], Field(max_length=len(PolicyEvent))] = []
    """More events to act on."""
    exit_code: Int32 | None = None
    """Acts when a pod fails and any of its containers exited with this code."""
    timeout: Duration | None = None
    """How long to wait before acting, such as 30s."""

    rules = (
        CelRule(
            "has(self.exitCode) != (has(self.event) || has(self.events) && size(self.events) > 0)",
            "give either event or events, or else exitCode",
        ),
        CelRule("!has(self.exitCode) || self.exitCode != 0", "0 is not a failure", ".exitCode"),
    )

    @property
    def all_events(self) -> set[PolicyEvent]:
        return {*self.events, self.event} if self.event else set(self.events)


def _naming(event: str) -> str:
    return f"""self.filter(p,
        has(p.event) && p.event == {event} || has(p.events) && {event} in p.events)"""


# Comparing policies pairwise would be plainer, but exceeds the API server's CEL budget.
Policies = Annotated[
    list[Policy],
    Field(max_length=MAX_POLICIES),
    CelRule(
        f"{[event.value for event in PolicyEvent]}.all(e, {_naming('e')}.size() <= 1)",
        "an event is in two policies: keep it in one",
    ),
    CelRule(
        f"""{_naming("'*'")}.size() == 0 || self.all(p,
            (!has(p.event) || p.event == '*') && (!has(p.events) || p.events.all(e, e == '*')))""",
        "the event * covers all the others: remove it, or them",
    ),
    CelRule(
        "self.transformMapEntry(i, p, has(p.exitCode) ? {p.exitCode: i} : {}).size() >= 0",
        "an exitCode is in two policies: keep it in one",
    ),
]
