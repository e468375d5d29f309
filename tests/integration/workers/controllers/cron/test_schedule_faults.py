"""A tick runs at most once, and the latest is never lost."""

from collections import Counter
from dataclasses import replace

import pytest

from shared.api.ray.cluster import RAY_CLUSTER
from shared.api.ray.cron_job import RAY_CRON_JOB
from shared.api.ray.job import RAY_JOB
from shared.api.schedule import TRIGGER_ANNOTATION
from shared.api.volcano.cron_job import CRON_JOB
from shared.api.volcano.job import JOB
from shared.errors import Unreachable
from shared.kube.client import Kube
from tests.support.jobs import cron_job
from tests.support.ray import (
    edit,
    on_cluster,
    ray_cluster,
    ray_cron_job,
    ray_job,
    run_spec,
    wait_for_runs,
    wait_for_status,
)
from tests.support.stepping import Stepper
from tests.support.waiting import eventually
from workers.controllers.cron.controller import CRON_JOBS


def test_two_beats_and_killed_workers_run_no_tick_twice(ns, ray, deployment, empty_redis, tmp_path):
    schedules = {"in-place": RAY_JOB, "cron": RAY_CRON_JOB}
    notes = {name: f"echo $BATCHYARD_SCHEDULED_TIME >> {tmp_path}/{name}" for name in schedules}
    deployment.start("watch")
    ns.create(RAY_CLUSTER, ray_cluster())
    ns.create(RAY_JOB, ray_job(notes["in-place"], "in-place", schedule="@every 1s", **on_cluster()))
    template = run_spec(notes["cron"], **on_cluster())
    ns.create(RAY_CRON_JOB, ray_cron_job("@every 2s", job=template, successfulJobsHistoryLimit=0))

    def ran(name):
        return (tmp_path / name).read_text().split() if (tmp_path / name).exists() else []

    for loses_redis in (False, True):
        before = {name: len(ran(name)) for name in schedules}
        victims = [deployment.start(role) for role in ("beat", "beat", "worker")]
        eventually(lambda before=before: all(len(ran(n)) >= before[n] + 2 for n in schedules), 90)
        for process in victims:
            process.kill()
        if loses_redis:
            empty_redis.flushall()
    killed_after = max(ran("cron") + ran("in-place"))
    for role in ("beat", "worker"):
        deployment.start(role)
    eventually(lambda: all(max(ran(name)) > killed_after for name in schedules), 90)

    for name, resource in schedules.items():
        edit(ns, resource, name, suspend=True)
        resting = {"active": None} if name == "cron" else {"jobDeploymentStatus": "Scheduled"}
        status = wait_for_status(ns, resource, name, nextScheduleTime=None, **resting)
        runs = [run for run in status["batchyard"]["runs"] if run["outcome"] != "Missed"]
        assert {run["outcome"] for run in runs} == {"Succeeded"}
        assert {run["scheduledTime"] for run in runs} <= set(ran(name))
        assert set(Counter(ran(name)).values()) == {1}
    assert ns.events("SkippedTicks")


class LosesCreates(Kube):
    """Each create of a job fails without an answer: before it lands, or after."""

    def __init__(self, kube, lands):
        super().__init__(kube.transport)
        self.lands, self.manifest = lands, None

    def create(self, resource, obj, **options):
        if resource != JOB:
            return super().create(resource, obj, **options)
        self.manifest = obj
        if self.lands:
            super().create(resource, obj)
        raise Unreachable("no answer")


@pytest.fixture
def stepper(ns, kube, empty_redis):
    created = ns.create(CRON_JOB, cron_job("@every 8760h"))
    trigger = {TRIGGER_ANNOTATION: created["metadata"]["creationTimestamp"]}
    kube.patch(CRON_JOB, created, {"metadata": {"annotations": trigger}})
    return Stepper(CRON_JOBS, kube, empty_redis)


def fail_one_turn(stepper, kube, lands):
    healthy, faulty = stepper.runner, LosesCreates(kube, lands)
    stepper.runner = replace(healthy, kube=faulty)
    assert any(each.endswith("SyncFailed: no answer") for each in stepper.run_turns())
    stepper.runner = healthy
    return faulty.manifest


def test_a_job_that_came_and_went_before_it_was_recorded_is_not_made_again(ns, kube, stepper):
    fail_one_turn(stepper, kube, lands=True)
    stepper.relist()
    ns.clear(JOB)

    stepper.catch_up()
    stepper.catch_up()

    wait_for_runs(ns, CRON_JOB, "cron", "Deleted", seconds=0)
    assert not kube.list(JOB, ns.name)


def test_a_pending_run_is_started_later_and_a_stale_create_is_removed(ns, kube, stepper):
    stale = fail_one_turn(stepper, kube, lands=False)
    stepper.catch_up()
    stepper.catch_up()
    wait_for_runs(ns, CRON_JOB, "cron", "Running", seconds=0)
    ns.clear(JOB)
    stepper.catch_up()

    kube.create(JOB, stale)
    stepper.catch_up()

    assert not kube.list(JOB, ns.name)
