"""Upstream's manifests and field lists, which are kept beside the checkout and not in it."""

from pathlib import Path

import pytest

_FOLDER = Path(__file__).resolve().parents[3] / "shared"


def upstream_file(relative):
    path = _FOLDER / relative
    if not path.exists():
        pytest.skip(f"upstream's {relative} is not in ../shared")
    return path


def fields_missing_from(definition, project):
    """The fields that upstream's list has for the kind, and that our schema lacks."""
    sections = upstream_file(f"reference/fields/{project}.txt").read_text().split("\n## ")
    (section,) = (each for each in sections if each.startswith(f"{definition.resource.kind} "))
    missing, parents = [], [definition.schema()]
    for line in filter(None, section.splitlines()[1:]):
        depth, name = (len(line) - len(line.lstrip())) // 2, line.split(":")[0].strip(" !")
        parent = parents[depth]
        parent = parent.get("items") or parent.get("additionalProperties") or parent
        field = parent.get("properties", {}).get(name)
        if field is None and not parent.get("x-kubernetes-preserve-unknown-fields"):
            missing.append(name)
        parents[depth + 1 :] = [field or parent]
    return missing
