"""An API server in memory, with the interface of Transport. It validates nothing.

tests/integration/test_api_stand_in.py holds it to the real server's behaviour.
"""

import re
from base64 import b64encode
from functools import cache, lru_cache
from itertools import count
from typing import NamedTuple

import orjson

from shared.api.catalog import DEFINITIONS
from shared.api.times import format_time
from shared.kube.errors import AlreadyExists, Conflict, Expired, NotFound

_PATH = re.compile(
    r"(/api/v1|/apis/[^/]+/[^/]+)(?:/namespaces/([^/]+))?/([^/]+)(?:/([^/]+))?(?:/([^/]+))?"
)


class Write(NamedTuple):
    kind: str
    """The path of the collection across all namespaces."""
    old: dict | None
    new: dict | None
    version: int


class ApiServer:
    def __init__(self, clock, on_write=lambda write: None):
        self._clock = clock
        self._on_write = on_write
        self._uids = count(1)
        self._objects = {}
        self._writes = []
        self._compacted = 0

    @property
    def version(self):
        return str(len(self._writes))

    def all(self, kind):
        """Stored objects are never changed in place, so these need no copy."""
        return [obj for _, obj in sorted(self._objects.get(kind, {}).items())]

    def compact(self):
        self._compacted = len(self._writes)

    def request(self, method, path, body=None, *, query=None, content_type="", on_warning=None):
        kind, namespace, name, part = _parse(path)
        body = _copy(body)
        if method == "POST":
            return _copy(self._create(kind, namespace, body))
        if name is None:
            labels, fields = map((query or {}).get, ("labelSelector", "fieldSelector"))
            items = [obj for obj in self.all(kind) if _selects(namespace, labels, obj)]
            for term in fields.split(",") if fields else ():
                top, field, negated, value = re.fullmatch(r"(\w+)\.(\w+)(!?)=(.*)", term).groups()
                items = [obj for obj in items if (obj[top][field] == value) != bool(negated)]
            return {"items": _copy(items), "metadata": {"resourceVersion": self.version}}
        old = self._objects.get(kind, {}).get((namespace, name))
        if old is None:
            raise NotFound(404, f"{name} not found")
        if method == "GET":
            return _copy(old)
        if method == "DELETE":
            return _copy(self._delete(kind, old, body))
        _require(old, body.get("metadata", {}))
        new = body if method == "PUT" else _merged(old, body)
        status = (new if part else old).get("status")
        return _copy(
            self._update(kind, old, _merged(old if part else new, {"status": None}), status)
        )

    def stream(self, path, query, read_timeout=None):
        """Ends as soon as there is nothing more to tell."""
        kind, namespace, _, part = _parse(path)
        if part:
            raise NotFound(404, "there is no node to read a log from")
        version, selector = int(query["resourceVersion"]), query.get("labelSelector")
        if version < self._compacted:
            raise Expired(410, "too old resource version")
        for write in self._writes[version:]:
            if write.kind == kind:
                was, now = (_selects(namespace, selector, obj) for obj in (write.old, write.new))
                if was or now:
                    obj = write.new if now else write.old
                    obj = _merged(obj, {"metadata": {"resourceVersion": str(write.version)}})
                    event = "MODIFIED" if was and now else "ADDED" if now else "DELETED"
                    yield orjson.dumps({"type": event, "object": obj}) + b"\n"

    def _create(self, kind, namespace, obj):
        name = obj["metadata"]["name"]
        if (namespace, name) in self._objects.get(kind, {}):
            raise AlreadyExists(409, f"{name} already exists")
        obj["metadata"] |= {
            "uid": f"uid-{next(self._uids):05}",
            "creationTimestamp": format_time(self._clock.now),
            "generation": 1,
        }
        if texts := obj.pop("stringData", None):
            obj["data"] = {key: b64encode(text.encode()).decode() for key, text in texts.items()}
        for port in obj["spec"].get("ports", ()) if kind == "/api/v1/services" else ():
            port.setdefault("targetPort", port["port"])
        status = {"phase": "Pending"} if kind == "/api/v1/pods" else None
        return self._store(kind, None, _defaulted(kind, _merged(obj, {"status": status})))

    def _update(self, kind, old, new, status):
        new = _defaulted(kind, _merged(new, {"status": status}))
        if new == old:
            return old
        metadata = new["metadata"]
        if new.get("spec") != old.get("spec"):
            metadata["generation"] += 1
        is_due = metadata.get("deletionGracePeriodSeconds") == 0 and not metadata.get("finalizers")
        return self._store(kind, old, None if is_due else new) or new

    def _delete(self, kind, old, options):
        _require(old, options.get("preconditions", {}))
        finalizers = old["metadata"].get("finalizers", [])
        if options.get("propagationPolicy") == "Foreground":
            finalizers = list(dict.fromkeys([*finalizers, "foregroundDeletion"]))
        on_a_node = kind == "/api/v1/pods" and old["spec"].get("nodeName")
        is_live = on_a_node and old["status"]["phase"] not in ("Succeeded", "Failed")
        grace = 30 if is_live and options.get("gracePeriodSeconds") != 0 else 0
        marks = {
            "deletionTimestamp": old["metadata"].get("deletionTimestamp")
            or format_time(self._clock.now + grace),
            "deletionGracePeriodSeconds": grace,
            "finalizers": finalizers or None,
            "generation": old["metadata"]["generation"]
            + ("deletionTimestamp" not in old["metadata"]),
        }
        new = _merged(old, {"metadata": marks})
        if new != old and (grace or finalizers or kind == "/api/v1/pods"):
            old = self._store(kind, old, new)
        if not (grace or finalizers):
            self._store(kind, old, None)
        return old

    def _store(self, kind, old, new):
        version, objects = len(self._writes) + 1, self._objects.setdefault(kind, {})
        metadata = (new or old)["metadata"]
        place = metadata.get("namespace"), metadata["name"]
        if new:
            objects[place] = new = _merged(new, {"metadata": {"resourceVersion": str(version)}})
        else:
            del objects[place]
        self._writes.append(Write(kind, old, new, version))
        self._on_write(self._writes[-1])
        return new


