"""The rest of Kubernetes: a scheduler, a kubelet, the garbage collector, and job controllers."""

from contextlib import suppress

from shared.api.batch import BATCH_JOB
from shared.api.ray.cluster import CLUSTER_LABEL
from shared.api.resources import POD, Resource
from shared.kube.errors import Conflict, NotFound
from tests.simulation.clock import Process
from tests.simulation.job_controller import UID_LABEL, JobController
from tests.simulation.job_sets import JOB_SET, NAME_LABEL, JobSetController
from tests.simulation.nodes import has_room
from tests.simulation.pod_groups import MAKER_LABEL
from tests.support.fates import HANG, exit_code_of
from tests.support.kubelet import exited, ready, running
from tests.support.placement import HOST


class Cluster:
    def __init__(self, world):
        self._world, self._kube, self._random = world, world.kube, world.random
        self._objects = {}
        self._job_controller = JobController(world)
        self._job_set_controller = JobSetController(world)

    def notice(self, write):
        obj = write.new or write.old
        metadata, uid = obj["metadata"], obj["metadata"]["uid"]
        if write.new:
            self._objects[uid] = _resource_at(write.kind, obj), obj
        else:
            del self._objects[uid]
        if write.kind == POD.path() and write.new:
            if not _is_gated(obj) and (not write.old or _is_gated(write.old)):
                self._soon("kubelet", self._run, obj)
            elif write.old and _is_deleting(obj) and not _is_deleting(write.old):
                self._soon("kubelet", self._stop, obj)
        if write.kind == BATCH_JOB.path():
            self._soon("kube-jobs", self._job_controller.sync, metadata["name"])
        elif write.kind == POD.path() and UID_LABEL in metadata.get("labels", {}):
            self._soon("kube-jobs", self._job_controller.sync, metadata["name"].rpartition("-")[0])
        self._notice_job_sets(write.kind, metadata)
        adopted_late = any(self._is_gone(o["uid"]) for o in metadata.get("ownerReferences", ()))
        if not write.new or adopted_late or "foregroundDeletion" in metadata.get("finalizers", ()):
            self._soon("collector", self._collect)

    def _notice_job_sets(self, kind, metadata):
        parent = metadata.get("labels", {}).get(NAME_LABEL)
        if name := {JOB_SET.path(): metadata["name"], BATCH_JOB.path(): parent}.get(kind):
            self._soon("jobsets", self._job_set_controller.sync, name)

    def _soon(self, who, step, *arguments):
        def attempt():
            with suppress(NotFound, Conflict):
                step(*arguments)

        self._world.clock.spawn(Process(who), attempt, after=self._random.expovariate(3))

    def _run(self, pod):
        host = pod["spec"].get("nodeSelector", {}).get(HOST)
        while host and not has_room(self._kube, host):
            self._world.clock.sleep(1)
            self._kube.patch(POD, pod, {})  # It raises once the pod is gone.
        node = host or pod["spec"].get("nodeName", "node")
        if _is_deleting(self._kube.patch(POD, pod, {"spec": {"nodeName": node}})):
            return
        if CLUSTER_LABEL in pod["metadata"].get("labels", {}):
            if self._world.dashboards.start(pod):
                self._kube.patch(POD, pod, {"status": ready(pod, "10.244.0.2")}, "status")
        else:
            self._kube.patch(POD, pod, {"status": running()}, "status")
            self._world.clock.sleep(self._random.uniform(0, 4))
            code = exit_code_of(pod)
            if code != HANG and not _is_deleting(self._kube.patch(POD, pod, {})):
                self._end(pod, code)

    def _stop(self, pod):
        # These outlast their JobSet's status, or the turns that follow an eviction.
        if pod["metadata"].get("labels", {}).keys() & {NAME_LABEL, MAKER_LABEL}:
            self._world.clock.sleep(self._random.uniform(0, 10))
        self._end(pod, 143)
        self._world.dashboards.stop(pod)
        self._world.clock.sleep(self._random.expovariate(3))
        self._kube.delete(POD, pod, grace_seconds=0)

    def _end(self, pod, code):
        self._kube.patch(POD, pod, {"status": exited(code, at=self._world.clock.now)}, "status")

    def _is_gone(self, uid):
        owner = self._objects.get(uid)
        return not owner or "foregroundDeletion" in owner[1]["metadata"].get("finalizers", ())

    def _collect(self):
        for resource, obj in list(self._objects.values()):
            owners = obj["metadata"].get("ownerReferences", ())
            if owners and self._is_gone(owners[0]["uid"]) and not _is_deleting(obj):
                self._kube.delete(resource, obj)
        owners = {
            owner["uid"]
            for _, obj in self._objects.values()
            for owner in obj["metadata"].get("ownerReferences", ())
        }
        for uid, (resource, obj) in list(self._objects.items()):
            if self._is_gone(uid) and uid not in owners:
                rest = [f for f in obj["metadata"]["finalizers"] if f != "foregroundDeletion"]
                self._kube.patch(resource, obj, {"metadata": {"finalizers": rest}})


def _is_gated(pod):
    return bool(pod["spec"].get("schedulingGates"))


def _is_deleting(obj):
    return "deletionTimestamp" in obj["metadata"]


def _resource_at(path, obj):
    api_version, _, plural = path.split("/", 2)[2].rpartition("/")
    return Resource(api_version, obj.get("kind", ""), plural, "namespace" in obj["metadata"])
