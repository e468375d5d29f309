"""The first step of a turn: brings the ledger up to date with the mail."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from shared.admission.config import READ_ERRORS
from shared.admission.entries import Entry
from shared.admission.pods_ready import with_readiness
from shared.admission.snapshot import Snapshot
from shared.admission.workloads import WorkloadInfo, entry_of, entry_of_unreadable, is_finished
from shared.api.events import Event
from shared.api.kueue.cluster_queue import CLUSTER_QUEUE
from shared.api.kueue.local_queue import LOCAL_QUEUE
from shared.api.kueue.priority_class import WORKLOAD_PRIORITY_CLASS
from shared.api.kueue.workload import WORKLOAD
from shared.api.resources import Json, Resource
from workers.controllers.admission.bursts import room_to_explain
from workers.controllers.admission.consumption import track_consumption
from workers.controllers.admission.ledger import Ledger
from workers.controllers.admission.reports import REPORTED
from workers.controllers.admission.usage.recorder import track_usage
from workers.controllers.admission.watches import CONFIG_WATCHES, NODE_WATCHES, WORKLOADS
from workers.runtime.controller import ReconcileContext

MOST_DUE = 100
"""Besides those in its mail, a turn reviews up to this many due Workloads, and some stale ones."""
_LOOK_UP_AT_ONCE = 2000
"""A list mails every pod of the cluster, and a script blocks Redis while it runs."""


@dataclass
class Ingested:
    config_changed: bool = False
    workloads: dict[str, WorkloadInfo] = field(default_factory=dict)
    """By uid, the Workloads whose status this turn reviews."""
    warnings: list[tuple[Resource, Json, Event]] = field(default_factory=list)

    def warn_unreadable(self, resource: Resource, obj: Json, error: Exception) -> None:
        message = f"batchyard ignores this {resource.kind} until it is corrected: {error}"
        self.warnings.append((resource, obj, Event("Unreadable", message, warning=True)))


def ingest(ctx: ReconcileContext, ledger: Ledger) -> Ingested:
    ingested = Ingested(_ingest_config(ctx, ledger))
    if ingested.config_changed:
        for unreadable in ledger.snapshot.config.unreadable:
            ingested.warn_unreadable(*unreadable)
    _ingest_nodes(ctx, ledger)

    due = ledger.due(ctx.now, MOST_DUE)
    stale = ledger.stale(room_to_explain(ledger, ctx.now))
    names = {entry.uid: entry.name for entry in (*due, *stale)}
    names |= {change.uid: change.name for change in ctx.mail if change.stream == WORKLOADS.stream}
    found = look_up_workloads(ctx, names)
    before = {uid: ledger.snapshot.entries.get(uid) for uid in names}
    for uid in names:
        if uid not in found:
            ledger.put_entry(uid, None)
            continue
        try:
            ingested.workloads[uid] = WorkloadInfo.read(found[uid])
            _ingest_workload(ledger, ingested.workloads[uid])
        except READ_ERRORS as error:
            set_aside(ledger, ingested, found[uid], error)
    for entry in due:
        ledger.update(entry.uid, backing_off=False)
    track_consumption(ledger, before, ctx.now)
    track_usage(ctx, ledger, found)
    return ingested


def look_up_workloads(ctx: ReconcileContext, names: Mapping[str, str]) -> dict[str, Json]:
    """Takes each uid with its `namespace/name`. Leaves out those that are finished or gone."""
    objects = ctx.look_up(WORKLOADS, list(names.values())) if names else {}
    return {
        uid: obj
        for uid, name in names.items()
        if (obj := objects.get(name)) and obj["metadata"]["uid"] == uid and not is_finished(obj)
    }


def set_aside(ledger: Ledger, ingested: Ingested, workload: Json, error: Exception) -> None:
    uid = workload["metadata"]["uid"]
    ledger.put_entry(uid, entry_of_unreadable(workload, ledger.snapshot.entries.get(uid)))
    ingested.workloads.pop(uid, None)
    ingested.warn_unreadable(WORKLOAD, workload, error)


def _ingest_workload(ledger: Ledger, workload: WorkloadInfo) -> None:
    old = ledger.snapshot.entries.get(workload.uid)
    if old and old.version == workload.version:
        return
    entry, its_class = entry_of(workload)
    entry = with_readiness(entry, workload, ledger.snapshot.settings)
    # Any other version ends an assumption: it shows the admission, or the write can never land.
    if old and old.assumed and old.assumed.version == entry.version:
        entry = entry.but(assumed=old.assumed)
    if old and old.unsettled == entry.version:
        entry = entry.but(unsettled=old.unsettled)
    # An entry without a version was made from the ConfigMap, and had no class to compare.
    if old and entry.class_id and (old.class_id == entry.class_id or not old.version):
        entry = entry.but(nomination=old.nomination)
    if entry.class_id and entry.class_id not in ledger.snapshot.classes:
        ledger.put_class(entry.class_id, its_class)
    ledger.put_entry(entry.uid, entry)


def _ingest_nodes(ctx: ReconcileContext, ledger: Ledger) -> None:
    for watch in NODE_WATCHES:
        names = [change.name for change in ctx.mail if change.stream == watch.stream]
        for start in range(0, len(names), _LOOK_UP_AT_ONCE):
            found = ctx.look_up(watch, some := names[start : start + _LOOK_UP_AT_ONCE])
            for name in some:
                ledger.put_in_inventory(watch.resource, name, found.get(name))


def _ingest_config(ctx: ReconcileContext, ledger: Ledger) -> bool:
    """Returns whether the configuration has changed."""
    snapshot, changed = ledger.snapshot, []
    for watch in CONFIG_WATCHES:
        names = [change.name for change in ctx.mail if change.stream == watch.stream]
        found = ctx.look_up(watch, names) if names else {}
        # Only a relist mails an object that has not changed.
        if any(obj == snapshot.objects[watch.resource].get(name) for name, obj in found.items()):
            ledger.note(usage_relisted=True)
        if watch.resource in REPORTED:  # Whoever has changed the status, it must be right.
            ledger.note_stale(watch.resource, names)
        for name in names:
            if ledger.put_object(watch.resource, name, found.get(name)):
                changed.append((watch.resource, name))
    affected = list(_affected(snapshot, changed))
    if ledger.progress.settings != repr(snapshot.settings):
        ledger.note(settings=repr(snapshot.settings))
        snapshot.inventory.doubt_all()
        snapshot.all_dirty, affected = True, affected + snapshot.holders.all()
    for entry in affected:
        ledger.update(entry.uid, due=0)
    return snapshot.all_dirty


def _affected(snapshot: Snapshot, changed: list[tuple[Resource, str]]) -> Iterator[Entry]:
    """The Workloads that may have to be evicted, or to get another priority."""
    config, names = snapshot.config, set(changed)
    for entry in snapshot.holders.all() if changed else ():
        queue = entry.reservation.queue if entry.reservation else ""
        if (CLUSTER_QUEUE, queue) in names or (LOCAL_QUEUE, entry.local_queue) in names:
            yield entry
    if any(resource == WORKLOAD_PRIORITY_CLASS for resource, _ in changed):
        for entry in snapshot.entries.values():
            if config.priorities.get(entry.priority_class or "", entry.priority) != entry.priority:
                yield entry
