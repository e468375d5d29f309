"""Kubernetes' standard conditions, and pure helpers for lists of them."""

from collections.abc import Sequence
from typing import Annotated, Literal

from shared.api.events import shorten
from shared.api.model import Int64, Model, Time, keyed_by
from shared.api.times import format_time


class Condition(Model):
    """One aspect of an object's state."""

    type: str
    status: Literal["True", "False", "Unknown"]
    reason: str
    message: str
    last_transition_time: Time
    observed_generation: Int64 | None = None


Conditions = Annotated[list[Condition], keyed_by("type")]


def find_condition(conditions: Sequence[Condition], type: str) -> Condition | None:
    return next((condition for condition in conditions if condition.type == type), None)


def is_true(conditions: Sequence[Condition], type: str) -> bool:
    found = find_condition(conditions, type)
    return found is not None and found.status == "True"


def set_condition(
    conditions: Sequence[Condition],
    type: str,
    status: bool,
    reason: str,
    message: str,
    now: float,
    generation: int | None = None,
) -> list[Condition]:
    """Returns a new list. The transition time moves only when `status` does."""
    old = find_condition(conditions, type)
    word: Literal["True", "False"] = "True" if status else "False"
    new = Condition(
        type=type,
        status=word,
        reason=reason,
        message=shorten(message),
        last_transition_time=(
            old.last_transition_time if old and old.status == word else format_time(now)
        ),
        observed_generation=generation,
    )
    return [new if each is old else each for each in conditions] if old else [*conditions, new]
