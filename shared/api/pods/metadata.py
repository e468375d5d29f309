"""The gate, labels and annotations of a queued pod. They are stored, so never renamed."""

from typing import Self

from pydantic import Field, ValidationError

from shared.api.indexes import INDEX_LIMIT
from shared.api.kueue.common import GROUP
from shared.api.model import Model
from shared.api.resources import Json

ADMISSION_GATE = f"{GROUP}/admission"
MANAGED_LABEL = f"{GROUP}/managed"
KUEUES_FINALIZER = f"{GROUP}/managed"

GROUP_NAME = f"{GROUP}/pod-group-name"
"""An annotation, or else a label."""
TOTAL_COUNT_ANNOTATION = f"{GROUP}/pod-group-total-count"
FAST_ADMISSION_ANNOTATION = f"{GROUP}/pod-group-fast-admission"
SERVING_ANNOTATION = f"{GROUP}/pod-group-serving"
RETRIABLE_ANNOTATION = f"{GROUP}/retriable-in-group"
INDEX_LABEL = f"{GROUP}/pod-group-pod-index"
INDEX_LABEL_ANNOTATION = f"{GROUP}/pod-group-pod-index-label"
ROLE_HASH_ANNOTATION = f"{GROUP}/role-hash"
PARENT_ANNOTATION = f"{GROUP}/pod-suspending-parent"
GROUP_WORKLOAD_ANNOTATION = f"{GROUP}/is-group-workload"

CREATED_BY_ANNOTATION = "batchyard.io/created-by"
"""The uid of the pod's owner, if the owner's controller created it. A policy sets it."""
CHARGE_ANNOTATION = "batchyard.io/charge"

MAX_GROUP_SIZE = 10_000


class Charge(Model):
    """Whose quota a pod runs on. It is written with the patch that lifts the pod's gate."""

    pod: str
    """The pod's own uid, so that a copy of this annotation means nothing on another pod."""
    parent: str = ""
    """The job that the pod is charged with, as KIND/NAME. Such a pod has none of the rest."""
    group: str = ""
    group_uid: str = ""
    workload_uid: str = ""
    role: str = ""
    index: int = Field(0, ge=0, lt=INDEX_LIMIT)

    @classmethod
    def of(cls, pod: Json) -> Self | None:
        try:
            charge = cls.model_validate_json(annotations_of(pod)[CHARGE_ANNOTATION])
        except (KeyError, ValidationError):
            return None
        return charge if charge.pod == pod["metadata"].get("uid") else None


def labels_of(obj: Json) -> dict[str, str]:
    return obj.get("metadata", {}).get("labels") or {}


def annotations_of(obj: Json) -> dict[str, str]:
    return obj.get("metadata", {}).get("annotations") or {}


def is_gated(pod: Json) -> bool:
    return any(gate["name"] == ADMISSION_GATE for gate in pod["spec"].get("schedulingGates") or ())


def without_those_queued_alone(pods: list[Json]) -> list[Json]:
    """A pod with quota of its own may copy a job's labels, and must not hold that job's quota."""

    def is_queued_alone(pod: Json) -> bool:
        if charge := Charge.of(pod):
            return not charge.parent
        owners = pod["metadata"].get("ownerReferences", ())
        return is_gated(pod) and all(each["apiVersion"] == "apps/v1" for each in owners)

    return [pod for pod in pods if not is_queued_alone(pod)]
