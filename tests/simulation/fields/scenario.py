"""Objects to create, and changes to one of them that must each make a difference."""

import json
from dataclasses import dataclass, field

from shared.api.catalog import DEFINITIONS

FIRST_UID = "uid-00002"
"""That of a scenario's first object, which is created after its namespace."""


@dataclass
class Scenario:
    name: str
    subject: dict
    changes: dict
    """A new value by field path, such as `spec.tasks[].name`. `[]` is a list's first item.

    A path that ends in `anyField` shows that its parent is copied whole into another object, whose
    own scenarios cover the fields inside."""
    before: list = field(default_factory=list)
    """Objects that are created just before the subject."""
    later: list = field(default_factory=list)
    """Objects that are created one by one, a few seconds apart, after the subject."""
    settings: dict = field(default_factory=dict)

    def subject_with(self, path, value):
        # Unlike deepcopy, this separates a dictionary that the subject holds in two places.
        parent = subject = json.loads(json.dumps(self.subject))
        *steps, last = path.split(".")
        for step in steps:
            parent = parent[step[:-2]][0] if step.endswith("[]") else parent.setdefault(step, {})
        parent[last] = value
        return subject


def definition_of(obj):
    kind = obj["apiVersion"], obj["kind"]
    return next(d for d in DEFINITIONS if (d.resource.api_version, d.resource.kind) == kind)
