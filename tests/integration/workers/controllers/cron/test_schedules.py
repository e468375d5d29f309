"""Schedules of all three kinds, woken by beat, and the commands that work with them."""

import json

import pytest

from shared.api.ray.cluster import RAY_CLUSTER
from shared.api.ray.cron_job import RAY_CRON_JOB
from shared.api.ray.job import RAY_JOB
from shared.api.volcano.cron_job import CRON_JOB
from shared.api.volcano.job import JOB
from shared.kube.errors import ApiError
from tests.support.examples import EXAMPLES, ON_THE_RAY_STAND_IN
from tests.support.jobs import cron_job, job, task
from tests.support.kubelet import exited
from tests.support.ray import (
    cluster_spec,
    edit,
    group,
    on_cluster,
    ray_cluster,
    ray_cron_job,
    ray_job,
    run_spec,
    wait_for_job,
    wait_for_runs,
    wait_for_status,
)
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("running", "ray")

RARELY = "@every 8760h"


def names(ns, resource):
    return [each["metadata"]["name"] for each in ns.kube.list(resource, ns.name)]


def test_a_scheduled_job_rests_without_a_cluster_until_it_is_triggered(ns, cli):
    entrypoint = "echo for $BATCHYARD_SCHEDULED_TIME; exit 3"
    ns.create(RAY_JOB, ray_job(entrypoint, schedule=RARELY))
    assert wait_for_job(ns, "Scheduled", jobStatus="SCHEDULED")["nextScheduleTime"]
    assert not names(ns, RAY_CLUSTER)

    started = cli("trigger", "train")

    [run] = wait_for_runs(ns, RAY_JOB, "train", "Failed")
    wait_for_job(ns, "Scheduled", lastScheduleTime=None)
    assert started.out == f"rayjob/train started run {run['name']}\n"
    assert cli("logs", "train").out == f"for {run['scheduledTime']}\n"
    listed = cli("schedules").out.splitlines()[1]
    assert listed.split()[:6] == ["rayjob/train", "@every", "8760h", "UTC", "in", "364d"]
    assert listed.endswith("overdue: 1 failed")
    assert cli("schedules", "train").out.endswith(f"for {run['scheduledTime']}\n")
    assert "there is no schedule other" in cli("trigger", "other").err


def test_runs_share_a_cluster_and_an_edit_applies_from_the_next(ns, ray, tmp_path):
    waits = f"until [ -e {tmp_path}/go ]; do sleep 0.1; done"
    ns.create(RAY_JOB, ray_job(waits, schedule="@every 1s"))
    first = wait_for_job(ns, "Running", jobStatus="RUNNING")

    edit(ns, RAY_JOB, "train", entrypoint="echo new", activeDeadlineSeconds=600)
    (tmp_path / "go").touch()

    runs = wait_for_runs(ns, RAY_JOB, "train", "Succeeded", 2)
    drivers = ray.head_of(first).drivers
    assert [drivers[run["name"]].request["entrypoint"] for run in runs[:2]] == [waits, "echo new"]
    edit(ns, RAY_JOB, "train", rayClusterSpec=cluster_spec(group()))
    eventually(
        lambda: len(ns.pods()) == 2 and first["rayClusterName"] not in names(ns, RAY_CLUSTER)
    )


def test_replace_stops_the_run_in_ray_before_the_next(ns, ray, cli):
    ns.create(RAY_JOB, ray_job("sleep 600", schedule=RARELY, concurrencyPolicy="Replace"))
    cli("trigger", "train")
    first = wait_for_job(ns, "Running", jobStatus="RUNNING")

    cli("trigger", "train")

    wait_for_runs(ns, RAY_JOB, "train", "Replaced")
    second = wait_for_job(ns, "Running", jobStatus="RUNNING")
    drivers = ray.head_of(first).drivers
    assert [drivers[each["jobId"]].stopped for each in (first, second)] == [True, False]


@pytest.mark.parametrize(
    ("resource", "manifest"),
    [
        (RAY_JOB, ray_job(name="cron", schedule="0 0 30 2 *")),
        (RAY_CRON_JOB, ray_cron_job("0 0 30 2 *")),
        (CRON_JOB, cron_job("0 0 30 2 *")),
    ],
    ids=["RayJob", "RayCronJob", "CronJob"],
)
def test_a_bad_schedule_is_named_and_recovers(ns, resource, manifest):
    ns.create(resource, manifest)
    [message] = eventually(lambda: ns.events("InvalidSchedule"))
    assert "none of its months has a day 30" in message
    assert ns.get(resource, "cron")["status"]["batchyard"] == {"problem": message}

    edit(ns, resource, "cron", schedule="@every 1s")

    wait_for_runs(ns, resource, "cron", "Running")
    assert "problem" not in ns.get(resource, "cron")["status"]["batchyard"]


