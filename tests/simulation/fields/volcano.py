"""A change to each field of Volcano's kinds."""

from shared.api.kueue.common import QUEUE_LABEL
from shared.api.objects import controller_reference
from shared.api.volcano.command import COMMAND
from shared.api.volcano.job import JOB
from shared.api.volcano.queue import QUEUE
from tests.simulation.fields.scenario import FIRST_UID, Scenario
from tests.support.jobs import cron_job, job, on, task
from tests.support.queues import cluster_queue, flavor, local_queue


def _annotated(job_task, **annotations):
    job_task["template"]["metadata"] = {"annotations": annotations}
    return job_task


def _ending(code, name="main", after=1, **fields):
    """A task whose pods exit. Other tasks' pods run until they are deleted."""
    return _annotated(task(name, **fields), exit=f"{code} {after}")


def _object(resource, **fields):
    kind = {"apiVersion": resource.api_version, "kind": resource.kind}
    return kind | {"metadata": {"name": "it"}} | fields


def _queued(manifest):
    manifest["metadata"]["labels"] = {QUEUE_LABEL: "main"}
    return manifest


def _policy_changes(path):
    return {
        f"{path}[].action": "AbortJob",
        f"{path}[].event": "PodEvicted",
        f"{path}[].timeout": "5s",
    }


def _cron_job(job_task, **spec):
    return cron_job("@every 4s", jobTemplate={"spec": job(job_task)["spec"]}, **spec)


_RESTART = [on("PodFailed", "RestartJob")]
_BY_LIST = [{"events": ["PodFailed"], "action": "AbortJob"}]
_BY_CODE = [on(1, "AbortJob")]
_CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
_PARTITIONS = {"totalPartitions": 2, "partitionSize": 1}
_CLOSE = {"networkTopology": {"mode": "hard"}}
_AFTER_BOTH = {"name": ["first", "never"], "waitFor": "Completed"}
_TARGET = controller_reference(JOB, "train", FIRST_UID)

SCENARIOS = [
    Scenario(
        "that runs",
        job(task(replicas=2), volumes=[{"mountPath": "/data", "volumeClaim": _CLAIM}]),
        {
            "spec.tasks[].name": "other",
            "spec.tasks[].replicas": 3,
            "spec.tasks[].minAvailable": 1,
            "spec.tasks[].template.metadata.labels": {"team": "a"},
            "spec.tasks[].template.metadata.annotations": {"team": "a"},
            "spec.tasks[].template.spec.hostname": "a",
            "spec.minAvailable": 1,
            "spec.suspend": True,
            "spec.activeDeadlineSeconds": 5,
            "spec.queue": "other",
            "spec.schedulerName": "other",
            "spec.priorityClassName": "high",
            "spec.plugins": {"env": []},
            "spec.volumes[].mountPath": "/other",
            "spec.volumes[].volumeClaim.storageClassName": "fast",
        },
    ),
    Scenario(
        "with an existing claim",
        job(volumes=[{"mountPath": "/data", "volumeClaimName": "data"}]),
        {"spec.volumes[].volumeClaimName": "other"},
    ),
    Scenario("that completes", job(_ending(0)), {"spec.ttlSecondsAfterFinished": 1}),
    Scenario("that half succeeds", job(_ending(0), task("other")), {"spec.minSuccess": 1}),
    Scenario(
        "that restarts",
        job(_ending(1), policies=_RESTART),
        {"spec.maxRetry": 1, "spec.restartDelaySeconds": 30, **_policy_changes("spec.policies")},
    ),
    Scenario(
        "whose task has a policy",
        job(_ending(1, policies=_RESTART)),
        _policy_changes("spec.tasks[].policies"),
    ),
    Scenario(
        "whose containers restart",
        job(_annotated(task(), restarts="1"), policies=[on("TaskFailed", "AbortJob")]),
        {"spec.tasks[].maxRetry": 1},
    ),
    Scenario(
        "with events", job(_ending(1), policies=_BY_LIST), {"spec.policies[].events": ["Unknown"]}
    ),
    Scenario(
        "whose task has events",
        job(_ending(1, policies=_BY_LIST)),
        {"spec.tasks[].policies[].events": ["Unknown"]},
    ),
    Scenario(
        "with an exit code", job(_ending(1), policies=_BY_CODE), {"spec.policies[].exitCode": 2}
    ),
    Scenario(
        "whose task has an exit code",
        job(_ending(1, policies=_BY_CODE)),
        {"spec.tasks[].policies[].exitCode": 2},
    ),
    Scenario(
        "in stages",
        job(task(dependsOn=_AFTER_BOTH), _ending(0, "first"), task("never")),
        {
            "spec.tasks[].dependsOn.name": ["first"],
            "spec.tasks[].dependsOn.iteration": "any",
            "spec.tasks[].dependsOn.waitFor": "Ready",
        },
    ),
    Scenario(
        "with network topologies",
        _queued(job(task(replicas=2, partitionPolicy=_PARTITIONS | _CLOSE), **_CLOSE)),
        {
            f"{parent}.networkTopology.{name}": value
            for parent in ("spec", "spec.tasks[].partitionPolicy")
            for name, value in (
                ("mode", "soft"),
                ("highestTierAllowed", 2),
                ("highestTierName", "a"),
            )
        },
        before=[flavor(), cluster_queue("main", cpu=1), local_queue("main")],
    ),
    Scenario(
        "in partitions",
        job(task(replicas=2, partitionPolicy=_PARTITIONS)),
        {
            "spec.tasks[].partitionPolicy.partitionSize": 2,
            "spec.tasks[].partitionPolicy.minPartitions": 1,
        },
    ),
    Scenario(
        "to abort a job",
        _object(COMMAND, action="AbortJob", target=_TARGET),
        {
            "action": "TerminateJob",
            "target.apiVersion": "batch/v1",
            "target.kind": "Queue",
            "target.name": "other",
            "target.uid": "other",
            "reason": "Maintenance",
            "message": "The nodes are being replaced.",
        },
        before=[job()],
    ),
    Scenario(
        "with a share",
        _object(QUEUE, spec={"deserved": {"cpu": 4}}),
        {
            "spec.capability": {"cpu": 8},
            "spec.deserved": {"cpu": 2},
            "spec.guarantee.resource": {"cpu": 1},
            "spec.reclaimable": False,
            "spec.dequeueStrategy": "fifo",
            "spec.weight": 2,
        },
    ),
    Scenario(
        "whose jobs run",
        _cron_job(task()),
        {
            "spec.schedule": "@every 7s",
            "spec.concurrencyPolicy": "Forbid",
            "spec.suspend": True,
            "spec.jobTemplate.metadata.labels": {"team": "a"},
            "spec.jobTemplate.metadata.annotations": {"team": "a"},
            "spec.jobTemplate.metadata.finalizers": ["example.com/keep"],
            "spec.jobTemplate.spec.anyField": 1,
        },
    ),
    Scenario("that is daily", cron_job("0 3 * * *"), {"spec.timeZone": "Asia/Tokyo"}),
    Scenario(
        "whose ticks wait",
        _cron_job(_ending(0, after=5), concurrencyPolicy="Forbid"),
        {"spec.startingDeadlineSeconds": 1},
    ),
    Scenario("whose jobs succeed", _cron_job(_ending(0)), {"spec.successfulJobsHistoryLimit": 0}),
    Scenario("whose jobs fail", _cron_job(_ending(1)), {"spec.failedJobsHistoryLimit": 0}),
]
