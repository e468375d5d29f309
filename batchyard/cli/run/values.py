"""Reads the values of the command's flags. Each error says how to write the value."""

import re
from collections.abc import Mapping, Sequence
from math import ceil
from pathlib import PurePosixPath
from typing import NamedTuple

from shared.api.indexes import number_in
from shared.api.model import INT32_MAX
from shared.api.quantities import parse_quantity
from shared.api.times import parse_duration
from shared.api.volcano.array import parse_array
from shared.errors import Problem

LONGEST_NAME = 53
"""A pod's name adds up to `-main-9999` to it, and must fit in 63 characters."""

_CLOCK = re.compile(r"(?:([0-9]{1,9})-)?([0-9]{1,9}(?::[0-9]{1,9}){0,2})")
_VARIABLE = re.compile(r"[-._a-zA-Z][-._a-zA-Z0-9]*")
_SCRIPTS = (".py", ".sh", ".r", ".jl")


class Array(NamedTuple):
    indexes: str
    max_running: int | None = None

    @property
    def size(self) -> int:
        return len(parse_array(self.indexes))


def read_array(text: str) -> Array:
    indexes, has_cap, cap = text.partition("%")
    parse_array(indexes)
    if has_cap and not number_in(cap):
        raise Problem("after %, write how many may run at once, as in 0-99%8")
    return Array(indexes, int(cap) if has_cap else None)


def read_time(text: str) -> int:
    """Takes Slurm's forms, in which a bare number is minutes, and Go's. Returns seconds."""
    if clock := _CLOCK.fullmatch(text):
        days, fields = clock[1], list(map(int, clock[2].split(":")))
        units = (3600, 60, 1) if days or len(fields) == 3 else (60, 1)
        seconds = 86400 * int(days or 0) + sum(n * u for n, u in zip(fields, units, strict=False))
    else:
        try:
            seconds = ceil(parse_duration(text))
        except Problem:
            raise Problem(
                f"{text[:20]!r} is not a time: write 90 (minutes), 1:30:00, 2-12 (days and hours)"
                " or 1h30m"
            ) from None
    if not 0 < seconds <= INT32_MAX:
        raise Problem("it must be from one second to 68 years: for no limit, leave it out")
    return seconds


def read_cpu(text: str) -> str:
    if parse_quantity(text) <= 0:
        raise Problem("it must be more than 0, such as 2 or 500m")
    return text


def read_memory(text: str) -> str:
    """Slurm's bare `4096` is megabytes, where Kubernetes would read bytes."""
    if not re.fullmatch(r"[0-9.]+[MGT]i?", text) or not parse_quantity(text):
        raise Problem(f"{text[:20]!r} is not an amount with a unit, such as 512Mi or 16Gi")
    return text


def read_env(settings: Sequence[str], own: Mapping[str, str]) -> dict[str, str]:
    """A bare NAME passes on the value that it has in `own`."""
    variables = {}
    for name, has_value, value in (setting.partition("=") for setting in settings):
        if not _VARIABLE.fullmatch(name):
            raise Problem(f"{name[:20]!r} is not a variable's name: write NAME=VALUE")
        if not has_value and name not in own:
            raise Problem(f"{name} is not set here: export it, or write {name}=VALUE")
        variables[name] = read_text(value if has_value else own[name])
    return variables


def read_text(text: str) -> str:
    try:
        text.encode()
    except UnicodeEncodeError:
        raise Problem("Kubernetes takes only UTF-8 text, and this has other bytes") from None
    return text


def read_name(text: str) -> str:
    if len(text) > LONGEST_NAME or not re.fullmatch(r"[a-z]([-a-z0-9]*[a-z0-9])?", text):
        raise Problem(
            f"write up to {LONGEST_NAME} lower-case letters, digits and dashes, which start with"
            " a letter and do not end with a dash"
        )
    return text


def name_after(command: Sequence[str], suffix: str) -> str:
    """Names a job after its script, or else its program: `python train.py` gives train-SUFFIX."""
    scripts = (word for word in command if word.lower().endswith(_SCRIPTS) and " " not in word)
    stem = PurePosixPath(next(scripts, command[0])).stem.lower()
    words = re.sub(r"[^a-z0-9]+", "-", stem).lstrip("-0123456789")[:30].rstrip("-")
    return f"{words or 'run'}-{suffix}"
