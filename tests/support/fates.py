"""Jobs whose pods say how they will end, so that the right outcome is known beforehand."""

from tests.support.jobs import job as plain_job
from tests.support.jobs import on, task
from tests.support.ray import ray_job

FATES = "test.batchyard.io/fates"
RETRIES = "test.batchyard.io/retries"
QUEUE_LABEL = "kueue.x-k8s.io/queue-name"
ATTEMPT = "batchyard.io/attempt"
HANG = -1


def fated_job(name, replicas, fates=(), action="RestartJob", queue=None, **spec):
    """Pod 0 ends with `fates[attempt]`, and then succeeds. Each fate must cost one retry.

    Every event restarts something, so an event of our own making would show as one retry too many.
    """
    main = task(replicas=replicas)
    main["template"]["metadata"] = {"annotations": {FATES: " ".join(map(str, fates))}}
    main["template"]["spec"]["containers"][0]["resources"] = {"requests": {"cpu": "1"}}
    policies = [on("PodFailed", action), on("PodEvicted", action)]
    made = plain_job(main, name=name, policies=policies, maxRetry=20, restartDelaySeconds=0, **spec)
    made["metadata"]["annotations"] = {RETRIES: str(len(fates))}
    made["metadata"]["labels"] = {QUEUE_LABEL: queue} if queue else {}
    return made


def fated_cron_job(seconds, **spec):
    made = fated_job("cron", 1)
    template = {"metadata": {"annotations": {RETRIES: "0"}}, "spec": made["spec"]}
    spec |= {"schedule": f"@every {seconds}s", "jobTemplate": template}
    return made | {"kind": "CronJob", "spec": spec}


def queued_batch_job(name, pods, fates=(), queue=None):
    made = fated_job(name, pods, fates, queue=queue)
    template = made["spec"]["tasks"][0]["template"]
    spec = {"parallelism": pods, "completions": pods, "suspend": True, "template": template}
    return made | {"apiVersion": "batch/v1", "kind": "Job", "spec": spec}


def fated_ray_job(name, seconds, loses_a_head=False, **spec):
    """Its driver succeeds after `seconds`, so only the loss of a head may fail a run."""
    made = ray_job(f"sleep {seconds}", name, **spec)
    made["metadata"] |= {"namespace": "default", "annotations": {RETRIES: str(int(loses_a_head))}}
    return made


def retries_due(job):
    return int(job["metadata"]["annotations"][RETRIES])


def missed_triggers(jobs):
    for job in jobs:
        if phase_of(job) == "Completed" and job["status"].get("retryCount", 0) < retries_due(job):
            yield f"job {job['metadata']['name']} missed a trigger"


def attempt_of(pod):
    return int(pod["metadata"].get("annotations", {}).get(ATTEMPT, 0))


def exit_code_of(pod):
    metadata = pod["metadata"]
    fates = metadata["annotations"][FATES].split() if metadata["name"].endswith("-0") else []
    return int(next(iter(fates[attempt_of(pod) :]), 0))


def indexes(text):
    ranges = (part.split("-") for part in text.split(",") if part)
    return {index for ends in ranges for index in range(int(ends[0]), int(ends[-1]) + 1)}


def record_of(job, field):
    tasks = job.get("status", {}).get("batchyard", {}).get("tasks", {})
    return indexes(tasks.get("main", {}).get(field, ""))


def phase_of(job):
    return job.get("status", {}).get("state", {}).get("phase")
