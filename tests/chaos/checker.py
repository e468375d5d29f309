"""Turns the audit log and the turn traces into a verdict. It asks batchyard nothing."""

import json
from collections import defaultdict
from datetime import datetime
from itertools import pairwise

from tests.support.judge import Judge

AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived"],
    "omitManagedFields": True,
    "rules": [
        {"level": "None", "resources": [{"group": "", "resources": ["pods/status"]}]},
        {
            "level": "RequestResponse",
            "verbs": ["create", "update", "patch", "delete"],
            "resources": [
                {"group": "", "resources": ["pods"]},
                {"group": "batch"},
                {"group": "batch.volcano.sh"},
                {"group": "ray.io"},
                {"group": "kueue.x-k8s.io"},
            ],
        },
    ],
}

_IN_FLIGHT_SECONDS = 2
_LONGEST_PAUSE_SECONDS = 30


def judge_audit_log(path, deployment):
    """In the order of arrival, so a write comes after every write that its sender knew of."""
    judge, turns, latest = Judge(), _Turns(deployment), {}
    entries = [json.loads(line) for line in path.read_text().splitlines() if line.endswith("}")]
    for entry in sorted(entries, key=lambda entry: entry["requestReceivedTimestamp"]):
        if entry["responseStatus"]["code"] >= 300 or not (new := entry.get("responseObject")):
            continue
        uid = new["details"]["uid"] if new["kind"] == "Status" else new["metadata"]["uid"]
        old = None if entry["verb"] == "create" else latest.get(uid, new)
        if uid in latest and (old is None or _is_older(new, old)):
            continue
        if new["kind"] == "Status" or _is_removed(new):
            new = None
        if not (new or uid in latest):
            continue
        latest[uid] = new
        sent = _seconds(entry["requestReceivedTimestamp"])
        owners = (new or old)["metadata"].get("ownerReferences", ())
        began = min((turns.earliest_open(owner["uid"], sent) for owner in owners), default=sent)
        stored = _seconds(entry["stageTimestamp"])
        judge.see(entry["objectRef"]["resource"], old, new, stored, began)
    return judge, len(entries)


def disorder(deployment, redis_losses):
    """Between two losses of data, a key's committed turns never overlap, and its mail ascends."""
    committed = {(each["key"], each["claimed_at"]) for each in deployment.records("committed")}
    turns = defaultdict(list)
    for turn in sorted(deployment.records("turn"), key=lambda turn: turn["claimed_at"]):
        if (turn["key"], turn["claimed_at"]) in committed:
            losses = sum(time < turn["claimed_at"] for time in redis_losses)
            turns[turn["key"], losses].append(turn)
    if not turns:
        yield "no turn was traced"
    for (key, _), history in turns.items():
        if any(b["claimed_at"] < _seconds(a["timestamp"]) for a, b in pairwise(history)):
            yield f"two workers held {key}"
        mail = [number for turn in history for number in turn["mail"]]
        if mail != sorted(set(mail)):
            yield f"{key} got mail out of order"


class _Turns:
    def __init__(self, deployment):
        ends = {(t["key"], t["claimed_at"]): t["timestamp"] for t in deployment.records("turn")}
        self._spans = defaultdict(list)
        for turn in deployment.records("claimed"):
            began, end = turn["claimed_at"], ends.get((turn["key"], turn["claimed_at"]))
            until = _seconds(end) + _IN_FLIGHT_SECONDS if end else began + _LONGEST_PAUSE_SECONDS
            self._spans[turn["key"].rpartition("/")[2]].append((began, until))

    def earliest_open(self, uid, time):
        return min([time, *(began for began, until in self._spans[uid] if time <= until)])


def _seconds(text):
    return datetime.fromisoformat(text).timestamp()


def _is_older(new, old):
    versions = [obj["metadata"].get("resourceVersion") for obj in (new, old)]
    return all(versions) and int(versions[0]) < int(versions[1])


def _is_removed(obj):
    metadata = obj["metadata"]
    return metadata.get("deletionGracePeriodSeconds") == 0 and not metadata.get("finalizers")
