"""What the node tells the API server about a pod, and when it restarts a container."""

from dataclasses import dataclass, field
from enum import Enum, auto

from batchyard.local.node.admission import Failure
from shared.api.resources import Json
from shared.api.times import format_time

_LOST = {
    "exitCode": 137,
    "reason": "ContainerStatusUnknown",
    "message": "the node stopped while the container was running",
}


class Role(Enum):
    INIT = auto()
    SIDECAR = auto()
    MAIN = auto()


@dataclass
class Record:
    """One container's history. `state` and `last_state` are ContainerStates."""

    spec: Json
    role: Role
    state: Json
    last_state: Json = field(default_factory=dict)
    restarts: int = 0
    started: bool = False
    ready: bool = False

    @property
    def name(self) -> str:
        return str(self.spec["name"])

    @property
    def exit_code(self) -> int | None:
        return self.state["terminated"]["exitCode"] if "terminated" in self.state else None

    @property
    def has_run(self) -> bool:
        return "waiting" not in self.state or bool(self.last_state)

    def lose(self, now: float) -> None:
        """Ends a run whose exit nobody saw."""
        if running := self.state.get("running"):
            self.state = {"terminated": running | _LOST | {"finishedAt": format_time(now)}}
        self.started = self.ready = False

    def stop_waiting(self) -> None:
        """A container that will not be restarted after all ends as its last run did."""
        if "waiting" in self.state and self.last_state:
            self.state, self.last_state = self.last_state, {}


def restore_records(pod: Json, now: float) -> list[Record]:
    """Takes up where the pod's status ends. Whatever an earlier node was running died with it."""
    spec, status = pod["spec"], pod.get("status", {})
    reports = status.get("initContainerStatuses", []) + status.get("containerStatuses", [])
    by_name = {report["name"]: report for report in reports}
    inits = spec.get("initContainers", [])
    roles = [(c, Role.SIDECAR if c.get("restartPolicy") == "Always" else Role.INIT) for c in inits]
    waiting = {"waiting": {"reason": "PodInitializing" if inits else "ContainerCreating"}}
    records = []
    for container, role in roles + [(container, Role.MAIN) for container in spec["containers"]]:
        report = by_name.get(container["name"], {})
        state = report.get("state") or waiting
        record = Record(
            container, role, state, report.get("lastState", {}), report.get("restartCount", 0)
        )
        record.lose(now)
        record.stop_waiting()
        records.append(record)
    return records


def should_restart(record: Record, policy: str) -> bool:
    if record.role is Role.SIDECAR or (record.role is Role.MAIN and policy == "Always"):
        return True
    return policy != "Never" and record.exit_code != 0


def restart_delay(last_delay: float | None, ran_seconds: float) -> float:
    """As the kubelet: at once, then 10 s doubling to 5 minutes. Ten good minutes start it over."""
    if last_delay is None or ran_seconds > 600:
        return 0
    return min(max(10, last_delay * 2), 300)


def phase(records: list[Record], failure: Failure | None, finished: bool) -> str:
    """`finished` means that no process of the pod runs, and none will."""
    main = [record for record in records if record.role is Role.MAIN]
    if finished:
        succeeded = not failure and all(record.exit_code == 0 for record in main)
        return "Succeeded" if succeeded else "Failed"
    return "Running" if all(record.has_run for record in main) else "Pending"


def pod_status(
    pod: Json, records: list[Record], failure: Failure | None, finished: bool, now: float
) -> Json:
    """The pod's whole status, keeping what others wrote in it."""
    status: Json = {"startTime": format_time(now)} | pod.get("status", {})
    status["phase"] = phase(records, failure, finished)
    status["containerStatuses"] = [_container_status(r) for r in records if r.role is Role.MAIN]
    if inits := [_container_status(r) for r in records if r.role is not Role.MAIN]:
        status["initContainerStatuses"] = inits
    if failure:
        status |= failure._asdict()

    conditions = {condition["type"]: condition for condition in status.get("conditions", [])}
    for kind, why_false in _why_false(pod, records, status["phase"]).items():
        value, old = "False" if why_false else "True", conditions.get(kind, {})
        since = old.get("lastTransitionTime") if old.get("status") == value else format_time(now)
        conditions[kind] = {"type": kind, "status": value, "lastProbeTime": None}
        conditions[kind] |= {"lastTransitionTime": since} | why_false
    status["conditions"] = list(conditions.values())
    return status


def _why_false(pod: Json, records: list[Record], pod_phase: str) -> dict[str, Json]:
    """For each condition that the node owns, why it is false. Nothing means true."""
    begun = any(record.has_run for record in records if record.role is Role.MAIN)
    incomplete = [
        record.name
        for record in records
        if (record.role is Role.INIT and record.exit_code != 0)
        or (record.role is Role.SIDECAR and not record.started and not begun)
    ]
    unready = [r.name for r in records if r.role is not Role.INIT and not r.ready]
    true = {c["type"] for c in pod.get("status", {}).get("conditions", []) if c["status"] == "True"}
    gates = [gate["conditionType"] for gate in pod["spec"].get("readinessGates", [])]

    containers = _reason("ContainersNotReady", "containers with unready status", unready)
    if pod_phase in ("Succeeded", "Failed"):
        containers = {"reason": "PodCompleted" if pod_phase == "Succeeded" else "PodFailed"}
    closed = [gate for gate in gates if gate not in true]
    return {
        "Initialized": _reason(
            "ContainersNotInitialized", "containers with incomplete status", incomplete
        ),
        "ContainersReady": containers,
        "Ready": containers or _reason("ReadinessGatesNotReady", "gates not yet true", closed),
    }


def _reason(reason: str, text: str, names: list[str]) -> Json:
    return {"reason": reason, "message": f"{text}: [{' '.join(names)}]"} if names else {}


def _container_status(record: Record) -> Json:
    return {
        "name": record.name,
        "image": record.spec["image"],
        "imageID": "",
        "state": record.state,
        "lastState": record.last_state,
        "restartCount": record.restarts,
        "started": record.started,
        "ready": record.exit_code == 0 if record.role is Role.INIT else record.ready,
    }
