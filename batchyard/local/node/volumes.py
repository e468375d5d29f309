"""Volumes whose files come from the API: ConfigMap, Secret, downwardAPI and projected."""

import stat
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from batchyard.local.node.downward import Downward
from batchyard.local.node.environment import Lookup, read
from shared.api.resources import Json
from shared.errors import Problem

_KINDS = ("configMap", "secret", "downwardAPI", "projected")


class File(NamedTuple):
    content: bytes
    mode: int


def is_projection(volume: Json) -> bool:
    return any(kind in volume for kind in _KINDS)


def project(
    volume: Json, downward: Downward, lookup: Lookup, token: Callable[[Json], str]
) -> dict[str, File]:
    """The files that a volume should hold, by relative path."""
    kind = next(kind for kind in _KINDS if kind in volume)
    spec = volume[kind]
    if kind == "secret":  # The one place where the name has another spelling.
        spec = spec | {"name": spec.get("secretName", "")}
    sources = (spec.get("sources") or []) if kind == "projected" else [{kind: spec}]
    return {
        item["path"]: File(content, item.get("mode", spec.get("defaultMode", 0o644)))
        for source in sources
        for item, content in _items(source, downward, lookup, token)
    }


def _items(
    source: Json, downward: Downward, lookup: Lookup, token: Callable[[Json], str]
) -> Iterator[tuple[Json, bytes]]:
    for field, spec in source.items():
        if field == "downwardAPI":
            for item in spec.get("items", []):
                yield item, downward.value(item).encode()
        elif field == "serviceAccountToken":
            yield spec, token(spec).encode()
        elif field in ("configMap", "secret"):
            kind, items = "Secret" if field == "secret" else "ConfigMap", spec.get("items", [])
            data = read(lookup, kind, spec, *(item["key"] for item in items))
            for item in items or [{"key": key, "path": key} for key in data]:
                if item["key"] in data:
                    yield item, data[item["key"]]
        else:
            raise Problem(f"the embedded cluster cannot project a {field}")


def write(folder: Path, files: dict[str, File], earlier: dict[str, File]) -> None:
    """Brings `folder` from `earlier` to `files`. A reader sees each file whole, old or new."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in earlier.keys() - files.keys():
        (folder / name).unlink(missing_ok=True)
    for name, file in files.items():
        if earlier.get(name) != file:
            draft = folder / "..draft"  # No item's path may start with two dots.
            draft.write_bytes(file.content)
            draft.chmod(stat.S_IMODE(file.mode))
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            draft.replace(folder / name)
