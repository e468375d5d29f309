"""Sends manifests of any kind that the server knows."""

import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from urllib.parse import quote

from batchyard.client.connection import Connection
from batchyard.client.kinds import CRON_KINDS, Job, kind_of
from batchyard.client.manifests.reading import Manifest
from batchyard.client.manifests.unknown_fields import Schemas, UnknownField
from batchyard.client.text import show, show_error, warn
from shared.api.catalog import DEFINITIONS
from shared.api.resources import CRD, Json, Resource
from shared.errors import Problem, Unreachable
from shared.kube.errors import AlreadyExists, ApiError, NotFound

# As in kubectl, a misspelt field is refused and not dropped.
_WRITE = {"fieldManager": "batchyard-submit", "fieldValidation": "Strict"}
# The server sets these, and an exported manifest still has those of its original.
_SERVER_SET = ("uid", "resourceVersion", "creationTimestamp", "generation", "managedFields")
_NEW_CRD_SECONDS = 10
_NO_RIGHT = re.compile("is forbidden: User .* cannot (get|create|patch) resource")
_UNKNOWN_FIELD = re.compile("unknown field|field not declared in schema")


@dataclass
class Submission:
    objects: list[Json] = field(default_factory=list)
    """As the server stored them."""
    refused: int = 0

    @property
    def jobs(self) -> list[Job]:
        return [Job(kind, obj) for obj in self.objects if (kind := kind_of(obj))]


def submit(
    connection: Connection,
    manifests: Sequence[Manifest],
    *,
    dry_run: bool = False,
    report: Callable[[str], None] = show,
    may_go_unchecked: bool = False,
) -> Submission:
    """Sends the objects in order. A refused one is reported, and does not stop the others.

    In a dry run the server checks each object and fills in its defaults, but stores nothing.
    """
    submission = Submission()
    discovery, schemas = _Discovery(connection), Schemas(connection.kube)
    for position, manifest in enumerate(manifests):
        try:
            resource = discovery.resource_of(manifest.obj)
            stored, result = _check_and_send(connection, schemas, resource, manifest, dry_run)
            submission.objects.append(stored)
            report(f"{result} (dry run)" if dry_run else result)
            if resource == CRD and not dry_run:
                discovery.expect_new_kinds()
        except Unreachable as error:
            raise Problem(
                f"{manifest.place}: {error}; this object may or may not have arrived, and the"
                f" {len(manifests) - position - 1} after it were not sent"
            ) from None
        except _UnknownFieldsError as error:
            for line, message in error.fields:
                show_error(f"{manifest.place_of(line)}: {message}")
            submission.refused += 1
        except Problem as problem:
            if may_go_unchecked and (why := _why_unchecked(problem)):
                warn(f"{manifest.place}: the server has not checked this, as {why}")
                submission.objects.append(_with_namespace(connection, resource, manifest.obj))
            else:
                show_error(f"{manifest.place}: {problem}")
                submission.refused += 1
    return submission


def preview(connection: Connection, manifests: Sequence[Manifest]) -> Submission:
    """A quiet dry run. What the server cannot be asked about is taken as it is written."""
    return submit(connection, manifests, dry_run=True, report=lambda _: None, may_go_unchecked=True)


def _why_unchecked(problem: Problem) -> str:
    if isinstance(problem, ApiError) and _NO_RIGHT.search(str(problem)):
        return "you may not apply it"
    is_new = isinstance(problem, NotFound) and str(problem).startswith("namespaces ")
    return "its namespace does not exist yet" if is_new else ""


@dataclass
class _UnknownFieldsError(Exception):
    fields: list[UnknownField]


def _check_and_send(
    connection: Connection, schemas: Schemas, resource: Resource, manifest: Manifest, dry_run: bool
) -> tuple[Json, str]:
    if unknown := schemas.unknown_in_open_fields(resource, manifest.obj):
        raise _UnknownFieldsError(unknown)
    try:
        return _send(
            connection, resource, manifest, _WRITE | ({"dryRun": "All"} if dry_run else {})
        )
    except ApiError as error:
        if _UNKNOWN_FIELD.search(str(error)) and (
            unknown := schemas.unknown_to_server(resource, manifest.obj)
        ):
            raise _UnknownFieldsError(unknown) from None
        raise


