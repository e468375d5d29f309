"""A pod template may hold unknown fields, nested deeper than JSON libraries go.

No field of Kubernetes is anywhere near that deep, so cutting them off changes no pod.
"""

import re
from typing import Any

import orjson

DEEPEST = 100

_STRING_OR_BRACKET = re.compile(rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"|[][{}]')


def cut_off(value: Any, depth: int = DEEPEST) -> Any:
    if isinstance(value, dict):
        return {name: cut_off(each, depth - 1) for name, each in value.items()} if depth else {}
    if isinstance(value, list):
        return [cut_off(each, depth - 1) for each in value] if depth else []
    return value


def parse_json(data: bytes) -> Any:
    """One object that is too deep must not make the list that it is in unreadable."""
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError as error:
        if "depth" not in error.msg:
            raise
    kept, start, depth = [], 0, 0
    for token in _STRING_OR_BRACKET.finditer(data):
        if token[0] in (b"[", b"{") and (depth := depth + 1) == DEEPEST:
            kept.append(data[start : token.end()])
        elif token[0] in (b"]", b"}") and (depth := depth - 1) == DEEPEST - 1:
            start = token.start()
    return orjson.loads(b"".join([*kept, data[start:]]))
