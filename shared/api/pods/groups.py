"""Which pods are admitted together. A pod that is queued alone is a group of one."""

import hashlib
from enum import StrEnum
from typing import NamedTuple

from shared.api.managed import framework_of
from shared.api.objects import owner_of
from shared.api.pods.metadata import (
    GROUP_NAME,
    MAX_GROUP_SIZE,
    PARENT_ANNOTATION,
    Charge,
    annotations_of,
    labels_of,
)
from shared.api.pods.serving import (
    LEADER_WORKER_SET,
    LWS_GROUP_INDEX_LABEL,
    LWS_NAME_LABEL,
    STATEFUL_SET,
)
from shared.api.resources import Json, Resource


class GroupKind(StrEnum):
    SINGLE = ""
    PLAIN = "group"
    STATEFUL_SET = "statefulset"
    LEADER_WORKER_SET = "leaderworkerset"


class GroupId(NamedTuple):
    name: str
    uid: str
    """The job-uid label of its Workloads: a single pod's own uid, and otherwise KIND.ID."""

    @property
    def kind(self) -> GroupKind:
        prefix = self.uid.partition(".")[0]
        return next((kind for kind in GroupKind if kind == prefix), GroupKind.SINGLE)


def group_of(pod: Json) -> GroupId:
    """A charged pod stays in its group, whatever becomes of its labels and owners."""
    if (charge := Charge.of(pod)) and charge.group:
        return GroupId(charge.group, charge.group_uid)
    labels, annotations = labels_of(pod), annotations_of(pod)
    parent = annotations.get(PARENT_ANNOTATION)
    if parent == framework_of(LEADER_WORKER_SET):
        name, index = labels.get(LWS_NAME_LABEL), labels.get(LWS_GROUP_INDEX_LABEL)
        if name and index:
            return _leader_worker_id(name, index)
    if parent == framework_of(STATEFUL_SET) and (owner := owner_of(pod, STATEFUL_SET)):
        return stateful_set_id(owner)
    if name := annotations.get(GROUP_NAME) or labels.get(GROUP_NAME):
        return _named(GroupKind.PLAIN, name)
    return GroupId(pod["metadata"]["name"], pod["metadata"]["uid"])


def groups_of_owner(resource: Resource, obj: Json) -> list[GroupId]:
    """A Deployment has none of its own, as each of its pods is queued alone."""
    if resource == LEADER_WORKER_SET:
        replicas = max(obj["spec"].get("replicas", 1), obj.get("status", {}).get("replicas", 0))
        indexes = map(str, range(min(replicas, MAX_GROUP_SIZE)))
        return [_leader_worker_id(obj["metadata"]["name"], index) for index in indexes]
    return [stateful_set_id(obj["metadata"])] if resource == STATEFUL_SET else []


def stateful_set_id(metadata: Json) -> GroupId:
    return GroupId(metadata["name"], f"{GroupKind.STATEFUL_SET}.{_digest(metadata['uid'])}")


def _leader_worker_id(name: str, index: str) -> GroupId:
    return _named(GroupKind.LEADER_WORKER_SET, f"{name}-{index}")


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def _named(kind: GroupKind, name: str) -> GroupId:
    return GroupId(name[:253], f"{kind}.{_digest(name)}")
