"""How a job's activeDeadlineSeconds becomes its Workloads' time limit."""

import pytest

from shared.api.kueue.backfill import BACKFILLED, DEADLINE_ANNOTATION
from shared.api.volcano.job import Job
from tests.support.jobs import job, on, task
from workers.controllers.volcano_job.quota import quota_request
from workers.jobframework.job_labels import workload_patch
from workers.jobframework.request import QuotaRequest


def within(seconds, name="main", **fields):
    return task(name, pod={"activeDeadlineSeconds": seconds}, **fields)


@pytest.mark.parametrize(
    ("manifest", "seconds"),
    [
        (job(), None),
        (job(activeDeadlineSeconds=60), 60),
        (job(within(10), within(20, "other"), activeDeadlineSeconds=60), 20),
        (job(within(90), activeDeadlineSeconds=60), 60),
        (job(within(10), task("other")), None),
        (job(within("10")), None),
        (job(within(10), policies=[on("PodFailed", "RestartJob")]), None),
        (job(within(10), within(10, "later", dependsOn={"name": ["main"]})), None),
    ],
)
def test_a_volcano_jobs_limit(manifest, seconds):
    read = Job.read(manifest)

    assert quota_request(read, read.status).active_deadline_seconds == seconds


@pytest.mark.parametrize(
    ("status", "follows"),
    [
        ({}, True),
        ({"admission": {}}, True),
        ({"conditions": [{"type": BACKFILLED, "status": "True"}]}, True),
        ({"admission": {}, "conditions": [{"type": BACKFILLED, "status": "True"}]}, False),
    ],
)
def test_a_raised_deadline_is_followed_unless_the_job_passed_on_the_old_one(status, follows):
    metadata = {"annotations": {DEADLINE_ANNOTATION: "60"}}
    workload = {"metadata": metadata, "spec": {"priority": 0, "podSets": []}, "status": status}

    patch = workload_patch(None, job(), QuotaRequest(active_deadline_seconds=900), workload)

    assert patch == ({"metadata": {"annotations": {DEADLINE_ANNOTATION: "900"}}} if follows else {})
