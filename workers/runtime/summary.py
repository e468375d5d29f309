"""Says what a turn changed, such as "Running to Failed: pod worker-1 exited with code 137"."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

_LONGEST_PART = 300


class State(NamedTuple):
    phase: str
    message: str = ""
    of: str = ""
    """The part of the object that is in this state, such as one run of a schedule."""


def describe_changes(before: list[State], after: list[State]) -> Iterator[str]:
    phases = {state.of: state.phase for state in before}
    for state in after:
        if state not in before:
            transition = " to ".join(_distinct([phases.get(state.of, ""), state.phase]))
            yield ": ".join(_distinct([state.of, transition, state.message]))


def join_parts(parts: Iterable[str]) -> str:
    """Keeps only first lines, because the rest of a message may quote a job's log."""
    return "; ".join(_distinct(part.partition("\n")[0][:_LONGEST_PART] for part in parts))


def _distinct(texts: Iterable[str]) -> Iterable[str]:
    return dict.fromkeys(filter(None, texts))
