"""Which controllers batchyard runs, and in which namespaces."""

import re
from collections.abc import Set
from dataclasses import dataclass

_MOST_NAMESPACES = 64
"""Each takes about twenty connections, and as many threads."""
_NAMESPACE = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")


@dataclass(frozen=True)
class Scope:
    disabled: Set[str] = frozenset()
    namespaces: Set[str] = frozenset()
    """Empty means all."""

    def runs(self, controller: str) -> bool:
        return controller not in self.disabled

    def covers(self, namespace: str | None) -> bool:
        """What is in no namespace is always covered."""
        return not (namespace and self.namespaces) or namespace in self.namespaces

    def __str__(self) -> str:
        """The same for equal scopes, and empty for the widest."""
        return " ".join(sorted([*(f"-{name}" for name in self.disabled), *self.namespaces]))


def names_in(text: str) -> frozenset[str]:
    return frozenset(name.strip() for name in text.split(",")) - {""}


def check_namespaces(text: str) -> None:
    names = names_in(text)
    if (text and not names) or not all(map(_NAMESPACE.fullmatch, names)):
        raise ValueError("write it as team-a,team-b, without patterns, or unset it to serve all")
    if len(names) > _MOST_NAMESPACES:
        raise ValueError(f"it names more than {_MOST_NAMESPACES}: unset it to serve all")
