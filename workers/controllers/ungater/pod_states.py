"""What the ungater reads from a pod."""

from dataclasses import dataclass, field
from typing import Self

from shared.api.indexes import number_in
from shared.api.kueue.topology_annotations import (
    POD_INDEX_OFFSET,
    POD_SET_LABEL,
    TOPOLOGY_GATE,
    WORKLOAD_ANNOTATION,
)
from shared.api.objects import is_being_deleted, pick
from shared.api.resources import Json
from workers.jobframework.pod_status import ENDED
from workers.jobframework.topology_requests import asked_by


@dataclass(frozen=True)
class Pod:
    metadata: Json
    pod_set: str
    node_selector: dict[str, str] = field(default_factory=dict)
    bound: bool = False
    asks_for_topology: bool = False
    gates: list[str] = field(default_factory=list)
    labels: dict[str, str] = field(default_factory=dict)
    """Only while it is gated."""
    index_offset: int | None = None

    @classmethod
    def from_trimmed(cls, trimmed: Json) -> Self:
        return cls(trimmed["metadata"], **trimmed["state"])

    @property
    def uid(self) -> str:
        return str(self.metadata["uid"])

    @property
    def is_gated(self) -> bool:
        return TOPOLOGY_GATE in self.gates


def trim_pod(pod: Json) -> Json:
    """A pod that is ending, or that was admitted by quota alone, belongs to no key."""
    metadata, spec = pod["metadata"], pod["spec"]
    identity, annotations = (
        pick(metadata, "name", "namespace", "uid"),
        metadata.get("annotations", {}),
    )
    gates, asks = [gate["name"] for gate in spec.get("schedulingGates", ())], bool(asked_by(pod))
    is_ending = is_being_deleted(pod) or pod.get("status", {}).get("phase") in ENDED
    if is_ending or WORKLOAD_ANNOTATION not in annotations or not (asks or TOPOLOGY_GATE in gates):
        return {"metadata": identity}
    state = {
        "pod_set": metadata["labels"][POD_SET_LABEL],
        "node_selector": spec.get("nodeSelector", {}),
        "bound": "nodeName" in spec,
    }
    if TOPOLOGY_GATE in gates:
        identity |= pick(metadata, "resourceVersion")
        state |= {"gates": gates, "labels": metadata["labels"], "asks_for_topology": asks}
        if POD_INDEX_OFFSET in annotations:
            state["index_offset"] = number_in(annotations[POD_INDEX_OFFSET])
    return {"metadata": identity, "workload": annotations[WORKLOAD_ANNOTATION], "state": state}
