"""Builds the documents of a YAML or JSON text from the YAML parser's events.

PyYAML's own builder would guess other types than kubectl, keep the last of two equal keys, and
expand any alias.
"""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import yaml

from shared.yaml_files.scalars import key_text, scalar

MAX_MIB = 32
MAX_SIZE = MAX_MIB << 20
MAX_DEPTH = 100

_PARSER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_NOT_SPACE = re.compile(r"\S")
_NOT_YAML = re.compile(
    r"(?i)\\ud[89ab]..\\ud[c-f]..|\\ud[89a-f]..|[\x7f-\x9f\u2028\u2029\ufffe\uffff]"
)
_FIXES = ((r" *\t", "indent with spaces, not tabs"), ("```", "remove the Markdown fence"))


class ParseError(Exception):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


class Mapping(dict[str, Any]):
    """Remembers the line of each of its keys."""

    __slots__ = ("lines",)

    def __init__(self) -> None:
        self.lines: dict[str, int] = {}


_Events = Iterator[tuple[int, yaml.Event]]


def documents(text: str) -> Iterator[tuple[int, Any]]:
    """Yields each document with its first line."""
    events = _events(text)
    builder = _Builder(events)
    for line, event in events:
        if isinstance(event, yaml.NodeEvent):
            builder.anchors.clear()
            yield line, builder.build(line, event, depth=1)


class _Anchored(NamedTuple):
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
                raise ParseError(line, f"*{event.anchor} follows no complete &{event.anchor}")
            self._check_limits(line, anchored.size, depth + anchored.height)
            return anchored.value
        size_before, deepest_before, self._deepest = self._size, self._deepest, depth
        self._check_limits(line, len(getattr(event, "value", "")) + 1, depth)
        try:
            value = self._value(event, depth)
        except ValueError as error:
            raise ParseError(line, str(error)) from None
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

    def _mapping(self, depth: int) -> Mapping:
        mapping = Mapping()
        lines: dict[str, int] = {}
        for line, event in self._children():
            key = self.build(line, event, depth)
            value = self.build(*next(self._events), depth)
            if key == "<<" and not getattr(event, "style", None):
                _merge(line, value, mapping)
                continue
            try:
                key = key_text(key)
            except ValueError as error:
                hint = ", or fill in the template" if isinstance(key, dict) else ""
                raise ParseError(line, f"{error}{hint}") from None
            if key in lines:
                raise ParseError(
                    line,
                    f"the key {key[:80]!r} is already on line {lines[key]}: remove one,"
                    " or put --- between two objects",
                )
            mapping[key], mapping.lines[key], lines[key] = value, line, line
        return mapping

    def _children(self) -> _Events:
        for line, event in self._events:
            if isinstance(event, yaml.CollectionEndEvent):
                return
            yield line, event

    def _check_limits(self, line: int, size: int, depth: int) -> None:
        self._size += size
        self._deepest = max(self._deepest, depth)
        if depth > MAX_DEPTH:
            raise ParseError(line, f"values are nested more than {MAX_DEPTH} deep")
        if self._size > MAX_SIZE:
            raise ParseError(line, f"aliases expand the file to more than {MAX_MIB} MiB")


def _merge(line: int, value: Any, into: Mapping) -> None:
    """As in kubectl, << overrides the keys above it, and the first mapping of a list wins."""
    for source in reversed(value if isinstance(value, list) else [value]):
        if not isinstance(source, Mapping):
            raise ParseError(line, "<< takes a mapping, or a list of mappings")
        into.update(source)
        into.lines.update(source.lines)


def _events(text: str) -> _Events:
    for lines_before, each in _split_json(text) or [(0, text)]:
        for line, event in _yaml_events(each):
            yield lines_before + line, event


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
        raise ParseError(line + 1, message) from None
    except yaml.reader.ReaderError:
        found = yaml.reader.Reader.NON_PRINTABLE.search(text)
        position = found.start() if found else 0
        message = f"YAML does not allow the character U+{ord(text[position]):04X}: remove it"
        raise ParseError(text.count("\n", 0, position) + 1, message) from None


def _split_json(text: str) -> list[tuple[int, str]]:
    """Returns each JSON object, as YAML, with the number of lines before it. [] if not JSON."""
    decoder, objects, start, line = json.JSONDecoder(), [], 0, 0
    while found := _NOT_SPACE.search(text, start):
        try:
            _, end = decoder.raw_decode(text, found.start())
        except (ValueError, RecursionError):
            return []
        if found[0] != "{":
            return []
        objects.append((line, _json_as_yaml(text[start:end])))
        start, line = end, line + text.count("\n", start, end)
    return objects


def _json_as_yaml(text: str) -> str:
    """Respells the little of JSON that is not YAML, and keeps every value on its line."""
    text = text.replace("\t", " ").replace("\\\\", r"\x5c").replace('\\"', r"\x22")
    # Without the question mark, a key must be short and on the same line as its colon.
    text = re.sub(r'"[^"]*"(\s*:)?', lambda found: f"? {found[0]}" if found[1] else found[0], text)
    return _NOT_YAML.sub(lambda found: _yaml_escapes(found[0]), text)


@lru_cache(maxsize=1024)
def _yaml_escapes(written: str) -> str:
    # Half a surrogate pair cannot be sent, and becomes U+FFFD as in kubectl.
    characters = re.sub(r"[\ud800-\udfff]", "\ufffd", json.loads(f'"{written}"'))
    return "".join(f"\\U{ord(each):08x}" for each in characters)