@lru_cache(1024)
def _parse(path):
    group, namespace, plural, name, part = _PATH.fullmatch(path).groups()
    return f"{group}/{plural}", namespace, name, part


def _copy(value):
    return orjson.loads(orjson.dumps(value))


def _require(old, conditions):
    for field in ("resourceVersion", "uid"):
        if conditions.get(field) not in (None, old["metadata"][field]):
            raise Conflict(409, f"the object has another {field}")


def _merged(old, patch):
    if not isinstance(patch, dict):
        return patch
    merged = dict(old) if isinstance(old, dict) else {}
    for field, value in patch.items():
        if value is None:
            merged.pop(field, None)
        else:
            merged[field] = _merged(merged.get(field), value)
    return merged


def _selects(namespace, selector, obj):
    if obj is None or namespace not in (None, obj["metadata"].get("namespace")):
        return False
    labels = obj["metadata"].get("labels", {})
    return all(_meets(labels, term) for term in re.findall(r"(?:[^,(]|\(.*?\))+", selector or ""))


def _meets(labels, term):
    if excluded := re.fullmatch(r"(\S+) notin \((.*)\)", term):
        return labels.get(excluded[1]) not in excluded[2].split(",")
    if included := re.fullmatch(r"(\S+) in \((.*)\)", term):
        return labels.get(included[1]) in included[2].split(",")
    label, equals, value = term.partition("=")
    return labels.get(label) == value if equals else label in labels


@cache
def _schema(kind):
    return next((each.schema() for each in DEFINITIONS if each.resource.path() == kind), {})


def _defaulted(kind, obj):
    obj = _copy(obj)
    _fill(obj, _schema(kind))
    if not obj["metadata"].get("finalizers"):
        obj["metadata"].pop("finalizers", None)
    return obj


def _fill(value, schema):
    if isinstance(value, list):
        for item in value:
            _fill(item, schema.get("items", {}))
    elif isinstance(value, dict):
        for field, inner in schema.get("properties", {}).items():
            if field not in value and "default" in inner:
                value[field] = _copy(inner["default"])
            if field in value:
                _fill(value[field], inner)
