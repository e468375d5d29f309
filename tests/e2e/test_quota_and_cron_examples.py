"""The examples that take more than one step do what their comments say, on real pods."""

import pytest

from batchyard.cli.queues.explain import explain
from batchyard.cli.queues.overview import describe_queues
from batchyard.cli.queues.survey import require_survey
from batchyard.cli.submit import submit
from batchyard.cli.suspend import change_all, resume
from batchyard.cli.trigger import trigger_run
from batchyard.client.connection import Connection
from batchyard.client.manifests.reading import read_manifests
from shared.api.batch import BATCH_JOB
from shared.api.kueue.workload import WORKLOAD
from shared.api.volcano.cron_job import CRON_JOB
from shared.api.volcano.job import JOB
from tests.support.examples import example
from tests.support.ray import wait_for_runs
from tests.support.waiting import eventually


@pytest.fixture
def user(ns):
    """The commands' own functions, which saves starting Python for each."""
    yield Connection(ns.kube, None, ns.name)
    ns.clear(CRON_JOB, BATCH_JOB)


def send(user, path):
    assert not submit(user, read_manifests([str(path)])).refused


def test_two_kinds_of_job_take_turns_in_one_queue(user, ns):
    send(user, example("quota/queued-jobs.yaml"))

    ns.wait_for_job("queued-volcano", phase="Completed")
    eventually(lambda: ns.get(BATCH_JOB, "queued-batch")["status"].get("succeeded"))

    runs = (pod["status"]["containerStatuses"][0]["state"] for pod in ns.pods().values())
    first, second = sorted((run["terminated"] for run in runs), key=lambda run: run["startedAt"])
    assert first["finishedAt"] <= second["startedAt"]


def test_borrowed_quota_is_taken_back(user, ns):
    send(user, example("quota/borrowing.yaml"))
    ns.wait_for_job("borrower", running=2)
    [lab] = describe_queues(require_survey(ns.kube), ns.name)
    borrowed = {each["name"]: each["resources"][0]["borrowed"] for each in lab["members"]}
    assert borrowed == {"speech": "0", "vision": "100m"}

    change_all(user, ["lender"], resume)

    ns.wait_for_job("lender", phase="Running")
    ns.wait_for_job("borrower", reason="WaitingForQuota", running=0)


def test_an_urgent_job_preempts_a_routine_one_until_it_is_gone(user, ns):
    send(user, example("quota/preemption.yaml"))
    ns.wait_for_job("routine", phase="Running")

    change_all(user, ["urgent"], resume)

    ns.wait_for_job("urgent", phase="Running")
    ns.wait_for_job("routine", reason="WaitingForQuota")
    assert f"preempted by Job {ns.name}/urgent" in dict(explain(user, "routine"))["Evicted"]
    ns.kube.delete(JOB, ns.get(JOB, "urgent"))
    ns.wait_for_job("routine", phase="Running")


def test_a_volcano_queue_admits_its_job(user, ns):
    send(user, example("quota/volcano-queue.yaml"))

    ns.wait_for_job("in-volcano-queue", phase="Completed")

    [workload] = ns.kube.list(WORKLOAD, ns.name)
    assert workload["status"]["admission"]["clusterQueue"] == "volcano-analytics"


def test_a_cron_job_runs_when_triggered(user, ns, cli):
    send(user, example("cron/volcano-cron-job.yaml"))

    trigger_run(user, "hourly")

    run, *_ = wait_for_runs(ns, CRON_JOB, "hourly", "Succeeded")
    assert cli("logs", run["name"]).out.endswith(f"the run for {run['scheduledTime']}\n")
