"""Makes sure that what is stored under another operator's CRD means the same under ours."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from shared.api.crd import Definition
from shared.api.objects import full_name
from shared.api.resources import CRD, Json, Resource
from shared.api.volcano.job import Job
from shared.api.volcano.job_status import FINAL_PHASES
from shared.errors import Problem
from shared.kube.client import Kube
from shared.kube.errors import ApiError, Conflict, NotFound
from workers.controllers.volcano_job.plugins.registry import plugins_of

_NOT_THE_AUTHORS = ("apiVersion", "kind", "metadata", "status")


def check_stored(kube: Kube, definition: Definition, crd: Json) -> None:
    """Raises Problem, with the fix, if replacing `crd` would lose or misread an object."""
    name, served = definition.resource.name, _served(definition)
    storage, stored = _storage_version(crd), crd["status"]["storedVersions"]
    if storage not in served:
        raise Problem(
            f"{name} is stored as {storage}, and batchyard reads only {' and '.join(served)}:"
            " first move its operator to a release that stores one of those"
        )
    converts = crd["spec"].get("conversion", {}).get("strategy") == "Webhook"
    if converts and (unknown := [version for version in stored if version not in served]):
        raise Problem(
            f"some {name} may be stored as {unknown[0]}, which only its operator can convert:"
            f" {_how_to_migrate(crd)}"
        )
    ours = definition.schema()
    try:
        for objects, _ in kube.pages(_as_stored(definition, crd)):
            for obj in objects:
                _check_object(definition, ours, obj)
    except ApiError as error:
        if not (converts and len(stored) > 1 and error.code not in (401, 403)):
            raise
        # Some are in a version that nobody converts any more, so only their schemas can tell.
        versions = (each for each in crd["spec"]["versions"] if each["name"] in stored)
        for theirs in (each["schema"]["openAPIV3Schema"] for each in versions):
            example = _example({"properties": _authored(theirs.get("properties", {}))})
            if field := next(_unknown(example, ours), None):
                raise Problem(
                    f"{name} may hold {field}, which batchyard would drop, and cannot be listed"
                    f" without its conversion webhook: {_how_to_migrate(crd)}"
                ) from None


def drop_unserved_versions(kube: Kube, definition: Definition, crd: Json) -> bool:
    """Writes every object again, if any may be in a version that our CRD leaves out."""
    if set(crd["status"]["storedVersions"]) <= set(_served(definition)):
        return False
    resource = _as_stored(definition, crd)
    for obj in kube.list(resource):
        with suppress(Conflict, NotFound):  # A successor was written in the storage version.
            kube.patch(resource, obj, {})
    kube.patch(CRD, crd, {"status": {"storedVersions": [resource.version]}}, "status")
    return True


def _check_object(definition: Definition, schema: Json, obj: Json) -> None:
    title = f"the {definition.resource.kind} {full_name(obj)}"
    if field := next(_unknown(_authored(obj), schema), None):
        raise Problem(f"{title} sets {field}, which batchyard would drop: remove the field")
    try:
        model = definition.model.read(obj)
        # Volcano overlooks a bad plugin argument. We would fail the job, and so stop its pods.
        if isinstance(model, Job) and model.status.state.phase not in FINAL_PHASES:
            plugins_of(model)
    except Problem as problem:
        raise Problem(
            f"{title} is not one that batchyard can serve ({problem}):"
            " correct it, or let it end and delete it"
        ) from None


def _unknown(value: object, schema: Json, path: str = "") -> Iterator[str]:
    """The fields of a value that the API server would prune under a schema."""
    if isinstance(value, list):
        for item in value:
            yield from _unknown(item, schema.get("items", {}), path)
    elif isinstance(value, dict) and not schema.get("x-kubernetes-preserve-unknown-fields"):
        map_values = schema.get("additionalProperties")
        for name, inner in value.items():
            if declared := schema.get("properties", {}).get(name, map_values):
                yield from _unknown(inner, declared, f"{path}{name}.")
            elif inner not in (None, "", [], {}):
                yield path + name


def _example(schema: Json) -> object:
    """Builds a value that sets every field which the schema declares."""
    if "items" in schema:
        return [_example(schema["items"])]
    return {name: _example(each) for name, each in schema.get("properties", {}).items()} or True


def _authored(fields: Json) -> Json:
    """A status is written anew, and metadata is the API server's."""
    return {name: each for name, each in fields.items() if name not in _NOT_THE_AUTHORS}


def _served(definition: Definition) -> list[str]:
    return [definition.resource.version, *definition.older_versions]


def _storage_version(crd: Json) -> str:
    return str(next(each["name"] for each in crd["spec"]["versions"] if each["storage"]))


def _as_stored(definition: Definition, crd: Json) -> Resource:
    """In this version, objects are read without asking the conversion webhook."""
    resource = definition.resource
    return replace(resource, api_version=f"{resource.group}/{_storage_version(crd)}")


def _how_to_migrate(crd: Json) -> str:
    name = crd["metadata"]["name"]
    patch = f'{{"status":{{"storedVersions":["{_storage_version(crd)}"]}}}}'
    return (
        f"while that operator runs, run `kubectl get {name} -A -o json | kubectl replace -f -`"
        f" and `kubectl patch crd {name} --subresource=status --type=merge -p '{patch}'`"
    )
