"""Arithmetic on the resources of nodes and pods. No function changes its arguments."""

from collections.abc import Mapping

Amounts = Mapping[str, int]
"""By resource, `pods` among them. What is absent is zero."""
NOTHING: Amounts = {}


def add(amounts: Amounts, more: Amounts, times: int = 1) -> Amounts:
    summed = dict(amounts)
    for name, amount in more.items():
        if value := summed.get(name, 0) + times * amount:
            summed[name] = value
        else:
            summed.pop(name, None)
    return summed


def larger(one: Amounts, other: Amounts) -> Amounts:
    if not (one and other):
        return one or other
    return {name: max(one.get(name, 0), other.get(name, 0)) for name in {*one, *other}}


def smaller(one: Amounts, other: Amounts) -> Amounts:
    return {name: min(one.get(name, 0), other.get(name, 0)) for name in {*one, *other}}


def times_within(requests: Amounts, free: Amounts) -> int:
    """How many pods with these requests fit."""
    return max(0, min(free.get(name, 0) // amount for name, amount in requests.items()))


def add_to(table: dict[str, Amounts], key: str, more: Amounts, times: int = 1) -> Amounts:
    """Adds to one row of a table, which keeps no row of zeros. Returns the row."""
    if row := add(table.get(key, NOTHING), more, times):
        table[key] = row
    else:
        table.pop(key, None)
    return row
