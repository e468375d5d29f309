"""What every kind needs done to its pods, whoever creates them. It reads them live."""

from collections.abc import Callable
from contextlib import suppress

from shared.api.events import Event, name_some
from shared.api.kueue.workload import WORKLOAD
from shared.api.objects import is_being_deleted
from shared.api.resources import NODE, POD, Json, Resource
from shared.api.times import parse_time
from shared.kube.errors import Conflict, NotFound
from workers.jobframework.job_workload import JobWorkload
from workers.jobframework.pod_status import ENDED, STUCK_PODS
from workers.runtime.controller import ReconcileContext

_FORCE_DELETE = "kueue.x-k8s.io/safe-to-forcefully-delete"
_UNREACHABLE = "node.kubernetes.io/unreachable"
_STUCK_SECONDS = 60
"""A pod is stuck when it still exists this long after its grace period."""
_RECHECK_SECONDS = 20


class LivePods:
    def __init__(
        self,
        ctx: ReconcileContext,
        resource: Resource,
        list_pods: Callable[[ReconcileContext], list[Json]],
    ) -> None:
        self._ctx, self._resource, self._list = ctx, resource, list_pods
        self.check_at: float | None
        self._stuck: str
        self.check_at, self._stuck = ctx.memo.get("stuck_pods", (None, ""))

    @property
    def saved(self) -> Json:
        """What the next turn needs to know."""
        return {"stuck_pods": (self.check_at, self._stuck)} if self.check_at else {}

    def unfinished(self) -> list[Json]:
        return [pod for pod in self._list(self._ctx) if pod["status"].get("phase") not in ENDED]

    def evict(self, workload: JobWorkload) -> None:
        """For the pods of an evicted Workload that no controller is left to stop."""
        if running := [pod for pod in self.unfinished() if not is_being_deleted(pod)]:
            # Otherwise a stalled worker could delete the pods of a later admission.
            self._ctx.confirm(WORKLOAD, workload.obj)
            self._ctx.in_parallel(lambda pod: self._ctx.kube.delete(POD, pod), running)

    def check_stuck(self, any_is_terminating: bool) -> str:
        """Returns a message that names the pods that are stuck, such as those of a dead node.

        They are listed only once some have been terminating for a minute. Those that allow it are
        deleted by force.
        """
        now = self._ctx.now
        if not any_is_terminating:
            self.check_at, self._stuck = None, ""
        elif self.check_at is None:
            self.check_at = now + _STUCK_SECONDS
        elif now >= self.check_at:
            terminating = filter(is_being_deleted, self.unfinished())
            stuck = [pod for pod in terminating if _stuck_since(pod) <= now]
            self._report(self._force_delete(stuck))
            self.check_at = now + _RECHECK_SECONDS
        return self._stuck

    def _force_delete(self, stuck: list[Json]) -> list[Json]:
        """Returns the pods that remain. A node that is only slow still runs its pods."""
        allowed = [p for p in stuck if _annotation(p, _FORCE_DELETE) == "true" and _node(p)]
        unreachable = set(filter(self._is_unreachable, set(map(_node, allowed))))
        lost = [pod for pod in allowed if _node(pod) in unreachable]
        if lost:
            self._ctx.in_parallel(self._fail_and_delete, lost)
            self._warn("ForcefullyDeleted", f"on unreachable nodes, and deleted: {_names(lost)}")
        deleted = {pod["metadata"]["uid"] for pod in lost}
        return [pod for pod in stuck if pod["metadata"]["uid"] not in deleted]

    def _is_unreachable(self, name: str) -> bool:
        node = self._ctx.kube.get(NODE, None, name)
        taints = node["spec"].get("taints", ()) if node else ()
        return any(taint["key"] == _UNREACHABLE for taint in taints)

    def _fail_and_delete(self, pod: Json) -> None:
        # Kubernetes' Job controller may keep its finalizer on a pod until the pod has ended.
        with suppress(Conflict, NotFound):
            self._ctx.kube.patch(POD, pod, {"status": {"phase": "Failed"}}, "status")
        self._ctx.kube.delete(POD, pod, grace_seconds=0)

    def _report(self, stuck: list[Json]) -> None:
        fix = f'delete the Node, or give the pods the annotation {_FORCE_DELETE}: "true"'
        message = f"{STUCK_PODS}{_names(stuck)}. If the node is down, {fix}" if stuck else ""
        if message not in ("", self._stuck):
            self._warn("PodsStuckTerminating", message)
        self._stuck = message

    def _warn(self, reason: str, message: str) -> None:
        key = self._ctx.key  # The job itself may be gone.
        job = {"metadata": {"namespace": key.namespace, "name": key.name, "uid": key.uid}}
        self._ctx.send_event(self._resource, job, Event(reason, message, warning=True))


def _stuck_since(pod: Json) -> float:
    """The deletion timestamp is the end of the grace period."""
    return parse_time(pod["metadata"]["deletionTimestamp"]) + _STUCK_SECONDS


def _annotation(pod: Json, name: str) -> str:
    return str(pod["metadata"].get("annotations", {}).get(name, ""))


def _node(pod: Json) -> str:
    return str(pod["spec"].get("nodeName", ""))


def _names(pods: list[Json]) -> str:
    names = sorted(f"pod {p['metadata']['name']} on node {_node(p) or '(none)'}" for p in pods)
    return name_some(names[:5], len(names))
