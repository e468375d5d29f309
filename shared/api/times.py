"""Times and durations as Kubernetes writes them. In code, a time is Unix seconds."""

import re
from datetime import UTC, datetime
from itertools import dropwhile

from shared.errors import Problem

_UNITS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_TERM = re.compile(rf"([0-9]+(?:\.[0-9]*)?|\.[0-9]+)({'|'.join(_UNITS)})")
_LONGEST_DURATION = 64


def format_time(seconds: float) -> str:
    return datetime.fromtimestamp(int(seconds), UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def parse_time(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()


def parse_duration(text: str) -> float:
    """Reads Go's notation, such as `1h30m`, as seconds."""
    if text == "0":
        return 0
    if not 0 < len(text) <= _LONGEST_DURATION or _TERM.sub("", text):
        raise Problem(f"{text[:20]!r} is not a duration, such as 90s or 1h30m")
    return sum(float(number) * _UNITS[unit] for number, unit in _TERM.findall(text))


def format_duration(seconds: float) -> str:
    """Whole seconds in Go's notation, such as `1h0m5s`."""
    minutes, seconds = divmod(max(int(seconds), 0), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours}h{minutes}m{seconds}s"
    return f"{minutes}m{seconds}s" if minutes else f"{seconds}s"


def format_span(seconds: float) -> str:
    """For a person to read: only the two largest units, such as `3d4h`, `2h` or `5m30s`."""
    minutes, seconds = divmod(max(round(seconds), 0), 60)
    hours, minutes = divmod(minutes, 60)
    amounts = zip((*divmod(hours, 24), minutes, seconds), "dhms", strict=True)
    largest = list(dropwhile(lambda each: not each[0], amounts))[:2]
    return "".join(f"{amount}{unit}" for amount, unit in largest if amount) or "0s"
