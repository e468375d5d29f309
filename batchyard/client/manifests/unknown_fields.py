"""Finds the fields of a manifest that its schema does not have, each with its line."""

from collections.abc import Callable, Iterator
from difflib import get_close_matches
from functools import cache
from typing import Any, NamedTuple

from batchyard.client.manifests.open_fields import OPEN_FIELDS
from batchyard.client.text import warn
from shared.api.catalog import DEFINITIONS
from shared.api.resources import Json, Resource
from shared.kube.client import Kube
from shared.kube.errors import ApiError

_IS_OPEN = "x-kubernetes-preserve-unknown-fields"


class UnknownField(NamedTuple):
    line: int | None
    message: str


class Schemas:
    """Fetches the cluster's OpenAPI documents when they are first needed."""

    def __init__(self, kube: Kube) -> None:
        self._kube = kube
        self._fetched: set[str] = set()
        self._by_name: dict[str, Json] = {}

    def unknown_in_open_fields(self, resource: Resource, obj: Json) -> list[UnknownField]:
        """These are the ones that the API server would accept, such as in a pod template."""
        parts = _open_fields(obj.get("spec"), _our_spec(resource.group, resource.kind), "spec")
        return [field for part in parts for field in _unknown(*part, self._resolve)]

    def unknown_to_server(self, resource: Resource, obj: Json) -> list[UnknownField]:
        """The API server refuses these itself, but cannot say on which line they are."""
        self._fetch(resource.api_version)
        kind = {"group": resource.group, "version": resource.version, "kind": resource.kind}
        for schema in self._by_name.values():
            if kind in schema.get("x-kubernetes-group-version-kind", ()):
                return list(_unknown(obj, schema, "", self._resolve))
        return []

    def _resolve(self, schema: Json) -> Json:
        if not (reference := schema.get("allOf", [schema])[0].get("$ref")):
            return schema
        name = reference.rpartition("/")[2]
        if name not in self._by_name:
            self._fetch("networking.k8s.io/v1" if ".networking." in name else "v1")
        return self._by_name.get(name, {})

    def _fetch(self, api_version: str) -> None:
        if api_version in self._fetched:
            return
        self._fetched.add(api_version)
        path = f"/openapi/v3/{'apis' if '/' in api_version else 'api'}/{api_version}"
        try:
            self._by_name |= self._kube.transport.request("GET", path)["components"]["schemas"]
        except ApiError as error:
            warn(f"cannot look for unknown fields without {path}: {error}")


def unknown_in_our_spec(resource: Resource, obj: Json) -> list[UnknownField]:
    """It asks no server, so it checks only what our own CRDs spell out."""
    schema = _our_spec(resource.group, resource.kind)
    return list(_unknown(obj.get("spec"), schema, "spec", lambda each: each))


def _unknown(
    value: Any, schema: Json, path: str, resolve: Callable[[Json], Json]
) -> Iterator[UnknownField]:
    if not (value and isinstance(value, dict | list)):
        return
    schema = resolve(schema)
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from _unknown(item, schema.get("items", schema), f"{path}[{index}]", resolve)
        return
    fields, of_map = schema.get("properties", {}), schema.get("additionalProperties")
    for name, inner in value.items():
        inner_path = f"{path}.{name}".removeprefix(".")
        if isinstance(declared := fields.get(name, of_map), dict):
            yield from _unknown(inner, declared, inner_path, resolve)
        elif fields and not schema.get(_IS_OPEN):
            hint = "".join(f": did you mean {f}?" for f in get_close_matches(name, fields, 1))
            line = getattr(value, "lines", {}).get(name)
            yield UnknownField(line, f'unknown field "{inner_path}"{hint}')


@cache
def _our_spec(group: str, kind: str) -> Json:
    """Returns the schema of the kind's spec, which is empty unless our CRD spells it out."""
    for definition in DEFINITIONS:
        if (definition.resource.group, definition.resource.kind) == (group, kind):
            spec = definition.schema()["properties"].get("spec", {})
            return {} if spec.get(_IS_OPEN) else dict(spec)
    return {}


def _open_fields(value: Any, schema: Json, path: str) -> Iterator[tuple[Any, Json, str]]:
    """Yields each value that the CRD leaves open, with its real schema and its path."""
    if schema.get(_IS_OPEN):
        yield value, OPEN_FIELDS.get(path.rpartition(".")[2].partition("[")[0], {}), path
    elif isinstance(value, list) and "items" in schema:
        for index, item in enumerate(value):
            yield from _open_fields(item, schema["items"], f"{path}[{index}]")
    elif isinstance(value, dict):
        for name, inner in value.items():
            if declared := schema.get("properties", {}).get(name):
                yield from _open_fields(inner, declared, f"{path}.{name}")
