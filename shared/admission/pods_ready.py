"""What the Configuration file's waitForPodsReady changes about a Workload's entry."""

from shared.admission.config import AdmissionSettings
from shared.admission.entries import Entry
from shared.admission.workloads import WorkloadInfo
from shared.api.conditions import find_condition
from shared.api.kueue.workload_status import EVICTED, PODS_READY
from shared.api.times import parse_time


def with_readiness(entry: Entry, workload: WorkloadInfo, settings: AdmissionSettings) -> Entry:
    if settings.requeue_by_creation and workload.reason(EVICTED, "True") == "PodsReadyTimeout":
        entry = entry.but(queued_at=int(parse_time(workload.obj["metadata"]["creationTimestamp"])))
    held = entry.confirmed
    if held and not (held.releasing or held.outside) and _is_unready(workload):
        entry = entry.but(unready=True)
    return entry


def _is_unready(workload: WorkloadInfo) -> bool:
    if ready := find_condition(workload.status.conditions, PODS_READY):
        return ready.status != "True"
    return workload.has_controller  # Without one, nobody would ever say that its pods are ready.
