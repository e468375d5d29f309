"""Actions that wait for a policy's timeout. They are kept in the status, which outlasts Redis."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from shared.api.indexes import format_indexes, parse_indexes
from shared.api.times import format_time, parse_time
from shared.api.volcano.job_status import DelayedAction
from shared.api.volcano.policy import Action, PolicyEvent


class Delay(NamedTuple):
    due: float
    event: PolicyEvent
    action: Action
    cause: str


Delays = dict[tuple[str, int], Delay]
"""By task and index: a pod has at most one."""


def read_delays(records: Sequence[DelayedAction]) -> Delays:
    return {
        (each.task, index): Delay(parse_time(each.due), each.event, each.action, each.cause)
        for each in records
        for index in parse_indexes(each.indexes)
    }


def record_delays(delays: Delays) -> list[DelayedAction]:
    """Pods that fell together share a record and the first one's cause, to keep it small."""
    groups = defaultdict(list)
    for (task, index), delay in sorted(delays.items()):
        groups[task, delay.due, delay.event, delay.action].append(index)
    return [
        DelayedAction(
            task=task,
            indexes=format_indexes(indexes),
            due=format_time(due),
            event=event,
            action=action,
            cause=delays[task, indexes[0]].cause,
        )
        for (task, due, event, action), indexes in groups.items()
    ]
