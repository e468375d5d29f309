"""One RBAC rule that a process needs, with the reason why."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal

CLUSTER = "@cluster"
"""As a rule's `where`: the whole cluster. A cluster-scoped resource needs this."""
SERVED = "@served"
"""As a rule's `where`: each namespace that batchyard serves, which may be all."""


@dataclass(frozen=True)
class Rule:
    verbs: str
    """Separated by spaces."""
    resource: str
    """As `kubectl create role` takes it, such as `pods/log` or `jobs.batch/status`."""
    why: str
    where: str = SERVED
    """CLUSTER, SERVED or the name of one namespace."""
    _: KW_ONLY
    name: str = ""
    """Limits the rule to the object of this name."""
    process: Literal["install", "watch", "worker"] = "worker"
    """Beat and Flower never call the API server."""

    @property
    def namespace(self) -> str:
        """Empty unless the rule is for one namespace."""
        return "" if self.where in (CLUSTER, SERVED) else self.where


def split_resource(text: str) -> dict[str, str]:
    """Reads a rule's resource into the attributes that an authorizer is asked about."""
    qualified, _, subresource = text.partition("/")
    plural, _, group = qualified.partition(".")
    return {"group": group, "resource": plural, "subresource": subresource}
