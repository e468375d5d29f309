"""Reads an administrator's descriptions, from the file that BATCHYARD_JOB_KINDS names."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from shared.api.described.description import Description
from shared.api.described.kinds import HAVE_CODE, built_in
from shared.errors import Problem
from shared.yaml_files.reading import read_documents

_MOST_KINDS = 64
_OUR_GROUPS = ("batch.volcano.sh", "ray.io", "kueue.x-k8s.io")
_REASONS = {
    "missing": "is missing",
    "extra_forbidden": "is not a field of a description",
    "model_type": "must be a mapping",
}


def read_job_kinds(path: Path) -> tuple[Description, ...]:
    """Each document is a description, or a list of them."""
    found: dict[str, tuple[str, Description]] = {}
    for place, given in _entries(path):
        kind = _read(given, place)
        name = kind.resource.name
        if name in found:
            raise Problem(f"{place}: {name} is described twice: remove one")
        if name in HAVE_CODE or kind.resource.group in _OUR_GROUPS:
            raise Problem(f"{place}: batchyard has code of its own for {name}: remove it")
        found[name] = place, kind
        if len(found) > _MOST_KINDS:
            raise Problem(f"{path} describes more than {_MOST_KINDS} kinds")
    known = {*found, *(each.resource.name for each in built_in())}
    for place, kind in found.values():
        for name in set(kind.creates) - known:
            raise Problem(f"{place}: creates names {name!r}, which is no described PLURAL.GROUP")
    return tuple(kind for _, kind in found.values())


def _entries(path: Path) -> Iterator[tuple[str, Any]]:
    if not (documents := read_documents(path)):
        raise Problem(f"{path} is empty: describe a kind in it, or unset BATCHYARD_JOB_KINDS")
    for line, document in documents:
        if isinstance(document, list):
            yield from ((f"{path}:{line}, item {n}", each) for n, each in enumerate(document, 1))
        else:
            yield f"{path}:{line}", document


def _read(given: Any, place: str) -> Description:
    try:
        return Description.model_validate(given)
    except ValidationError as error:
        # A misspelt field is also a missing one, and its own name is the better hint.
        first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        field = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in first["loc"])[1:]
        invalid = f"is not valid: {first['msg'].removeprefix('Value error, ')}"
        reason = _REASONS.get(first["type"], invalid)
        raise Problem(f"{place}: {field or 'the description'} {reason}") from None
