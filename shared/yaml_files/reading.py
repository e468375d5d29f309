"""Turns a file's bytes into its documents, or into one error that names the file and the line."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from shared.errors import Problem
from shared.yaml_files.documents import MAX_MIB, MAX_SIZE, ParseError, documents

_PASTED = (
    (r"(^ *|[:-])\xa0", "a no-break space: type a plain one"),
    (r"^ *//", "a // comment, which neither JSON nor YAML allows"),
)

Documents = Iterator[tuple[int, Any]]
"""Each document that is not empty, with its first line."""


def read_documents(path: Path) -> list[tuple[int, Any]]:
    try:
        with path.open("rb") as stream:
            data = stream.read(MAX_SIZE + 1)
    except OSError as error:
        raise Problem(f"cannot read {path}: {error.strerror}") from None
    with parsing(data, str(path)) as found:
        return list(found)


@contextmanager
def parsing(data: bytes, name: str) -> Iterator[Documents]:
    """A Problem that the block raises gets a hint too, if the text looks pasted."""
    if len(data) > MAX_SIZE:
        raise Problem(f"{name} is larger than {MAX_MIB} MiB: split it")
    text = ""
    try:
        text = _decode(data)
        yield ((line, document) for line, document in documents(text) if document is not None)
    except ParseError as error:
        raise Problem(f"{name}:{error.line}: {error}{_likely_cause(text)}") from None
    except Problem as problem:
        raise Problem(f"{problem}{_likely_cause(text)}") from None


def _likely_cause(text: str) -> str:
    """Text pasted from a web page can make YAML fail on another line than the faulty one."""
    for sign, cause in _PASTED:
        if found := re.search(sign, text, re.MULTILINE):
            line = text.count("\n", 0, found.start()) + 1
            return f" (line {line} has {cause})"
    return ""


def _decode(data: bytes) -> str:
    encoding = json.detect_encoding(data)  # YAML and JSON tell their encodings apart alike.
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(encoding, "replace").count("\n") + 1
        name = encoding.removesuffix("-sig").upper()
        raise ParseError(line, f"this is not {name}: save the file as UTF-8") from None
    # Files that were joined end to end keep each one's byte order mark.
    return re.sub(r"(?m)^\ufeff", "", text)
