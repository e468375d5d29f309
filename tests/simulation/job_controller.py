"""Kubernetes' controller of batch/v1 Jobs, as far as Jobs go whose pods do not fail."""

from collections import defaultdict
from itertools import count

from shared.api.batch import BATCH_JOB
from shared.api.objects import controller_reference, is_being_deleted
from shared.api.resources import POD
from shared.api.times import format_time

UID_LABEL = "batch.kubernetes.io/controller-uid"


class JobController:
    def __init__(self, world):
        self._kube, self._clock = world.kube, world.clock
        self._numbers = defaultdict(count)

    def sync(self, name):
        job = self._kube.get(BATCH_JOB, "default", name)
        if job is None or is_being_deleted(job):
            return
        spec, status = job["spec"], {}
        missing = spec["completions"] - len(self._pods(job, "succeeded"))
        active = self._pods(job, "active")
        if spec["suspend"]:
            for pod in active:
                self._kube.delete(POD, pod)
        else:
            status["startTime"] = job.get("status", {}).get("startTime", self._now())
            for _ in range(min(spec["parallelism"], missing) - len(active)):
                self._create_pod(job)
        if not missing:
            status["conditions"] = [{"type": "Complete", "status": "True"}]
        for state in ("active", "terminating", "succeeded"):
            status[state] = len(self._pods(job, state)) or None
        self._kube.patch(BATCH_JOB, job, {"status": status}, "status")

    def _now(self):
        return format_time(self._clock.now)

    def _pods(self, job, state):
        pods = self._kube.list(POD, labels=f"{UID_LABEL}={job['metadata']['uid']}")
        return [pod for pod in pods if _state_of(pod) == state]

    def _create_pod(self, job):
        name, uid, template = *map(job["metadata"].get, ("name", "uid")), job["spec"]["template"]
        metadata = template["metadata"] | {
            "name": f"{name}-{next(self._numbers[name])}",
            "namespace": "default",
            "labels": template["metadata"].get("labels", {}) | {UID_LABEL: uid},
            "ownerReferences": [controller_reference(BATCH_JOB, name, uid)],
        }
        self._kube.create(POD, {"metadata": metadata, "spec": template["spec"]})


def _state_of(pod):
    if (phase := pod["status"]["phase"]) in ("Succeeded", "Failed"):
        return phase.lower()
    return "terminating" if is_being_deleted(pod) else "active"