def test_a_ray_cron_job_makes_jobs_and_prunes_them(ns, ray):
    ns.create(RAY_CLUSTER, ray_cluster())
    template = run_spec("echo $BATCHYARD_SCHEDULED_TIME", jobId="report", **on_cluster())
    spec = {"successfulJobsHistoryLimit": 1, "jobMetadata": {"labels": {"team": "a"}}}
    ns.create(RAY_CRON_JOB, ray_cron_job("@every 2s", job=template, **spec))

    wait_for_runs(ns, RAY_CRON_JOB, "cron", "Succeeded", 2)
    edit(ns, RAY_CRON_JOB, "cron", suspend=True)

    status = wait_for_status(ns, RAY_CRON_JOB, "cron", active=None, nextScheduleTime=None)
    last = [run for run in status["batchyard"]["runs"] if run["outcome"] == "Succeeded"][-1]
    eventually(lambda: names(ns, RAY_JOB) == [last["name"]])
    kept = ns.get(RAY_JOB, last["name"])
    assert kept["metadata"]["labels"] == {"team": "a", "ray.io/cronjob-name": "cron"}
    driver = ray.head_of(kept["status"]).drivers[last["name"].replace("cron", "report")]
    assert driver.logs == f"{last['scheduledTime']}\n"


def test_a_volcano_cron_job_waits_under_forbid_and_its_template_can_be_edited(ns, cli):
    ns.create(CRON_JOB, cron_job(RARELY, concurrencyPolicy="Forbid"))
    cli("trigger", "cron")
    [(name, pod)] = ns.wait_for_pods(1).items()
    [run] = wait_for_runs(ns, CRON_JOB, "cron", "Running")
    assert name == f"{run['name']}-main-0"
    assert pod["spec"]["containers"][0]["env"][0]["value"] == run["scheduledTime"]

    assert f"when {run['name']} has ended" in cli("trigger", "cronvcjob/cron").out
    edit(ns, CRON_JOB, "cron", jobTemplate={"spec": job(task("edited"))["spec"]})
    assert names(ns, JOB) == [run["name"]]
    ns.set_pod_status(pod, exited(0))

    eventually(lambda: any(name.endswith("-edited-0") for name in ns.pods()))
    assert ns.get(CRON_JOB, "cron")["status"]["lastSuccessfulTime"]


def test_a_job_that_the_api_server_refuses_is_named_and_made_once_corrected(ns):
    too_long = {"spec": job(task("t" * 50))["spec"]}
    ns.create(CRON_JOB, cron_job("@every 1s", concurrencyPolicy="Forbid", jobTemplate=too_long))
    assert "longer than 63" in eventually(lambda: ns.events("FailedCreate"))[0]

    edit(ns, CRON_JOB, "cron", jobTemplate={"spec": job()["spec"]})

    wait_for_runs(ns, CRON_JOB, "cron", "Running")


def test_the_ray_examples_do_what_they_say(ns, cli):
    submitted = cli("submit", *(EXAMPLES / name for name in ON_THE_RAY_STAND_IN))
    assert submitted.code == 0, submitted.err
    edit(ns, RAY_JOB, "nightly", submissionMode="HTTPMode")  # No node here runs a submitter.

    for triggering in [cli.start("trigger", name) for name in ("nightly", "refresh")]:
        assert triggering.finish().code == 0

    wait_for_status(ns, RAY_CLUSTER, "standing", state="ready", readyWorkerReplicas=1)
    wait_for_runs(ns, RAY_JOB, "nightly", "Succeeded")
    wait_for_runs(ns, RAY_CRON_JOB, "refresh", "Succeeded")
    listed = json.loads(cli("schedules", "-o", "json").out)["items"]
    assert ["nextScheduleTime" in each["status"] for each in listed] == [True, True]


def test_an_idle_schedule_takes_no_turns(ns, running):
    idle = ns.create(RAY_JOB, ray_job(schedule=RARELY))["metadata"]["uid"]
    wait_for_job(ns, "Scheduled")
    ns.create(CRON_JOB, cron_job("@every 1s"))

    def turns_after(ticks):
        wait_for_runs(ns, CRON_JOB, "cron", "Running", ticks)
        return [turn for turn in running.records("turn") if idle in turn["key"]]

    assert turns_after(3) == turns_after(6)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rayClusterSpec": None}, "give rayClusterSpec, or a clusterSelector"),
        ({"schedule": "@daily"}, "cannot be added or removed"),
        ({"concurrencyPolicy": "Allow"}, "supported values"),
        ({"ttlSecondsAfterFinished": 5}, "has no effect unless"),
        ({"backoffLimit": 1} | on_cluster(), "must be 0 with a clusterSelector"),
        ({"submissionMode": "SidecarMode", "submitterConfig": {}}, "SidecarMode takes no"),
        ({"deletionStrategy": {"onSuccess": {"policy": "DeleteSelf"}}}, "give either"),
        ({"jobId": "../other"}, "should match"),
    ],
)
def test_the_api_server_refuses(ns, change, message):
    ns.create(RAY_JOB, ray_job(suspend=True))
    with pytest.raises(ApiError, match=message):
        edit(ns, RAY_JOB, "train", **change)
