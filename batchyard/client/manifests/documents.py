"""Builds the documents of a YAML or JSON text from the parser's events.

PyYAML's own builder would guess other types than kubectl, keep the last of two equal keys, and
expand any alias.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import yaml

from batchyard.client.manifests.scalars import key_text, scalar

MAX_MIB = 32
MAX_SIZE = MAX_MIB << 20
MAX_DEPTH = 100

_PARSER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_JSON_TOKEN = re.compile(r'"(?:[^"\\]+|\\.)*"|[][{}\n]|[^][{}\s,:]+')
_JSON_SPACE = re.compile(r"\s*")
_FIXES = ((r" *\t", "indent with spaces, not tabs"), ("```", "remove the Markdown fence"))


class Malformed(Exception):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


_Events = Iterator[tuple[int, yaml.Event]]


def documents(text: str) -> Iterator[tuple[int, Any]]:
    """Yields each document with its first line."""
    events = _json_events(text) if _is_json(text) else _yaml_events(text)
    builder = _Builder(events)
    for line, event in events:
        if isinstance(event, yaml.NodeEvent):
            builder.anchors.clear()
            yield line, builder.build(line, event, depth=1)


@dataclass(frozen=True)
class _Anchored:
    value: Any
    size: int
    height: int


class _Builder:
    def __init__(self, events: _Events) -> None:
        self.anchors: dict[str, _Anchored] = {}
        self._events = events
        self._size = 0
        self._deepest = 0

    def build(self, line: int, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if (anchored := self.anchors.get(event.anchor or "")) is None:
                raise Malformed(line, f"*{event.anchor} follows no complete &{event.anchor}")
            self._grow(line, anchored.size, depth + anchored.height)
            return anchored.value
        size_before, deepest_before, self._deepest = self._size, self._deepest, depth
        self._grow(line, len(getattr(event, "value", "")) + 1, depth)
        try:
            value = self._value(event, depth)
        except ValueError as error:
            raise Malformed(line, str(error)) from None
        if event.anchor:
            size, height = self._size - size_before, self._deepest - depth
            self.anchors[event.anchor] = _Anchored(value, size, height)
        self._deepest = max(self._deepest, deepest_before)
        return value

    def _value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.ScalarEvent):
            return scalar(event.value, event.tag, quoted=bool(event.style))
        if isinstance(event, yaml.SequenceStartEvent):
            return [self.build(line, item, depth + 1) for line, item in self._children()]
        return self._mapping(depth + 1)

    def _mapping(self, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        lines: dict[str, int] = {}
        for line, event in self._children():
            key = self.build(line, event, depth)
            value = self.build(*next(self._events), depth)
            if key == "<<" and not getattr(event, "style", None):
                mapping |= _merged(line, value)  # As in kubectl, it overrides the keys above it.
                continue
            try:
                key = key_text(key)
            except ValueError as error:
                hint = ", or fill in the template" if isinstance(key, dict) else ""
                raise Malformed(line, f"{error}{hint}") from None
            if key in lines:
                raise Malformed(
                    line,
                    f"the key {key[:80]!r} is already on line {lines[key]}: remove one,"
                    " or put --- between two objects",
                )
            mapping[key], lines[key] = value, line
        return mapping

    def _children(self) -> _Events:
        for line, event in self._events:
            if isinstance(event, yaml.CollectionEndEvent):
                return
            yield line, event

    def _grow(self, line: int, size: int, depth: int) -> None:
        self._size += size
        self._deepest = max(self._deepest, depth)
        if depth > MAX_DEPTH:
            raise Malformed(line, f"values are nested more than {MAX_DEPTH} deep")
        if self._size > MAX_SIZE:
            raise Malformed(line, f"aliases expand the file to more than {MAX_MIB} MiB")


def _merged(line: int, value: Any) -> dict[str, Any]:
    sources = value if isinstance(value, list) else [value]
    if not all(isinstance(source, dict) for source in sources):
        raise Malformed(line, "<< takes a mapping, or a list of mappings")
    return {key: each for source in reversed(sources) for key, each in source.items()}


def _yaml_events(text: str) -> _Events:
    try:
        for event in yaml.parse(text, _PARSER):
            yield (event.start_mark.line if event.start_mark else 0) + 1, event
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        message = f"not valid YAML: {error.problem}"
        if error.context_mark and error.context_mark.line != line:
            message += f" ({error.context} from line {error.context_mark.line + 1})"
        written = "".join(text.split("\n")[line : line + 1])
        message += "".join(f"; {fix}" for sign, fix in _FIXES if re.match(sign, written))
        raise Malformed(line + 1, message) from None
    except yaml.reader.ReaderError:
        found = yaml.reader.Reader.NON_PRINTABLE.search(text)
        position = found.start() if found else 0
        message = f"YAML does not allow the character U+{ord(text[position]):04X}: remove it"
        raise Malformed(text.count("\n", 0, position) + 1, message) from None


def _is_json(text: str) -> bool:
    """One or more JSON objects in a row. Whatever else starts with a brace may still be YAML."""
    decoder, position = json.JSONDecoder(), 0
    while space := _JSON_SPACE.match(text, position):
        if not text.startswith("{", space.end()):
            return space.end() == len(text)
        try:
            _, position = decoder.raw_decode(text, space.end())
        except (ValueError, RecursionError):
            break
    return False


def _json_events(text: str) -> _Events:
    """YAML's parser refuses some valid JSON: a leading tab, an escaped emoji, a second object."""
    brackets: dict[str, yaml.Event] = {
        "{": yaml.MappingStartEvent(None, None, True),
        "}": yaml.MappingEndEvent(),
        "[": yaml.SequenceStartEvent(None, None, True),
        "]": yaml.SequenceEndEvent(),
    }
    line = 1
    for found in _JSON_TOKEN.finditer(text):
        token = found[0]
        if token == "\n":
            line += 1
        elif token in brackets:
            yield line, brackets[token]
        elif token.startswith('"'):
            # Half a surrogate pair cannot be sent, and becomes U+FFFD as in kubectl.
            whole = re.sub(r"[\ud800-\udfff]", "\ufffd", json.loads(token))
            yield line, yaml.ScalarEvent(None, None, (False, True), whole, style='"')
        else:
            yield line, yaml.ScalarEvent(None, None, (True, False), token)
