"""Generates a CustomResourceDefinition from a model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from shared.api.model import Model
from shared.api.resources import CRD, Json, Resource

MANAGED_BY = "app.kubernetes.io/managed-by"


@dataclass(frozen=True)
class Column:
    """A column of `kubectl get`."""

    name: str
    path: str
    type: str = "string"
    wide: bool = False


AGE = Column("Age", ".metadata.creationTimestamp", "date")


@dataclass(frozen=True)
class Definition:
    resource: Resource
    model: type[Model]
    short_names: Sequence[str] = ()
    columns: Sequence[Column] = ()
    longest_name: int = 253
    older_versions: Sequence[str] = ()
    """Served with the same schema, as there is no webhook to convert them."""
    holds_template: bool = False
    """A field that is immutable in a job can be edited in a job template."""
    status_subresource: bool = True
    only_if_absent: bool = False
    """It holds no record of ours, so another operator's CRD serves as well and is left alone."""

    def manifest(self) -> Json:
        resource, schema = self.resource, self.schema()
        has_status = self.status_subresource and "status" in schema["properties"]
        version = {
            "name": resource.version,
            "served": True,
            "storage": True,
            "schema": {"openAPIV3Schema": schema},
            "subresources": {"status": {}} if has_status else {},
            "additionalPrinterColumns": [
                {"name": c.name, "jsonPath": c.path, "type": c.type, "priority": int(c.wide)}
                for c in self.columns
            ],
        }
        older = [version | {"name": name, "storage": False} for name in self.older_versions]
        spec = {
            "group": resource.group,
            "scope": "Namespaced" if resource.namespaced else "Cluster",
            "names": {
                "kind": resource.kind,
                "plural": resource.plural,
                "singular": resource.kind.lower(),
                "shortNames": list(self.short_names),
            },
            "versions": [version, *older],
        }
        return CRD.manifest({"name": resource.name, "labels": {MANAGED_BY: "batchyard"}}, spec=spec)

    def schema(self) -> Json:
        generated = self.model.model_json_schema()
        schema = _structural(generated, generated.get("$defs", {}))
        name = {"type": "string", "maxLength": self.longest_name}
        schema["properties"] |= {
            "apiVersion": {"type": "string"},
            "kind": {"type": "string"},
            "metadata": {"type": "object", "properties": {"name": name}},
        }
        for _, field in _walk(schema["properties"].get("status", {})):
            field.pop("default", None)  # The API server would fill in counters that are zero.
        if self.holds_template:
            _drop_transition_rules(schema)
        return schema

    def status_fields_missing_from(self, installed: Json) -> list[str]:
        """The status fields that the API server would drop under the installed CRD."""
        schemas = {v["name"]: v["schema"]["openAPIV3Schema"] for v in installed["spec"]["versions"]}
        kept = {path for path, _ in _walk(schemas.get(self.resource.version, {}))}
        ours = (path for path, _ in _walk(self.schema()))
        return [path for path in ours if path.startswith(".status") and path not in kept]


def _structural(schema: Json, definitions: Json) -> Json:
    """Rewrites pydantic's JSON Schema in the subset that CRDs allow."""
    schema = dict(schema)
    if options := schema.pop("anyOf", None):
        given = [option for option in options if option.get("type") != "null"]
        (only,) = given
        return _structural(only | schema, definitions)
    if reference := schema.pop("$ref", None):
        return _structural(definitions[reference.rpartition("/")[2]] | schema, definitions)

    schema.pop("$defs", None)
    schema.pop("title", None)
    if not isinstance(schema.get("default"), str | int | float) or schema["default"] == "":
        schema.pop("default", None)
    if "description" in schema:
        schema["description"] = " ".join(schema["description"].split())
    if "const" in schema:
        schema["enum"] = [schema.pop("const")]
    if schema.get("additionalProperties") is True:
        del schema["additionalProperties"]
        schema["x-kubernetes-preserve-unknown-fields"] = True
    for child in ("items", "additionalProperties"):
        if child in schema:
            schema[child] = _structural(schema[child], definitions)
    if "properties" in schema:
        schema["properties"] = {
            name: _structural(field, definitions) for name, field in schema["properties"].items()
        }
    return schema


def _drop_transition_rules(schema: Json) -> None:
    for _, field in _walk(schema):
        rules = field.pop("x-kubernetes-validations", [])
        if kept := [rule for rule in rules if "oldSelf" not in rule["rule"]]:
            field["x-kubernetes-validations"] = kept


def _walk(schema: Json, path: str = "") -> Iterator[tuple[str, Json]]:
    yield path, schema
    for name, field in schema.get("properties", {}).items():
        yield from _walk(field, f"{path}.{name}")
    for child in ("items", "additionalProperties"):
        if isinstance(schema.get(child), dict):
            yield from _walk(schema[child], f"{path}[]")
