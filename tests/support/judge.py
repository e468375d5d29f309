"""Judges a history of writes to the API server. It shares no logic with the controllers.

A worker that was paused may still send the one batch that it had decided on. So what is forbidden
is to act against a fact that was stored before the turn began.
"""

from collections import Counter, defaultdict
from math import inf

import orjson

from tests.support.fates import (
    QUEUE_LABEL,
    attempt_of,
    indexes,
    missed_triggers,
    phase_of,
    record_of,
    retries_due,
)
from tests.support.queues import is_true


class Judge:
    def __init__(self):
        self.violations = []
        self.ticks = {}
        """The jobs that schedules have made, by name."""
        self.submissions = set()
        """The ids that Ray has run."""
        self._jobs = {}
        self._batch_jobs = {}
        self._job_sets = {}
        self._parents = {}
        """By the uid of a JobSet's Job: that of the JobSet."""
        self._job_set_pods = {}
        """Each one that has not ended, with its queue."""
        self._failed_runs = defaultdict(set)
        self._forbidden_since = {}
        self._pods = {}
        self._queues = {}
        self._holdings = {}
        self._admitted_until = {}
        self._covered_until = defaultdict(dict)
        """By job and pod index: until when each Workload held quota for that pod."""

    def require(self, holds, complaint):
        if not holds:
            self.violations.append(complaint)

    def see(self, plural, old, new, time, turn_began):
        """`old` is None for a creation, and `new` for a removal."""
        if (new or old).get("apiVersion") == "batch/v1":
            plural = "batch_jobs"
        if rule := getattr(self, f"_see_{plural}", None):
            rule((new or old)["metadata"], old, new, time, turn_began)

    def see_submission(self, submission_id, time, turn_began):
        """Some head has begun to run it."""
        self.require(self._was_allowed(submission_id, turn_began), f"{submission_id} ran twice")
        self._forbid(submission_id, time)
        self.submissions.add(submission_id)

    def unfinished(self):
        """Why the jobs that exist have not all come to their known ends."""
        for job in self._jobs.values():
            name, status = job["metadata"]["name"], job.get("status", {})
            if phase_of(job) != "Completed":
                yield f"job {name} has not completed: {status.get('state')}"
        yield from missed_triggers(self._jobs.values())
        for job in self._batch_jobs.values():
            if not is_true(job, "Complete"):
                yield f"batch Job {job['metadata']['name']} has not completed: {job.get('status')}"
        for job_set in self._job_sets.values():
            if not is_true(job_set, "Completed"):
                yield f"JobSet {job_set['metadata']['name']} has not completed"

    def _forbid(self, what, time):
        self._forbidden_since.setdefault(what, time)

    def _was_allowed(self, what, turn_began):
        return turn_began <= self._forbidden_since.get(what, inf)

    def _see_jobs(self, metadata, old, new, time, turn_began):
        name, uid = metadata["name"], metadata["uid"]
        if not new or "deletionTimestamp" in metadata:
            self._forbid(uid, time)
            self._jobs.pop(uid, None)
            return
        self._jobs[uid] = new
        status = new.get("status", {})
        spent = status.get("retryCount", 0)
        self.require(spent <= retries_due(new), f"job {name} spent retry {spent} for no cause")
        if old and phase_of(old) == "Completed":
            self.require(phase_of(new) == "Completed", f"job {name} came back to life")
        for index in record_of(new, "succeeded"):
            pod = f"{name}-main-{index}"
            self._forbid((uid, pod, self._pods.get((uid, pod))), time)
        if not old and (owner := _owner(metadata)):
            self.require(self._was_allowed(owner, turn_began), f"a deleted schedule made {name}")
            self.require(self._was_allowed((owner, name), turn_began), f"tick {name} ran twice")
            self.ticks[name] = new

    def _see_cronjobs(self, metadata, old, new, time, turn_began):
        if not new or "deletionTimestamp" in metadata:
            self._forbid(metadata["uid"], time)
            return
        for run in new.get("status", {}).get("batchyard", {}).get("runs", ()):
            if run["outcome"] != "Pending":
                self._forbid((metadata["uid"], run["name"]), time)

    def _see_batch_jobs(self, metadata, old, new, time, turn_began):
        """Its start is a conditional write, so not even a paused worker may be late with it."""
        name, uid = metadata["name"], metadata["uid"]
        if parent := _owner(metadata):
            self._parents[uid] = parent
            return
        if not new or "deletionTimestamp" in metadata:
            self._batch_jobs.pop(uid, None)
            return
        self._batch_jobs[uid] = new
        if old and old["spec"]["suspend"] and not new["spec"]["suspend"]:
            admitted = self._admitted_until.get(uid) == inf
            self.require(admitted, f"batch Job {name} was started without quota")

    def _see_jobsets(self, metadata, old, new, time, turn_began):
        if not new or "deletionTimestamp" in metadata:
            self._job_sets.pop(metadata["uid"], None)
        else:
            self._job_sets[metadata["uid"]] = new

    def _count_job_set_pod(self, metadata, old, new):
        """Nobody can stop the pods that a Job makes between its JobSet's deletion and its own."""
        job_set = self._job_sets.get(self._parents.get(_owner(metadata)))
        if not new or new["status"]["phase"] in ("Succeeded", "Failed"):
            self._job_set_pods.pop(metadata["uid"], None)
        elif job_set and not old:
            queue = self._job_set_pods[metadata["uid"]] = job_set["metadata"]["labels"][QUEUE_LABEL]
            cohort = self._queues[queue][0]
            quota = sum(each[1] for each in self._queues.values() if each[0] == cohort)
            running = sum(self._queues[each][0] == cohort for each in self._job_set_pods.values())
            self.require(running <= quota, f"with {metadata['name']}, running pods exceed quota")

    def _see_rayjobs(self, metadata, old, new, time, turn_began):
        name, uid = metadata["name"], metadata["uid"]
        if not new or "deletionTimestamp" in metadata:
            self._forbid(uid, time)
            return
        status, failed = new.get("status", {}), self._failed_runs[uid]
        if status.get("failed"):
            failed.add(status["batchyard"]["attempts"])
        complaint = f"RayJob {name} failed for no cause: {status.get('message')}"
        self.require(len(failed) <= retries_due(new), complaint)

    def _see_rayclusters(self, metadata, old, new, time, turn_began):
        if not new or "deletionTimestamp" in metadata:
            self._forbid(metadata["uid"], time)
        elif not old:
            allowed = self._was_allowed(_owner(metadata), turn_began)
            self.require(allowed, f"a deleted RayJob got cluster {metadata['name']}")

    def _see_pods(self, metadata, old, new, time, turn_began):
        if _owner(metadata) in self._parents:
            self._count_job_set_pod(metadata, old, new)
        if old or "batch.kubernetes.io/controller-uid" in metadata.get("labels", {}):
            return  # Kubernetes makes the pods of a batch Job.
        name, owner, attempt = metadata["name"], _owner(metadata), attempt_of(new)
        self._pods[owner, name] = max(attempt, self._pods.get((owner, name), 0))
        self.require(self._was_allowed(owner, turn_began), f"a deleted job got pod {name}")
        again = not self._was_allowed((owner, name, attempt), turn_began)
        self.require(not again, f"pod {name} ran again after it had succeeded")
        job = self._jobs.get(owner)
        if job and QUEUE_LABEL in job["metadata"].get("labels", {}):
            until = self._covered_until[owner, int(name.rpartition("-")[2])].values()
            admitted = max(until, default=-inf) >= turn_began
            self.require(admitted, f"pod {name} was created without quota")
        elif job:
            self.require(attempt <= retries_due(job), f"pod {name} was replaced for no cause")

    def _see_clusterqueues(self, metadata, old, new, time, turn_began):
        name = metadata["name"]
        if new:
            quota = new["spec"]["resourceGroups"][0]["flavors"][0]["resources"][0]["nominalQuota"]
            self._queues[name] = new["spec"].get("cohortName", name), int(quota)
        else:
            held = [each for each, (queue, _) in self._holdings.items() if queue == name]
            self.require(not held, f"ClusterQueue {name} went while it held {held}")
            self._queues[name] = *self._queues[name], "gone"

    def _see_workloads(self, metadata, old, new, time, turn_began):
        name, job = metadata["name"], metadata["labels"]["kueue.x-k8s.io/job-uid"]
        is_twice = not old and self._parents.get(job) in self._job_sets
        self.require(not is_twice, f"{name} charges a Job that its JobSet is charged for")
        held = self._holdings.pop(name, None)
        admission = new and not is_true(new, "Finished") and new.get("status", {}).get("admission")
        self._note_covered_pods(job, name, old, new if admission else None, time)
        if not admission:
            if held:
                self._admitted_until[job] = time
                has_finished = new and is_true(new, "Finished")
                in_use = not has_finished and _may_run(self._batch_jobs.get(job))
                self.require(not in_use, f"{name} gave back quota that its batch Job still uses")
            return
        self._admitted_until[job] = inf
        queue = admission["clusterQueue"]
        reclaimed = sum(each["count"] for each in new["status"].get("reclaimablePods", ()))
        asked = sum(each["count"] for each in new["spec"]["podSets"])
        self._holdings[name] = queue, min(_count(admission), asked - reclaimed)  # A CPU each.
        cohort, _, *gone = self._queues[queue]
        self.require(not gone, f"{name} was admitted to ClusterQueue {queue}, which is gone")
        balance = Counter()
        for each, quota, *_ in self._queues.values():
            balance[each] += quota
        for each, amount in self._holdings.values():
            balance[self._queues[each][0]] -= amount
        self.require(balance[cohort] >= 0, f"{name} exceeds the quota of {cohort}")

    def _note_covered_pods(self, job, name, old, admitted, time):
        for index in _covered(old):
            until = self._covered_until[job, index]
            until[name] = min(time, until.get(name, -inf))
        covered = _covered(admitted)
        if covered and len(covered) <= _count(admitted["status"]["admission"]):
            for index in covered:
                self._covered_until[job, index][name] = inf


def _covered(workload):
    annotations = workload["metadata"].get("annotations", {}) if workload else {}
    return indexes(
        orjson.loads(annotations.get("batchyard.io/pods", "{}")).get("main", {}).get("main", "")
    )


def _count(admission):
    return sum(each["count"] for each in admission["podSetAssignments"])


def _may_run(batch_job):
    if batch_job is None or is_true(batch_job, "Complete"):
        return False
    return not batch_job["spec"]["suspend"] or batch_job.get("status", {}).get("active")


def _owner(metadata):
    return next((owner["uid"] for owner in metadata.get("ownerReferences", ())), None)