def _send(
    connection: Connection, resource: Resource, manifest: Manifest, query: Json
) -> tuple[Json, str]:
    """A job is only ever created, and any other object is brought up to date. Says which it did."""
    obj = _with_namespace(connection, resource, manifest.obj)
    name, namespace = obj["metadata"].get("name"), obj["metadata"].get("namespace")
    kind = kind_of(obj)
    known = kind or next((each for each in CRON_KINDS if each.resource == resource), None)
    spelling = known.spellings[0] if known else resource.kind.lower()
    request = connection.kube.transport.request

    def on_warning(text: str) -> None:
        warn(f"{manifest.place}: {text}")

    old = None
    if name and (kind is None or kind.serves):
        old = connection.kube.get(resource, namespace, name)
        new = request(
            "PATCH",
            resource.path(namespace, name),
            obj,
            query=query | {"force": "true"},
            content_type="application/apply-patch+yaml",
            on_warning=on_warning,
        )
    else:
        try:
            path = resource.path(namespace)
            new = request("POST", path, obj, query=query, on_warning=on_warning)
        except AlreadyExists:
            raise Problem(
                f"{spelling}/{name} already exists, so no new run was started: remove it with"
                f" `batchyard delete -n {namespace} {spelling}/{name}`, or use"
                " metadata.generateName"
            ) from None
    verb = (
        "created"
        if old is None
        else "unchanged"
        if _user_fields(old) == _user_fields(new)
        else "configured"
    )
    return new, f"{spelling}/{new['metadata']['name']} {verb}"


def _user_fields(obj: Json) -> Json:
    """Leaves out what the server changes even when an apply has no effect."""
    metadata = {key: value for key, value in obj["metadata"].items() if key not in _SERVER_SET}
    return obj | {"metadata": metadata, "status": None}


def _with_namespace(connection: Connection, resource: Resource, obj: Json) -> Json:
    metadata = {key: value for key, value in obj["metadata"].items() if key not in _SERVER_SET}
    own = metadata.pop("namespace", None)
    if resource.namespaced:
        if own and connection.named_namespace not in (None, own):
            raise Problem(
                f"its namespace is {own}, but --namespace says {connection.named_namespace}:"
                " leave one of them out"
            )
        metadata["namespace"] = own or connection.namespace
    return obj | {"metadata": metadata}


class _Discovery:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._resources: dict[tuple[str, str], Resource] = {}
        self._retry_until = 0.0

    def expect_new_kinds(self) -> None:
        self._retry_until = time.monotonic() + _NEW_CRD_SECONDS

    def resource_of(self, obj: Json) -> Resource:
        wanted = api_version, kind = obj["apiVersion"], obj["kind"]
        while wanted not in self._resources:
            self._discover(api_version)
            if wanted in self._resources or time.monotonic() > self._retry_until:
                break
            time.sleep(0.1)
        if resource := self._resources.get(wanted):
            return resource
        ours = wanted in {(each.resource.api_version, each.resource.kind) for each in DEFINITIONS}
        fix = "run `batchyard install`" if ours else "check the spelling, or install its CRD"
        raise Problem(f"the cluster has no kind {kind} in {api_version}: {fix}")

    def _discover(self, api_version: str) -> None:
        path = f"/{'apis' if '/' in api_version else 'api'}/{quote(api_version)}"
        try:
            served = self._connection.kube.transport.request("GET", path)
        except NotFound:
            return
        for each in served.get("resources", ()):
            if "/" not in each["name"]:  # A subresource.
                resource = Resource(api_version, each["kind"], each["name"], each["namespaced"])
                self._resources[api_version, resource.kind] = resource
