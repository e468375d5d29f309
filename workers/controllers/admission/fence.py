"""The ConfigMap that records assumed admissions and nominations, so that they outlive Redis.

It is written, conditionally, before any admission, preemption or release of a finalizer. That
makes it a fence too: a turn whose ledger has missed an earlier turn is stopped here.

It does not list nodes, so its size does not depend on the gangs'. A record only says that a write
with nodes may be under way. Whoever takes it over places nothing until that write is settled.
"""

import hashlib
import re
from collections.abc import Sequence

import orjson

from shared.admission.config import READ_ERRORS
from shared.admission.entries import AssumedAdmission, Entry, Nomination, Reservation
from shared.admission.snapshot import Snapshot
from shared.admission.workloads import usage_of
from shared.api.events import Event
from shared.api.kueue.workload_status import Admission
from shared.api.resources import ADMISSION_CONFIG_MAP, CONFIG_MAP, SYSTEM_NAMESPACE, Json
from shared.errors import Problem
from shared.kube.errors import AlreadyExists, ApiError, Conflict, NotFound
from shared.logs import log
from workers.controllers.admission.ledger import Fence, Ledger
from workers.controllers.admission.writes import Write
from workers.runtime.controller import ReconcileContext

_TIDY_SECONDS = 1
_NAME = f"{SYSTEM_NAMESPACE}/{ADMISSION_CONFIG_MAP}"


class Overtaken(Exception):
    """The ConfigMap is not as this ledger left it."""


def record_if_needed(
    ctx: ReconcileContext, ledger: Ledger, writes: Sequence[Write]
) -> float | None:
    """Records that have only ended are removed a little later, which saves writes in a burst. In
    that case, it returns when."""
    fence, promises = ledger.progress.fence, _dump(ledger.snapshot)
    if not any(write.fenced for write in writes):
        if fence is None or fence.digest == _digest(promises):
            return None
        if ctx.now < fence.written_at + _TIDY_SECONDS:
            return fence.written_at + _TIDY_SECONDS
    ledger.note(fence=_fence(_write(ctx, fence, promises), ctx.now))
    return None


def _write(ctx: ReconcileContext, fence: Fence | None, promises: str) -> Json:
    # The sequence makes each write a change, so that each moves the resourceVersion.
    data = {"promises": promises, "sequence": str(fence.sequence + 1 if fence else 1)}
    metadata = {"name": ADMISSION_CONFIG_MAP, "namespace": SYSTEM_NAMESPACE}
    try:
        if fence is None:
            return ctx.kube.create(CONFIG_MAP, {"metadata": metadata, "data": data})
        changes = {"metadata": {"resourceVersion": fence.version}, "data": data}
        return ctx.kube.patch(CONFIG_MAP, {"metadata": metadata | {"uid": fence.uid}}, changes)
    except (Conflict, AlreadyExists):
        raise Overtaken from None
    except NotFound:
        if fence:
            raise Overtaken from None
        raise Problem(
            f"there is no namespace {SYSTEM_NAMESPACE}: run `batchyard install`"
        ) from None
    except ApiError as error:
        message = f"nothing is admitted, as the ConfigMap {_NAME} cannot be written: {error}"
        _warn(ctx, fence, "WriteRefused", message)
        raise Problem(message) from None


def _warn(ctx: ReconcileContext, fence: Fence | None, reason: str, message: str) -> None:
    metadata = {"name": ADMISSION_CONFIG_MAP, "namespace": SYSTEM_NAMESPACE}
    subject = {"metadata": metadata | {"uid": fence.uid if fence else ""}}
    ctx.send_event(CONFIG_MAP, subject, Event(reason, message, warning=True))


def adopt(ctx: ReconcileContext, ledger: Ledger) -> None:
    """Replaces the ledger's assumed admissions and nominations with the recorded ones. Their writer
    may have seen more than the cache holds, so every kind must be listed again before deciding."""
    found = ctx.kube.get(CONFIG_MAP, SYSTEM_NAMESPACE, ADMISSION_CONFIG_MAP)
    ledger.note(fence=_fence(found, ctx.now) if found else None)
    if found is None:
        return
    try:
        promises = orjson.loads(found.get("data", {}).get("promises", "{}"))
        recorded = [_entry(uid, promise, ctx.now) for uid, promise in promises.items()]
    except (*READ_ERRORS, LookupError, TypeError, AttributeError):
        # As when it has been deleted, the ledger's own records are the best that there are.
        message = f"the ConfigMap {_NAME} could not be read, so it is written again: do not edit it"
        log.warning(message)
        _warn(ctx, ledger.progress.fence, "Unreadable", message)
        return
    snapshot = ledger.snapshot
    known = {entry.uid: entry.nomination for entry in snapshot.nominated.all()}
    for entry in _recorded(snapshot):
        ledger.update(entry.uid, assumed=None, nomination=None, move=None, unsettled="", due=0)
    for each in recorded:
        nomination, ours = each.nomination, known.get(each.uid)
        if nomination and ours and ours.admission == nomination.admission:
            nomination = nomination.but(reservation=ours.reservation, awaits=ours.awaits)
        # Without a version, the entry is read anew, which ends a record that is out of date.
        entry = snapshot.entries.get(each.uid, each)
        changes = {"assumed": each.assumed, "nomination": nomination, "unsettled": each.unsettled}
        ledger.put_entry(each.uid, entry.but(version="", due=0, **changes))


def _recorded(snapshot: Snapshot) -> list[Entry]:
    indexes = (snapshot.assumed, snapshot.nominated, snapshot.moving, snapshot.unsettled)
    return [entry for index in indexes for entry in index.all()]


def _dump(snapshot: Snapshot) -> str:
    promises = {entry.uid: _promise(entry) for entry in _recorded(snapshot)}
    return orjson.dumps(promises, option=orjson.OPT_SORT_KEYS).decode()


def _promise(entry: Entry) -> Json:
    assumed = entry.assumed
    promise: Json = {"workload": entry.name, "resourceVersion": assumed and assumed.version}
    if decided := assumed or entry.nomination:
        promise["admission"] = decided.admission.to_json()
    if entry.unsettled or entry.move or (assumed and assumed.reservation.nodes):
        promise["placedAt"] = entry.unsettled or entry.version
    return promise


def _entry(uid: str, promise: Json, now: float) -> Entry:
    entry = Entry(uid=uid, name=promise["workload"], unsettled=promise.get("placedAt", ""))
    if entry.unsettled and "admission" not in promise:
        return entry
    admission = Admission.read(promise["admission"])
    held = Reservation(queue=admission.cluster_queue, usage=usage_of(admission), since=now)
    if version := promise["resourceVersion"]:
        return entry.but(
            assumed=AssumedAdmission(admission=admission, reservation=held, version=version)
        )
    return entry.but(nomination=Nomination(admission=admission, reservation=held))


def _fence(config_map: Json, now: float) -> Fence:
    metadata, data = config_map["metadata"], config_map.get("data", {})
    sequence = data.get("sequence", "")
    return Fence(
        uid=metadata["uid"],
        version=metadata["resourceVersion"],
        sequence=int(sequence) if re.fullmatch("[0-9]{1,18}", sequence) else 0,
        digest=_digest(data.get("promises", "")),
        written_at=now,
    )


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]
