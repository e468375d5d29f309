"""A small Kubernetes client. Objects are plain dictionaries, so no field is ever dropped."""

from collections import deque
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Self

import orjson

from shared.api.nesting import parse_json
from shared.api.objects import pick
from shared.api.resources import Json, Resource
from shared.errors import Unreachable
from shared.kube.connections import MAX_IDLE
from shared.kube.credentials import load_credentials
from shared.kube.errors import ApiError, Conflict, NotFound, error_from_status
from shared.kube.kubeconfig import load_context
from shared.kube.transport import OnWarning, Query, Started, Throttle, Transport

_PAGE_SIZE = 500
_FIELD_MANAGER = "batchyard"
_UNCHECKED = {"fieldValidation": "Ignore"}
"""Spares the API server a search for duplicate and unknown keys, which a model's JSON lacks."""


class Kube:
    def __init__(self, transport: Transport) -> None:
        self.transport = transport

    @classmethod
    def connect(
        cls, kubeconfig: str | None = None, context: str | None = None, *, throttle: Throttle = None
    ) -> Self:
        return cls(Transport(load_credentials(load_context(kubeconfig, context)), throttle))

    def get(self, resource: Resource, namespace: str | None, name: str) -> Json | None:
        try:
            return self.transport.request("GET", resource.path(namespace, name))
        except NotFound:
            return None

    def pages(
        self,
        resource: Resource,
        namespace: str | None = None,
        *,
        labels: str | None = None,
        fields: str | None = None,
    ) -> Iterator[tuple[list[Json], str]]:
        """Yields one consistent list page by page, each with the version to watch from."""
        query = {"labelSelector": labels, "fieldSelector": fields, "limit": _PAGE_SIZE}
        while True:
            page = self.transport.request("GET", resource.path(namespace), query=query)
            yield page.get("items") or [], page["metadata"]["resourceVersion"]
            if not page["metadata"].get("continue"):
                return
            query["continue"] = page["metadata"]["continue"]

    def watch(
        self,
        resource: Resource,
        version: str,
        namespace: str | None = None,
        *,
        labels: str | None = None,
        fields: str | None = None,
        seconds: int = 120,
    ) -> Iterator[list[Json]]:
        """Yields the events after `version`, bookmarks included, in the batches they arrive in.

        The server ends the watch after `seconds`; resume from the last event's version. Raises
        Expired when that is too old.
        """
        query: Query = {
            "watch": "true",
            "resourceVersion": version,
            "allowWatchBookmarks": "true",
            "timeoutSeconds": seconds,
            "labelSelector": labels,
            "fieldSelector": fields,
        }
        chunks = self.transport.stream(resource.path(namespace), query, read_timeout=seconds + 5)
        return parse_events(chunks)

    def create(self, resource: Resource, obj: Json, *, on_warning: OnWarning = None) -> Json:
        path = resource.path(obj["metadata"].get("namespace"))
        return self.transport.request("POST", path, obj, on_warning=on_warning)

    def create_all(
        self, resource: Resource, objects: Sequence[Json], *, on_warning: OnWarning = None
    ) -> list[Json | ApiError]:
        """Keeps many requests in flight, which lets etcd commit them together.

        An outage ends the sending, and is raised once no request is under way any more.
        """
        results: dict[int, Json | ApiError] = {}
        in_flight: deque[tuple[int, Started]] = deque()
        unsent, outage = deque(enumerate(objects)), None
        while in_flight or unsent:
            try:
                if unsent and len(in_flight) < MAX_IDLE:
                    place, obj = unsent.popleft()
                    path = resource.path(obj["metadata"].get("namespace"))
                    in_flight.append((place, self.transport.start("POST", path, obj, on_warning)))
                else:
                    place, request = in_flight.popleft()
                    results[place] = request.result()
            except ApiError as error:
                results[place] = error
            except Exception as error:
                outage = outage or error
                unsent.clear()
                in_flight = deque(each for each in in_flight if not each[1].cancel())
        if outage:
            raise outage
        return [results[place] for place in range(len(objects))]

    def apply(self, resource: Resource, obj: Json) -> Json:
        """Server-side apply, taking over any field that another manager set."""
        return self.transport.request(
            "PATCH",
            _path_of(resource, obj),
            obj,
            query={"fieldManager": _FIELD_MANAGER, "force": "true"},
            content_type="application/apply-patch+yaml",
        )

    def patch(self, resource: Resource, obj: Json, changes: Json, subresource: str = "") -> Json:
        """Merges `changes` into `obj`, and never into a successor of the same name."""
        metadata = changes.get("metadata", {}) | {"uid": obj["metadata"]["uid"]}
        return self.transport.request(
            "PATCH",
            _path_of(resource, obj) + (subresource and f"/{subresource}"),
            changes | {"metadata": metadata},
            content_type="application/merge-patch+json",
        )

    def replace_status(self, resource: Resource, obj: Json, status: Json) -> Json:
        """Raises Conflict or NotFound unless `obj` is still the latest version."""
        # A built-in kind takes its labels, annotations and finalizers from this write too.
        body = {
            "apiVersion": resource.api_version,
            "kind": resource.kind,
            "metadata": obj["metadata"] | {"managedFields": None},
            "status": status,
        }
        return self.transport.request(
            "PUT", _path_of(resource, obj) + "/status", body, query=_UNCHECKED
        )

    def apply_status(self, resource: Resource, obj: Json, status: Json, manager: str) -> Json:
        """Server-side apply. Raises Conflict or NotFound unless `obj` is the latest version."""
        metadata = pick(obj["metadata"], "name", "namespace", "uid", "resourceVersion")
        body = {"apiVersion": resource.api_version, "kind": resource.kind, "metadata": metadata}
        return self.transport.request(
            "PATCH",
            _path_of(resource, obj) + "/status",
            body | {"status": status},
            query={"fieldManager": manager, "force": "true"} | _UNCHECKED,
            content_type="application/apply-patch+yaml",
        )

    def delete(
        self,
        resource: Resource,
        obj: Json,
        *,
        propagation: str | None = None,
        grace_seconds: int | None = None,
        if_unchanged: bool = False,
    ) -> bool:
        """Deletes `obj`, and never a successor of the same name. False if it was already gone.

        With `if_unchanged`, it is also False if `obj` is no longer the latest version.
        """
        identity = ("uid", "resourceVersion") if if_unchanged else ("uid",)
        options = {
            "preconditions": {field: obj["metadata"][field] for field in identity},
            "propagationPolicy": propagation,
            "gracePeriodSeconds": grace_seconds,
        }
        try:
            self.transport.request("DELETE", _path_of(resource, obj), options)
        except (NotFound, Conflict):
            return False
        return True

    def list(
        self,
        resource: Resource,
        namespace: str | None = None,
        *,
        labels: str | None = None,
        fields: str | None = None,
    ) -> list[Json]:
        pages = self.pages(resource, namespace, labels=labels, fields=fields)
        return [item for items, _ in pages for item in items]


def parse_events(chunks: Iterator[bytes]) -> Iterator[list[Json]]:
    """Splits a watch's bytes into events. A last line that was cut short is dropped."""
    rest = b""
    for chunk in chunks:
        *lines, rest = (rest + chunk).split(b"\n")
        events = [_parse_event(line) for line in lines if line.strip()]
        if changes := list(takewhile(lambda event: event["type"] != "ERROR", events)):
            yield changes
        if len(changes) < len(events):
            raise error_from_status(events[len(changes)]["object"])


def _parse_event(line: bytes) -> Json:
    try:
        event = parse_json(line)
    except orjson.JSONDecodeError:
        event = None
    match event:
        case {"type": str(), "object": dict()}:
            return dict(event)
    raise Unreachable("the API server's watch sent something that is not an event")


def _path_of(resource: Resource, obj: Json) -> str:
    return resource.path(obj["metadata"].get("namespace"), obj["metadata"]["name"])
