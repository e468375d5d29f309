"""Reads Kubernetes objects from files, folders and standard input."""

import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from shared.api.resources import Json
from shared.errors import Problem
from shared.yaml_files.documents import MAX_SIZE
from shared.yaml_files.reading import parsing

_SUFFIXES = (".json", ".yaml", ".yml")
_API_VERSION = re.compile(r"(\w[\w.-]*/)?\w+", re.ASCII)


@dataclass(frozen=True)
class Manifest:
    obj: Json
    place: str
    """Such as `jobs.yaml:12`."""

    def place_of(self, line: int | None) -> str:
        return f"{self.place.rpartition(':')[0]}:{line}" if line else self.place


def read_manifests(paths: Sequence[str]) -> list[Manifest]:
    """A path is a file, a folder of manifests, or - for standard input."""
    manifests = []
    for path in paths:
        try:
            for name, data in _contents(path):
                manifests += parse_manifests(data, name)
        except OSError as error:
            raise Problem(f"cannot read {error.filename or path}: {error.strerror}") from None
    if not manifests:
        names = ", ".join("stdin" if path == "-" else path for path in paths)
        raise Problem(f"there is no object in {names}")
    return manifests


def parse_manifests(data: bytes, name: str) -> list[Manifest]:
    with parsing(data, name) as found:
        return [each for line, document in found for each in _objects(document, f"{name}:{line}")]


def _contents(path: str) -> Iterator[tuple[str, bytes]]:
    if path == "-":
        yield "stdin", sys.stdin.buffer.read(MAX_SIZE + 1)
        return
    if path.startswith(("http://", "https://")):
        raise Problem(f"{path} is a URL: download it, or pipe it to `batchyard submit -`")
    files = [Path(path)]
    if files[0].is_dir():
        files = sorted(each for each in files[0].iterdir() if each.suffix in _SUFFIXES)
    for file in files:
        with file.open("rb") as stream:
            yield str(file), stream.read(MAX_SIZE + 1)


def _objects(document: Any, place: str) -> Iterator[Manifest]:
    if not isinstance(document, dict):
        raise Problem(f"{place}: expected an object with apiVersion, kind and metadata")
    api_version, kind = (_text(document, key, place) for key in ("apiVersion", "kind"))
    if not _API_VERSION.fullmatch(api_version):
        raise Problem(f"{place}: apiVersion must be VERSION or GROUP/VERSION")
    if kind == "List" or (kind.endswith("List") and "items" in document):
        items = document.get("items") or []
        if not isinstance(items, list):
            raise Problem(f"{place}: items must be a list")
        # The items of a PodList do not repeat their kind.
        implied = {"apiVersion": api_version, "kind": kind[:-4]} if kind != "List" else {}
        for number, item in enumerate(items, 1):
            if isinstance(item, dict):
                item.update(implied | item)
            yield from _objects(item, f"{place}, item {number}")
        return
    metadata = document.get("metadata")
    if not isinstance(metadata, dict) or not {"name", "generateName"} & metadata.keys():
        raise Problem(f"{place}: metadata.name is missing: give it, or metadata.generateName")
    for key in ("name", "generateName", "namespace"):
        if not isinstance(metadata.get(key), str | None):
            raise Problem(f"{place}: metadata.{key} must be text: put it in quotes")
    yield Manifest(document, place)


def _text(document: Json, key: str, place: str) -> str:
    value = document.get(key)
    if not value or not isinstance(value, str):
        raise Problem(f"{place}: {key} {'must be text' if value else 'is missing'}")
    return value
