"""What Flower's search finds, for each kind of job."""

import html
import re
from pathlib import Path

import pytest
import urllib3

from shared.api.batch import BATCH_JOB
from shared.api.kueue.common import QUEUE_LABEL
from shared.api.ray.job import RAY_JOB
from shared.api.schedule import TRIGGER_ANNOTATION
from shared.api.volcano.cron_job import CRON_JOB
from shared.api.volcano.job import JOB
from tests.support.jobs import cpus, cron_job, job, task
from tests.support.kubelet import exited
from tests.support.kubelet import running as pod_running
from tests.support.ray import ray_job
from tests.support.waiting import eventually


class Flower:
    def __init__(self, log):
        self.url = re.search(r"Visit me at (http://\S+?:\d+)", log)[1]
        self.password = Path(re.search(r"password in (\S+)", log)[1]).read_text().strip()

    def get(self, path, **fields):
        headers = urllib3.make_headers(basic_auth=f"admin:{self.password}")
        return urllib3.request("GET", self.url + path, fields=fields, headers=headers)

    def rows(self, search):
        """Oldest first."""
        query = {"search[value]": search, "order[0][column]": 0, "columns[0][data]": "received"}
        return self.get("/tasks/datatable", draw=1, start=0, length=99, **query).json()["data"]

    def wait_for(self, search, last):
        def results():
            found = [row["summary"] or "" for row in self.rows(search)]
            assert any(re.fullmatch(last, each) for each in found[-1:]), found
            return found

        return eventually(results)


@pytest.fixture(scope="module")
def flower(running):
    flower = Flower(running.start("flower").wait_for("Visit me").log)
    eventually(lambda: flower.get("/api/workers", status=1).json())
    return flower


def test_a_volcano_job_has_a_row_for_each_change_and_no_other(ns, flower):
    created = ns.create(JOB, job(task("worker", 2)))
    for pod in ns.wait_for_pods(2).values():
        ns.set_pod_status(pod, pod_running())
    ns.wait_for_job(phase="Running")
    ns.set_pod_status(ns.wait_for_pod("train-worker-0"), exited(0))
    ns.set_pod_status(ns.wait_for_pod("train-worker-1"), exited(137))

    (failure,) = flower.wait_for(f"{ns.name}/train Failed", "Running to Failed: .*worker-1.*137")
    ns.kube.delete(JOB, created)

    history = flower.wait_for(f"{ns.name}/train", "Deleted")
    assert history[0].endswith("; created 2 pods")
    assert any(row.startswith("Pending to Running: ") for row in history)
    assert history[-2] == failure
    assert len(set(history)) == len(history)
    assert [row["args"] for row in flower.rows(f"{ns.name} state:FAILURE")] == [
        f"jobs {ns.name}/train"
    ]


def test_a_batch_job_says_when_it_starts_and_why_it_failed(ns, team, flower):
    team.open(cpu=1)
    spec = {"backoffLimit": 0, "template": task(pod=cpus(1))["template"]}
    metadata = {"name": "train", "labels": {QUEUE_LABEL: "main"}}
    ns.create(BATCH_JOB, {"metadata": metadata, "spec": spec})
    ns.set_pod_status(*ns.wait_for_pods(1).values(), exited(1))

    history = flower.wait_for(f'"batch {ns.name}/train"', "Running to Failed: .*backoff limit")
    assert "Suspended to Running: admitted to queue main" in history


def test_a_schedule_names_its_run(ns, flower):
    created = ns.create(CRON_JOB, cron_job("@every 8760h"))
    trigger = {TRIGGER_ANNOTATION: created["metadata"]["creationTimestamp"]}
    ns.kube.patch(CRON_JOB, created, {"metadata": {"annotations": trigger}})
    ns.set_pod_status(*ns.wait_for_pods(1).values(), exited(3))

    flower.wait_for(f"cronjobs {ns.name}/cron", r"run cron-t\w+: Running to Failed: .*code 3.*")


def test_users_text_stays_text(ns, flower):
    zone = "<img src=x>'\\n"
    ns.create(CRON_JOB, cron_job("@daily", timeZone=zone))

    (row,) = eventually(lambda: flower.rows(f"{ns.name}/cron"))

    assert row["summary"] == f"InvalidSchedule: {ns.events('InvalidSchedule')[0]}"
    page = flower.get(f"/task/{row['uuid']}").data.decode()
    assert html.escape("<img src=x>") in page
    assert "<img src=x>" not in page


def test_a_ray_job_and_its_cluster_have_rows_without_the_log(ns, flower, ray):
    ns.create(RAY_JOB, ray_job("exit 3"))

    history = flower.wait_for(f"rayjobs {ns.name}/train", r"\w+ to Failed: .*exit code 3.*")
    assert not any("\n" in row for row in history)
    flower.wait_for(f"rayclusters {ns.name}/train", "not ready to ready")
