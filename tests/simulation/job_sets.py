"""JobSets, and their operator. Their Jobs inherit the queue label, and must not be charged."""

from shared.api.batch import BATCH_JOB
from shared.api.objects import controller_reference, is_being_deleted
from shared.api.resources import Resource
from tests.support.fates import queued_batch_job
from tests.support.queues import is_true

JOB_SET = Resource("jobset.x-k8s.io/v1alpha2", "JobSet", "jobsets")
NAME_LABEL = "jobset.sigs.k8s.io/jobset-name"


def queued_job_set(name, pods, fates, queue):
    """It has a Job for each pod, and is suspended, as a policy would make it."""
    job = queued_batch_job(name, 1, fates, queue=queue)
    template = {"metadata": {"labels": job["metadata"]["labels"]}, "spec": job["spec"]}
    replicated = [
        {"name": role, "replicas": replicas, "template": template}
        for role, replicas in (("leader", 1), ("workers", pods - 1))
    ]
    return JOB_SET.manifest(job["metadata"], spec={"suspend": True, "replicatedJobs": replicated})


class JobSetController:
    def __init__(self, world):
        self._kube = world.kube

    def sync(self, name):
        job_set = self._kube.get(JOB_SET, "default", name)
        if job_set is None or is_being_deleted(job_set):
            return
        statuses, spec = [], job_set["spec"]
        for each in spec["replicatedJobs"]:
            jobs = [self._sync_job(job_set, each, index) for index in range(each["replicas"])]
            done = sum(is_true(job, "Complete") for job in jobs)
            active = 0 if spec["suspend"] else len(jobs) - done
            counts = {"active": active, "ready": active, "succeeded": done}
            statuses.append({"name": each["name"]} | counts)
        status = {"replicatedJobsStatus": statuses}
        if [s["succeeded"] for s in statuses] == [j["replicas"] for j in spec["replicatedJobs"]]:
            status["conditions"] = [{"type": "Completed", "status": "True"}]
        self._kube.patch(JOB_SET, job_set, {"status": status}, "status")

    def _sync_job(self, job_set, replicated, index):
        parent, template = job_set["metadata"], replicated["template"]
        name = f"{parent['name']}-{replicated['name']}-{index}"
        spec = template["spec"] | {"suspend": job_set["spec"]["suspend"]}
        marks = spec["template"].get("metadata", {})
        labels = marks.get("labels", {}) | {NAME_LABEL: parent["name"]}
        spec["template"] = spec["template"] | {"metadata": marks | {"labels": labels}}
        if job := self._kube.get(BATCH_JOB, "default", name):
            return self._kube.patch(BATCH_JOB, job, {"spec": spec})
        metadata = {
            "name": name,
            "namespace": "default",
            "labels": template["metadata"]["labels"] | {NAME_LABEL: parent["name"]},
            "ownerReferences": [controller_reference(JOB_SET, parent["name"], parent["uid"])],
        }
        return self._kube.create(BATCH_JOB, BATCH_JOB.manifest(metadata, spec=spec))
