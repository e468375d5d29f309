"""How a queued pod is cached, and what is read from it. It does no I/O."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import orjson

from shared.admission.pods import Pod
from shared.admission.requests import pod_requests
from shared.api.indexes import Indexes, number_in
from shared.api.kueue.common import QUEUE_LABEL
from shared.api.objects import has_condition, is_being_deleted, pick
from shared.api.pods.groups import GroupId, group_of
from shared.api.pods.metadata import (
    INDEX_LABEL,
    INDEX_LABEL_ANNOTATION,
    Charge,
    annotations_of,
    is_gated,
    labels_of,
)
from shared.api.pods.serving import LWS_WORKER_INDEX_LABEL, POD_INDEX_LABEL
from shared.api.resources import Json
from shared.api.unserved_metadata import KUEUE_PREFIXES
from workers.jobframework.pod_ids import PodId, PodIds
from workers.jobframework.pod_sets import reduce_template
from workers.jobframework.pod_status import ENDED
from workers.jobframework.topology_requests import asked_by

_METADATA = ("name", "namespace", "uid", "labels", "finalizers", "ownerReferences")
_TIMES = ("creationTimestamp", "deletionTimestamp")
_ANNOTATION_PREFIXES = (*KUEUE_PREFIXES, "batchyard.io/")
# Kubernetes adds these to every pod, so a pod has them and its template does not.
_DEFAULT_TOLERATIONS = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")


def trim_pod(pod: Json) -> Json:
    """Of a pod that is charged with its job, only the name is kept, so its changes send no mail."""
    if (charge := Charge.of(pod)) and charge.parent:
        return {"metadata": pick(pod["metadata"], "name", "namespace", "uid")}
    marks = {k: v for k, v in annotations_of(pod).items() if k.startswith(_ANNOTATION_PREFIXES)}
    metadata = pick(pod["metadata"], *_METADATA, *_TIMES) | {"annotations": marks}
    if is_gated(pod):  # Only the writes to a gated pod are conditional.
        metadata |= pick(pod["metadata"], "resourceVersion")
    spec = reduce_template(pod, "name", "image")["spec"]
    return {
        "metadata": metadata,
        "spec": spec
        | pick(pod["spec"], "schedulingGates", "priorityClassName", "activeDeadlineSeconds"),
        "group": list(group_of(pod)),
        "role": role_of(pod),
        "phase": pod.get("status", {}).get("phase", "Pending"),
        "ready": has_condition(pod, "Ready"),
    }


def role_of(template: Json) -> str:
    """Equal for pods that can take each other's place, and for a template and its pods."""
    pod = Pod.read(template["spec"])
    bare = pod.model_copy(update={"overhead": {}, "runtime_class_name": ""})
    tolerations = [each.to_json() for each in pod.tolerations]
    essence = [
        pod_requests(bare, [], {}),
        pick(pod.to_json(), "nodeSelector", "affinity", "runtimeClassName", "resourceClaims"),
        [each for each in tolerations if each.get("key") not in _DEFAULT_TOLERATIONS],
        asked_by(template),
    ]
    return hashlib.sha256(orjson.dumps(essence, option=orjson.OPT_SORT_KEYS)).hexdigest()[:16]


class Peers(NamedTuple):
    """The pods that a turn has not read, since they are like one that it has."""

    indexes: Indexes = Indexes()
    unready: Indexes = Indexes()


@dataclass(frozen=True)
class Member:
    """One pod of a group."""

    obj: Json
    role: str
    peers: Peers = field(default_factory=Peers)

    @property
    def name(self) -> str:
        return str(self.obj["metadata"]["name"])

    @property
    def uid(self) -> str:
        return str(self.obj["metadata"]["uid"])

    @property
    def group(self) -> GroupId:
        return GroupId(*self.obj["group"])

    @property
    def queue(self) -> str:
        return labels_of(self.obj).get(QUEUE_LABEL, "")

    @property
    def annotations(self) -> dict[str, str]:
        return annotations_of(self.obj)

    @cached_property
    def charge(self) -> Charge | None:
        return Charge.of(self.obj)

    @property
    def slot(self) -> PodId | None:
        return (self.charge.role, self.charge.index) if self.charge else None

    @property
    def ready(self) -> bool:
        return bool(self.obj["ready"])

    @property
    def deleting(self) -> bool:
        return is_being_deleted(self.obj)

    @property
    def ended(self) -> bool:
        return self.obj["phase"] in ENDED

    @property
    def succeeded(self) -> bool:
        return bool(self.obj["phase"] == "Succeeded")

    @property
    def waits(self) -> bool:
        return is_gated(self.obj) and not self.deleting and not self.ended

    @property
    def runs(self) -> bool:
        """It may be using a node, or be given one at any moment."""
        return not is_gated(self.obj) and not self.ended

    @property
    def node_selector(self) -> dict[str, str]:
        return dict(self.obj["spec"].get("nodeSelector", {}))

    @property
    def rank_label(self) -> str:
        named = self.annotations.get(INDEX_LABEL_ANNOTATION, INDEX_LABEL)
        labels = (named, LWS_WORKER_INDEX_LABEL, POD_INDEX_LABEL)
        return next((name for name in labels if name in labels_of(self.obj)), "")

    @property
    def rank(self) -> int:
        return number_in(labels_of(self.obj).get(self.rank_label, ""))

    @property
    def age_order(self) -> tuple[str, str]:
        return self.obj["metadata"]["creationTimestamp"], self.name


def slots_of_peers(members: Iterable[Member]) -> PodIds:
    return PodIds.union_of(
        PodIds.of({pod.charge.role: pod.peers.indexes})
        for pod in members
        if pod.peers.indexes and pod.charge
    )
