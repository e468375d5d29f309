"""The base of every API model. A model's types, docstrings and rules become its CRD."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field, GetJsonSchemaHandler, ValidationError
from pydantic.alias_generators import to_camel
from pydantic_core import PydanticUndefined

from shared.api.resources import Json
from shared.errors import Problem

INT32_MAX = 2**31 - 1


@dataclass(frozen=True)
class CelRule:
    """A CEL rule, which the API server enforces. Put it in a field's `Annotated`, or in `rules`."""

    expression: str
    message: str
    field_path: str | None = None
    message_expression: str | None = None
    """CEL for a more exact message. It runs only when the rule has failed."""

    def add_to(self, schema: Json) -> None:
        rule = {"rule": " ".join(self.expression.split()), "message": self.message}
        if self.field_path:
            rule["fieldPath"] = self.field_path
        if self.message_expression:
            rule["messageExpression"] = self.message_expression
        schema.setdefault("x-kubernetes-validations", []).append(rule)

    def __get_pydantic_json_schema__(self, core: Any, handler: GetJsonSchemaHandler) -> Json:
        schema = handler(core)
        self.add_to(schema)
        return schema


def unchanged(field: str, new: str = "self", old: str = "oldSelf") -> str:
    """CEL for an optional field being the same after an update.

    The API server runs every rule on each status write too, and pays for each field that it reads.
    """
    new, old = f"{new}.{field}", f"{old}.{field}"
    return f"(has({new}) ? has({old}) && {new} == {old} : !has({old}))"


def immutable(*fields: str) -> list[CelRule]:
    return [CelRule(unchanged(field), "cannot be changed", f".{field}") for field in fields]


def keyed_by(field: str) -> Any:
    """For a list's `Annotated`: items are unique in `field`, and server-side apply merges them."""
    keys: Json = {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": [field]}
    return Field(json_schema_extra=keys)


class Model(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        use_attribute_docstrings=True,
        frozen=True,
        defer_build=True,
    )

    rules: ClassVar[Sequence[CelRule]] = ()

    @classmethod
    def __pydantic_init_subclass__(cls, **_: Any) -> None:
        """pydantic would deep-copy an empty default, which costs more than reading a value."""
        for field in cls.model_fields.values():
            if field.default in ([], {}):
                field.default, field.default_factory = PydanticUndefined, type(field.default)

    @classmethod
    def read(cls, obj: Json) -> Self:
        """The error names the field, and never quotes a value, which might be a secret."""
        try:
            return cls.model_validate(obj)
        except ValidationError as error:
            first = error.errors()[0]
            field = ".".join(map(str, first["loc"]))
            raise Problem(f"cannot read {field} of a {cls.__name__}: {first['msg']}") from None

    def to_json(self) -> Json:
        """Leaves out what is empty or zero, as Kubernetes does."""
        return self.model_dump(mode="json", exclude_defaults=True)

    @classmethod
    def __get_pydantic_json_schema__(cls, core: Any, handler: GetJsonSchemaHandler) -> Json:
        schema = handler(core)
        definition = handler.resolve_ref_schema(schema)
        definition.pop("x-kubernetes-validations", None)
        for rule in cls.rules:
            rule.add_to(definition)
        return schema


Int32 = Annotated[int, Field(json_schema_extra={"format": "int32"})]
Int64 = Annotated[int, Field(json_schema_extra={"format": "int64"})]
Count = Annotated[Int32, Field(ge=0)]
Time = Annotated[str, Field(json_schema_extra={"format": "date-time"})]
Duration = Annotated[
    str, Field(max_length=64, pattern=r"^(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$")
]
DnsSubdomain = Annotated[
    str,
    Field(
        max_length=253,
        pattern=r"^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$",
    ),
]


class Metadata(Model):
    name: str
    namespace: str = ""
    uid: str = ""
    generation: int = 0
    creation_timestamp: str = ""
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}


class TemplateMetadata(Model):
    """Only the labels and annotations reach the pods."""

    model_config = ConfigDict(extra="allow")

    labels: dict[str, str] = {}
    """Labels for each pod."""
    annotations: dict[str, str] = {}
    """Annotations for each pod."""


class PodTemplate(Model):
    """What each pod is made from."""

    metadata: TemplateMetadata = TemplateMetadata()
    spec: Json
    """A pod's spec (see `kubectl explain pod.spec`). It is checked when a pod is created."""
