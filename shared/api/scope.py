"""Which controllers batchyard runs, in which namespaces, and for which further kinds of job."""

import hashlib
import re
from collections.abc import Sequence, Set
from dataclasses import dataclass

from shared.api.described.description import Description
from shared.api.kueue.configuration import WITHOUT_A_FILE, Configuration

_MOST_NAMESPACES = 64
"""Each takes about twenty connections, and as many threads."""
_NAMESPACE = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")


@dataclass(frozen=True)
class Scope:
    disabled: Set[str] = frozenset()
    namespaces: Set[str] = frozenset()
    """Empty means all."""
    job_kinds: Sequence[Description] = ()
    """Those that an administrator has described."""
    kueue: Configuration = WITHOUT_A_FILE
    """It narrows the admission policies. The cache does not depend on it."""

    def runs(self, controller: str) -> bool:
        return controller not in self.disabled

    def covers(self, namespace: str | None) -> bool:
        """What is in no namespace is always covered."""
        return not (namespace and self.namespaces) or namespace in self.namespaces

    def __str__(self) -> str:
        """The same for equal scopes, and empty for the widest."""
        disabled = (f"-{name}" for name in self.disabled)
        return " ".join(sorted([*disabled, *self.namespaces, *map(_digest, self.job_kinds)]))


def _digest(kind: Description) -> str:
    text = kind.model_dump_json(exclude_defaults=True)
    return f"+{kind.resource.name}@{hashlib.sha256(text.encode()).hexdigest()[:8]}"


def names_in(text: str) -> frozenset[str]:
    return frozenset(name.strip() for name in text.split(",")) - {""}


def check_namespaces(text: str) -> None:
    names = names_in(text)
    if (text and not names) or not all(map(_NAMESPACE.fullmatch, names)):
        raise ValueError("write it as team-a,team-b, without patterns, or unset it to serve all")
    if len(names) > _MOST_NAMESPACES:
        raise ValueError(f"it names more than {_MOST_NAMESPACES}: unset it to serve all")
