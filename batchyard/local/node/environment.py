"""A container's variables, and their expansion in its command."""

import re
from collections.abc import Callable, Mapping
from functools import cache

from batchyard.local.node.downward import Downward
from shared.api.resources import Json
from shared.errors import Problem

Lookup = Callable[[str, str], dict[str, bytes] | None]
"""Given ConfigMap or Secret and a name, gives its data, or None if it does not exist."""

_REFERENCE = re.compile(r"\$\$|\$\(([^)]*)\)")


def expand(text: str, variables: Mapping[str, str]) -> str:
    """Replaces each `$(NAME)` that is known, in one pass. `$$` stands for `$`."""
    return _REFERENCE.sub(
        lambda match: "$" if match[1] is None else variables.get(match[1], match[0]), text
    )


def declared_variables(container: Json, downward: Downward, lookup: Lookup) -> dict[str, str]:
    lookup = cache(lookup)  # The svc plugin refers to one ConfigMap twice for each task.
    variables: dict[str, str] = {}
    for source in container.get("envFrom", []):
        for field, kind in (("configMapRef", "ConfigMap"), ("secretRef", "Secret")):
            if field in source:
                data = read(lookup, kind, source[field])
                variables |= {source.get("prefix", "") + key: _text(data[key]) for key in data}
    for variable in container.get("env", []):
        if "valueFrom" not in variable:
            variables[variable["name"]] = expand(variable.get("value", ""), variables)
        elif (value := _value_from(variable["valueFrom"], container, downward, lookup)) is not None:
            variables[variable["name"]] = value
    return variables


def read(lookup: Lookup, kind: str, reference: Json, *keys: str) -> dict[str, bytes]:
    """The data of a ConfigMap or Secret. Unless it is optional, it must exist and have `keys`."""
    name = reference.get("name", "")
    data = lookup(kind, name)
    if not reference.get("optional"):
        if data is None:
            raise Problem(f'{kind} "{name}" not found')
        if missing := [key for key in keys if key not in data]:
            raise Problem(f'{kind} "{name}" has no key "{missing[0]}"')
    return data or {}


def _value_from(source: Json, container: Json, downward: Downward, lookup: Lookup) -> str | None:
    for field, kind in (("configMapKeyRef", "ConfigMap"), ("secretKeyRef", "Secret")):
        if field in source:
            key = source[field]["key"]
            value = read(lookup, kind, source[field], key).get(key)
            return None if value is None else _text(value)
    return downward.value(source, container["name"])


def _text(data: bytes) -> str:
    return data.decode(errors="surrogateescape")
