"""The ConfigMap that records assumptions and claims, so that they outlive Redis.

It is written, conditionally, before any admission, preemption or release of a finalizer. That
makes it a fence too: a turn whose ledger has missed an earlier one is stopped here.
"""

import hashlib

import orjson

from shared.api.kueue.workload_status import Admission
from shared.api.resources import ADMISSION_CONFIG_MAP, CONFIG_MAP, SYSTEM_NAMESPACE, Json
from shared.errors import Problem
from shared.kube.client import Kube
from shared.kube.errors import AlreadyExists, Conflict, NotFound
from workers.controllers.admission.entries import usage_of
from workers.controllers.admission.ledger import Ledger
from workers.controllers.admission.records import Entry, Fence, Holding, Promise


class Overtaken(Exception):
    """The ConfigMap is not as this ledger left it."""


def is_recorded(ledger: Ledger) -> bool:
    fence = ledger.progress.fence
    return fence is None or fence.digest == _digest(_dump(ledger))


def record(kube: Kube, ledger: Ledger, now: float) -> None:
    fence, promises = ledger.progress.fence, _dump(ledger)
    # The sequence makes each write a change, so each moves the resourceVersion.
    data = {"promises": promises, "sequence": str(fence.sequence + 1 if fence else 1)}
    metadata = {"name": ADMISSION_CONFIG_MAP, "namespace": SYSTEM_NAMESPACE}
    try:
        if fence:
            subject = {"metadata": metadata | {"uid": fence.uid}}
            changes = {"metadata": {"resourceVersion": fence.version}, "data": data}
            written = kube.patch(CONFIG_MAP, subject, changes)
        else:
            written = kube.create(CONFIG_MAP, {"metadata": metadata, "data": data})
    except (Conflict, AlreadyExists):
        raise Overtaken from None
    except NotFound:
        if fence:
            raise Overtaken from None
        raise Problem(
            f"there is no namespace {SYSTEM_NAMESPACE}: run `batchyard install`"
        ) from None
    ledger.note(fence=_fence(written, now))


def adopt(kube: Kube, ledger: Ledger, now: float) -> None:
    """Replaces the ledger's promises with the recorded ones. Their writer may have seen more than
    the cache holds, so every kind must be listed again before the next decision."""
    found = kube.get(CONFIG_MAP, SYSTEM_NAMESPACE, ADMISSION_CONFIG_MAP)
    ledger.note(fence=_fence(found, now) if found else None, setup="")
    if found is None:
        return
    recorded = _parse(found, now)
    for entry in (*ledger.assumed(), *ledger.claimants()):
        ledger.update(entry.uid, promise=None, due=0)
    for uid, (name, promise) in recorded.items():
        # Without a version, the entry is read anew, which ends a promise that is out of date.
        entry = ledger.entries.get(uid) or Entry(uid=uid, name=name)
        ledger.put(entry.but(version="", promise=promise, due=0))


def _dump(ledger: Ledger) -> str:
    promises = {
        entry.uid: {
            "workload": entry.name,
            "resourceVersion": entry.promise.version,
            "admission": entry.promise.admission.to_json(),
        }
        for entry in (*ledger.assumed(), *ledger.claimants())
        if entry.promise
    }
    return orjson.dumps(promises, option=orjson.OPT_SORT_KEYS).decode()


def _parse(config_map: Json, now: float) -> dict[str, tuple[str, Promise]]:
    parsed = {}
    try:
        for uid, each in orjson.loads(config_map.get("data", {}).get("promises", "{}")).items():
            admission = Admission.read(each["admission"])
            holding = Holding(queue=admission.cluster_queue, usage=usage_of(admission), since=now)
            promise = Promise(admission=admission, holding=holding, version=each["resourceVersion"])
            parsed[uid] = each["workload"], promise
    except (ValueError, LookupError, TypeError, AttributeError, Problem):
        raise Problem(
            f"the ConfigMap {SYSTEM_NAMESPACE}/{ADMISSION_CONFIG_MAP} cannot be read: delete it"
        ) from None
    return parsed


def _fence(config_map: Json, now: float) -> Fence:
    metadata, data = config_map["metadata"], config_map.get("data", {})
    sequence = data.get("sequence", "")
    return Fence(
        uid=metadata["uid"],
        version=metadata["resourceVersion"],
        sequence=int(sequence) if sequence.isdecimal() else 0,
        digest=_digest(data.get("promises", "")),
        written_at=now,
    )


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]
