"""Turns what a pod requests into what quota charges for it, as the Configuration file says."""

from collections import defaultdict
from collections.abc import Mapping
from fractions import Fraction

from shared.api.kueue.configuration import Resources
from shared.api.quantities import parse_quantity, to_amount


def charged_amounts(requested: Mapping[str, int], rules: Resources) -> dict[str, int]:
    """It makes one pass, so one transformation's output is never another's input."""
    excluded = tuple(rules.exclude_resource_prefixes)
    counted = {name: n for name, n in requested.items() if not name.startswith(excluded)}
    charged = dict(counted)
    outputs: dict[str, Fraction] = defaultdict(Fraction)
    for each in rules.transformations:
        if each.input not in counted:
            continue
        units = _units(each.input, counted)
        if each.multiply_by in counted:
            units *= _units(each.multiply_by, counted)
        for name, quantity in each.outputs.items():
            outputs[name] += units * parse_quantity(quantity)
        if each.strategy == "Replace":
            del charged[each.input]
    for name, total in outputs.items():
        charged[name] = charged.get(name, 0) + to_amount(name, max(total, Fraction(0)))
    return charged


def _units(name: str, amounts: Mapping[str, int]) -> Fraction:
    return Fraction(amounts[name], to_amount(name, Fraction(1)))
