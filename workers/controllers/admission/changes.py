"""Notices changes to the setup, and has the Workloads that depend on them reviewed."""

import hashlib

import orjson

from shared.api.objects import full_name, pick
from shared.api.resources import Json
from workers.controllers.admission.ledger import Ledger
from workers.controllers.admission.queues import Setup
from workers.controllers.admission.records import Signature


def notice_changes(setup: Setup, ledger: Ledger) -> bool:
    """True if anything but our own reports differs from what the last turn saw."""
    objects = setup.objects
    ours = {
        "queue": objects.cluster_queues,
        "local": objects.local_queues,
        "cohort": objects.cohorts,
        "flavor": objects.flavors,
    }
    signatures = {f"{kind} {full_name(o)}": _version(o) for kind, all in ours.items() for o in all}
    signatures |= {f"priority {name}": str(value) for name, value in setup.priorities.items()}
    signatures["policy"] = repr(setup.policy)
    others = [*objects.checks, *objects.limit_ranges, *objects.runtime_classes]
    digest = _digest([signatures, sorted(map(_digest, others))])
    if digest == ledger.progress.setup:
        return False
    ledger.note(setup=digest)

    known = {name: each.text for name, each in ledger.signatures.all().items()}
    changed = {name for name, _ in known.items() ^ signatures.items()}
    for name in changed:
        ledger.signatures.put(
            name, Signature(text=signatures[name]) if name in signatures else None
        )
    _review_dependants(setup, ledger, changed)
    return True


def _review_dependants(setup: Setup, ledger: Ledger, changed: set[str]) -> None:
    behind = {r.cluster_queue for name, r in setup.routes.items() if f"local {name}" in changed}
    for queue in ledger.queue_tallies.all():
        if queue in behind or changed & {"policy", f"queue {queue}"}:
            for entry in ledger.holders(queue):
                ledger.update(entry.uid, due=0)
    if any(name.startswith("priority ") for name in changed):
        for entry in ledger.entries.all().values():
            if setup.priorities.get(entry.priority_class or "", entry.priority) != entry.priority:
                ledger.update(entry.uid, due=0)


def _version(obj: Json) -> str:
    """Changes with the spec and with deletion, and not with the status."""
    return repr(pick(obj["metadata"], "uid", "generation", "deletionTimestamp", "finalizers"))


def _digest(value: object) -> str:
    return hashlib.sha256(orjson.dumps(value, option=orjson.OPT_SORT_KEYS)).hexdigest()[:32]
