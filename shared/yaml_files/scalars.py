"""What a YAML scalar means to kubectl, which follows neither YAML 1.1 nor 1.2 to the letter."""

import base64
import math
import re
from decimal import Decimal

Scalar = str | int | float | bool | None

_TAG = "tag:yaml.org,2002:"
_MEANINGS = {True: ("y", "yes", "true", "on"), False: ("n", "no", "false", "off")}
_WORDS = {
    spelling: value
    for value, words in (*_MEANINGS.items(), (None, ("", "~", "null")))
    for word in words
    for spelling in (word, word.title(), word.upper())
}
_NUMERIC_START = re.compile(r"[-+0-9]|\.[^_]")
_NOT_FINITE = re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")
_INTEGER = re.compile(r"[-+]?(0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+|[1-9][0-9]{0,19})")
_OCTAL = re.compile(r"[-+]?0[0-7]*")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_TYPES: dict[str, tuple[type, ...]] = {
    "bool": (bool,),
    "float": (int, float),
    "int": (int,),
    "null": (type(None),),
}


def scalar(text: str, tag: str | None, *, quoted: bool) -> Scalar:
    """Raises ValueError for what JSON cannot hold. Dates, and times like 12:30, stay text."""
    if tag is None:
        return text if quoted else _unquoted(text)
    name = tag.removeprefix(_TAG)
    if name == "binary":
        return base64.b64decode(text).decode(errors="replace")
    if name not in _TYPES:
        return text
    value = _unquoted(text)
    if type(value) not in _TYPES[name]:
        raise ValueError(f"{text[:40]!r} is not a !!{name}")
    return value


def key_text(key: object) -> str:
    """JSON has only text keys, so `80:` becomes "80" and `on:` becomes "true"."""
    if isinstance(key, bool):
        return str(key).lower()
    if not isinstance(key, str | int | float):
        raise ValueError("a key must be text, a number or a boolean: put it in quotes")
    return str(key)


def _unquoted(text: str) -> Scalar:
    if text in _WORDS:
        return _WORDS[text]
    if not _NUMERIC_START.match(text):
        return text
    if _NOT_FINITE.fullmatch(text):
        raise ValueError(f"Kubernetes has no number {text}: put it in quotes")
    digits = text.replace("_", "")
    base = 8 if _OCTAL.fullmatch(digits) else 0
    if (base or _INTEGER.fullmatch(digits)) and -(2**63) <= (whole := int(digits, base)) < 2**63:
        return whole
    if _FLOAT.fullmatch(digits) and math.isfinite(number := float(digits)):
        # kubectl writes 1e3 and 2.0 as whole numbers, so they fit an integer field.
        fits = number.is_integer() and abs(number) < 2**63
        return int(Decimal(repr(number))) if fits else number
    return text
