"""`suspend` and `resume`, and the other commands on a queued batch/v1 Job."""

import pytest

from batchyard.demo.scenario import DemoContext
from shared.api.batch import BATCH_JOB
from shared.api.kueue.common import QUEUE_LABEL
from shared.api.kueue.workload import WORKLOAD
from shared.api.resources import POD
from shared.api.volcano.job import JOB
from tests.support.jobs import job, on, script, task
from tests.support.team import Team
from tests.support.waiting import eventually


@pytest.fixture
def team(ns):
    with Team(ns) as team:
        team.open(cpu=1)
        yield team


@pytest.fixture
def pod(cluster, tmp_path):
    """It ends with the code that is written to the file `code`."""
    text = "until [ -s code ]; do sleep 0.05; done; echo ending; exit $(cat code)"
    spec = script(text, restartPolicy="Never")
    DemoContext(None, tmp_path, not cluster.why_plain).share_folder(spec)
    spec["containers"][0]["resources"] = {"requests": {"cpu": "1"}}
    return spec


def batch_job(name, pod, **labels):
    metadata = {"name": name, "labels": labels}
    spec = {"template": {"spec": pod}, "backoffLimit": 0}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": spec}


def test_a_volcano_job_gives_back_its_pods_and_quota(cli, ns, team, pod):
    ns.create(JOB, job(task(pod=pod), queue="main", policies=[on("*", "RestartJob")]))
    ns.wait_for_job(phase="Running")

    run = cli("suspend", "missing", "train", "vcjob/train")
    assert (run.code, run.out) == (1, "vcjob/train suspended\nvcjob/train was already suspended\n")
    ns.wait_for_job(phase="Pending", reason="Suspended", running=0, terminating=0)
    team.wait_for_queue("Ready", admittedWorkloads=0)

    run = cli("resume", "train", "train")
    assert (run.code, run.out) == (0, "vcjob/train resumed\nvcjob/train was not suspended\n")
    ns.wait_for_job(phase="Running", running=1, retryCount=0)


def test_resume_revives_a_deactivated_or_aborted_job_but_not_an_ended_one(
    cli, ns, team, pod, tmp_path
):
    policies = [on("PodEvicted", "AbortJob")]
    ns.create(JOB, job(task(pod=pod), queue="main", policies=policies))
    ns.wait_for_job(phase="Running")

    ns.kube.patch(WORKLOAD, ns.kube.list(WORKLOAD, ns.name)[0], {"spec": {"active": False}})
    ns.wait_for_job(phase="Pending", reason="WaitingForQuota")
    assert cli("resume", "train").out == "vcjob/train resumed\n"
    ns.wait_for_job(phase="Running")

    ns.clear(POD)
    ns.wait_for_job(phase="Aborted")
    (tmp_path / "code").write_text("0")
    assert cli("resume", "train").out == "vcjob/train resumed\n"
    ns.wait_for_job(phase="Completed")

    run = cli("resume", "train")
    assert run.code == 1
    assert "vcjob/train has ended (Completed)" in run.err


def test_a_queued_batch_job(cli, ns, team, pod, tmp_path):
    queued = batch_job("queued", pod, **{QUEUE_LABEL: "main"})
    other = batch_job("other", pod)
    other["spec"]["suspend"] = True
    waiting = cli.start("submit", "--wait", "-", stdin=[queued, other]).wait_for("Running")

    assert cli("suspend", "job/queued").out == "job.batch/queued suspended\n"
    team.wait_for_queue("Ready", admittedWorkloads=0)
    ns.wait_for_pods(0)
    rows = [row.split()[:3] for row in cli("get").out.splitlines()[1:]]
    assert rows == [["job.batch/queued", "Suspended", "0/1"]]

    (tmp_path / "code").write_text("0")
    assert cli("resume", "queued").out == "job.batch/queued resumed\n"
    assert waiting.finish().code == 0
    assert "job.batch/queued Complete" in waiting.out
    assert cli("logs", "queued").out.endswith("] ending\n")

    run = cli("delete", "queued", "other")
    assert (run.code, run.out) == (1, "job.batch/queued deleted\n")
    eventually(lambda: not ns.pods() and not ns.get(BATCH_JOB, "queued"))
