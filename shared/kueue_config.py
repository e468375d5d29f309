"""Reads Kueue's Configuration file, of either version, and finds the fields that are not served."""

from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from shared.api.kueue.configuration import (
    CONFIG_GROUP,
    SYSTEM_NAMESPACES,
    Configuration,
    ConfigurationFile,
)
from shared.api.resources import Json
from shared.errors import Problem
from shared.yaml_files.reading import parsing, read_documents

_VERSIONS = (f"{CONFIG_GROUP}/v1beta2", f"{CONFIG_GROUP}/v1beta1")
_KEY_IN_CONFIG_MAP = "controller_manager_config.yaml"
_ALIKE = 0.85
"""A name that is this like a served field's is a typing error, and not a newer Kueue's field."""


def read_configuration(path: Path) -> ConfigurationFile:
    given = _without_nulls(_document_in(path))
    if given.pop("kind", None) != "Configuration" or given.get("apiVersion") not in _VERSIONS:
        raise Problem(f"{path}: expected apiVersion {_VERSIONS[0]} and kind Configuration")
    try:
        if given.pop("apiVersion").endswith("v1beta1"):
            _convert_v1beta1(given)
        own_namespace = given.pop("namespace", "kueue-system")
        given.setdefault("managedJobsNamespaceSelector", _all_but(str(own_namespace)))
        read = Configuration.model_validate(given, by_name=False)
        return ConfigurationFile(**dict(read), unserved=list(_unserved(given, read, "")))
    except ValidationError as error:
        first = error.errors()[0]
        field = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in first["loc"])[1:]
        reason = "it must be a mapping" if first["type"] == "model_type" else first["msg"]
        reason = reason.removeprefix("Value error, ")
        raise Problem(f"{path}: {field} is not valid: {reason}") from None
    except Problem as problem:
        raise Problem(f"{path}: {problem}") from None


def _document_in(path: Path) -> Json:
    """The file may also be the ConfigMap in which Kueue keeps it."""
    document = _only_one(read_documents(path), path)
    data = document.get("data") if document.get("kind") == "ConfigMap" else None
    if isinstance(data, dict) and isinstance(text := data.get(_KEY_IN_CONFIG_MAP), str):
        with parsing(text.encode(), f"{path}, {_KEY_IN_CONFIG_MAP}") as found:
            return _only_one(list(found), path)
    return document


def _only_one(documents: list[tuple[int, Any]], path: Path) -> Json:
    if len(documents) != 1 or not isinstance(documents[0][1], dict):
        raise Problem(f"{path}: expected one document, with apiVersion and kind Configuration")
    return documents[0][1]


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _without_nulls(each) for name, each in value.items() if each is not None}
    return [*map(_without_nulls, value)] if isinstance(value, list) else value


def _convert_v1beta1(given: Json) -> None:
    """There, two features are off without their `enable`, and some defaults differ."""
    pods_ready = given.setdefault("waitForPodsReady", {})
    if _take_enable(pods_ready, "waitForPodsReady"):
        defaults = {"timeout": "5m", "recoveryTimeout": "0", "blockAdmission": True}
        given["waitForPodsReady"] = defaults | pods_ready
    else:
        pods_ready.pop("recoveryTimeout", None)
        pods_ready.update(timeout="0", blockAdmission=False)
    if not _take_enable(given.setdefault("fairSharing", {}), "fairSharing"):
        del given["fairSharing"]


def _take_enable(section: object, name: str) -> bool:
    if not isinstance(section, dict):
        raise Problem(f"{name} is not valid: it must be a mapping")
    _refuse_misspelt([*section], ["enable"], f"{name}.")
    if not isinstance(enable := section.pop("enable", False), bool):
        raise Problem(f"{name}.enable is not valid: write true or false")
    return enable


def _all_but(own_namespace: str) -> Json:
    names = sorted({*SYSTEM_NAMESPACES, own_namespace})
    rule = {"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": names}
    return {"matchExpressions": [rule]}


def _unserved(given: Any, read: object, path: str) -> Iterator[str]:
    """Compares what the file has with what was read from it."""
    if isinstance(read, list):
        for index, each in enumerate(read):
            yield from _unserved(given[index], each, f"{path[:-1]}[{index}].")
    elif isinstance(read, BaseModel):
        served = {field.alias or name: name for name, field in type(read).model_fields.items()}
        _refuse_misspelt([*given], [*served], path)
        for key, value in given.items():
            if key in served:
                yield from _unserved(value, getattr(read, served[key]), f"{path}{key}.")
            elif key == "enable":
                raise Problem(f"{path}enable is a field of v1beta1 only: remove it")
            else:
                yield f"{path}{key}"


def _refuse_misspelt(given: list[str], served: list[str], path: str) -> None:
    for key in given:
        if key not in served and (alike := get_close_matches(key[:80], served, 1, _ALIKE)):
            raise Problem(f"unknown field {path + key!r}: did you mean {alike[0]}?")
