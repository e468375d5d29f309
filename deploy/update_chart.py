"""Writes what the Helm chart takes from shared/api/registrations.py, as Helm cannot run Python.

Run it as `python -m deploy.update_chart`.
"""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml

from batchyard.install.rbac import common_rules, rules_of
from shared.api.catalog import DEFINITIONS, definitions_of
from shared.api.kueue.annotations import QUEUED_KINDS
from shared.api.rbac import Rule, split_resource
from shared.api.registrations import PART_OF, QUOTA, REGISTRATIONS
from shared.api.resources import POD, Json, Resource
from shared.api.scope import Scope
from shared.api.volcano.pod_group import POD_GROUP

_CHART = Path(__file__).parent / "chart"
_HEADER = "# Written by `python -m deploy.update_chart` from shared/api/registrations.py.\n"
_CONTROLLERS = [each.name for each in REGISTRATIONS]
_QUEUES = [*(name for name in _CONTROLLERS if name not in PART_OF), "ticks"]


class _Dumper(yaml.SafeDumper):
    def represent_mapping(self, tag: str, mapping: Any, flow_style: Any = None) -> yaml.MappingNode:
        """Writes each rule on one line."""
        return super().represent_mapping(tag, mapping, "why" in mapping)


def current_files() -> dict[Path, str]:
    data = {
        "queues": _QUEUES,
        "partOf": PART_OF,
        "kinds": _kinds_for_user_roles(),
        "rules": _rules(),
    }
    text = yaml.dump(data, Dumper=_Dumper, sort_keys=False, default_flow_style=None, width=300)
    schema = _CHART / "values.schema.json"
    return {_CHART / "controllers.yaml": _HEADER + text, schema: _with_enums(schema.read_text())}


def _rules() -> Json:
    """By process, then by namespace. A rule without a `controller` is always granted."""
    found: Json = {}
    owned = [(each.name, rule) for each in REGISTRATIONS for rule in rules_of(each, Scope())]
    for controller, rule in [*(("", rule) for rule in common_rules()), *owned]:
        found.setdefault(rule.process, {}).setdefault(rule.where, []).append(
            ({"controller": controller} if controller else {})
            | {"why": rule.why}
            | policy_rule(rule)
        )
    return found


def policy_rule(rule: Rule) -> Json:
    """The rule as an item of a Role's `rules`."""
    group, plural, subresource = split_resource(rule.resource).values()
    target = {"apiGroups": [group], "resources": [f"{plural}/{subresource}".removesuffix("/")]}
    names = {"resourceNames": [rule.name]} if rule.name else {}
    return target | {"verbs": rule.verbs.split()} | names


def _kinds_for_user_roles() -> Json:
    ours = [each.resource for each in DEFINITIONS]
    of_quota = [*(each.resource for each in definitions_of(QUOTA)), POD_GROUP]
    # Whoever may write pods can take a job's own away from it, and so out of its quota.
    not_for_authors = [*of_quota, POD]
    jobs = [k for k in (*ours, *QUEUED_KINDS) if k.namespaced and k not in not_for_authors]
    return {
        "jobs": _by_group(jobs),
        "namespacedQuota": _by_group(each for each in of_quota if each.namespaced),
        "clusterQuota": _by_group(each for each in ours if not each.namespaced),
    }


def _by_group(resources: Iterable[Resource]) -> dict[str, list[str]]:
    plurals: dict[str, list[str]] = {}
    for group, plural in sorted({(each.group, each.plural) for each in resources}):
        plurals.setdefault(group, []).append(plural)
    return plurals


def _with_enums(schema: str) -> str:
    """Replaces two lines, so that the rest of the schema keeps its layout."""
    for name, choices in (("controller", _CONTROLLERS), ("queue", _QUEUES)):
        schema = re.sub(rf'("{name}": {{"enum": )\[.*\]', rf"\1{json.dumps(choices)}", schema)
    return schema


if __name__ == "__main__":
    for path, text in current_files().items():
        path.write_text(text)
