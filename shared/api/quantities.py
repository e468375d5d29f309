"""Kubernetes quantities, such as `500m` and `36Gi`, without rounding errors.

An *amount* is the integer that quota is counted in: millicores for cpu, else whole units.
"""

import math
import re
from fractions import Fraction
from functools import lru_cache
from typing import Annotated

from pydantic import WithJsonSchema

from shared.errors import Problem

_LONGEST = 64
_NUMBER = r"([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:([KMGTPE]i|[numkMGTPE])|[eE]([+-]?[0-9]{1,2}))?"
_QUANTITY = re.compile(f"([+-]?){_NUMBER}")

_BINARY = {f"{letter}i": 1024**power for power, letter in enumerate("KMGTPE", 1)}
_DECIMAL = {letter: 1000**power for power, letter in enumerate("kMGTPE", 1)}
_FRACTIONAL = {letter: Fraction(1, 1000**power) for power, letter in enumerate("mun", 1)}
_SUFFIXES: dict[str, int | Fraction] = {"": 1, **_BINARY, **_DECIMAL, **_FRACTIONAL}

Quantity = Annotated[
    int | str,
    WithJsonSchema(
        {
            "x-kubernetes-int-or-string": True,
            "minimum": 0,
            "maxLength": _LONGEST,
            "pattern": rf"^\+?{_NUMBER}$".replace("?:", ""),
        }
    ),
]
"""A model's field. The API server refuses a negative one."""


def parse_quantity(quantity: object) -> Fraction:
    """Takes a string, or a number as it comes out of a pod template."""
    return _parse(str(quantity)[: _LONGEST + 1])


@lru_cache(maxsize=4096)
def _parse(text: str) -> Fraction:
    match = _QUANTITY.fullmatch(text) if len(text) <= _LONGEST else None
    if not match:
        raise Problem(f"{text[:20]!r} is not a quantity, such as 2, 500m or 4Gi")
    sign, number, suffix, exponent = match.groups()
    return Fraction(sign + number) * _SUFFIXES[suffix or ""] * Fraction(10) ** int(exponent or 0)


def to_amount(resource: str, quantity: Fraction) -> int:
    """Rounds up."""
    return math.ceil(quantity * 1000 if resource == "cpu" else quantity)


def parse_amount(resource: str, quantity: object) -> int:
    return to_amount(resource, parse_quantity(quantity))


def format_amount(resource: str, amount: int) -> str:
    """The shortest exact form. Bytes get a binary suffix where one fits, and counts get none."""
    if resource == "cpu":
        if amount % 1000:
            return f"{amount}m"
        amount //= 1000
    is_bytes = "memory" in resource or "storage" in resource or resource.startswith("hugepages-")
    if is_bytes or amount >= 10**6:
        suffixes = _DECIMAL | _BINARY if is_bytes else _DECIMAL
        exact = [f"{amount // unit}{name}" for name, unit in suffixes.items() if amount % unit == 0]
        if amount and exact:
            return min(reversed(exact), key=len)
    return str(amount)
