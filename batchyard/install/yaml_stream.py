"""Writes objects as YAML that kubectl reads to the same values."""

import re
from collections.abc import Iterable

import yaml

from shared.api.resources import Json


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


# To kubectl these are booleans and numbers too, so as text they need quotes.
_Dumper.add_implicit_resolver("tag:yaml.org,2002:bool", re.compile(r"^[yYnN]$"), list("yYnN"))
_Dumper.add_implicit_resolver(
    "tag:yaml.org,2002:float",
    re.compile(r"^[-+]?([0-9._]+([eE][-+]?[0-9]+)?|0[oObBxX][0-9a-fA-F_]+)$"),
    list("-+.0123456789"),
)


def as_yaml(objects: Iterable[Json]) -> str:
    return yaml.dump_all(objects, Dumper=_Dumper, sort_keys=False, explicit_start=True)
