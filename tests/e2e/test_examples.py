"""The examples are submitted to the embedded cluster, and do what their comments say."""

import json
from importlib.util import find_spec

import pytest

from shared.api.batch import BATCH_JOB
from shared.api.kueue.workload import WORKLOAD
from shared.api.ray.cluster import RAY_CLUSTER
from shared.api.ray.job import RAY_JOB
from shared.api.volcano.cron_job import CRON_JOB
from shared.api.volcano.job import JOB
from tests.support import queued_pods
from tests.support.examples import EXAMPLES, ON_REAL_PODS
from tests.support.ray import wait_for_runs
from tests.support.waiting import eventually

EXPECTATIONS = {}
"""By example: the flags to submit it with, and a function that checks what follows."""


def after_submitting(name, *flags):
    def register(check):
        EXPECTATIONS[name] = flags, check
        return check

    return register


@pytest.fixture
def ns(ns):
    yield ns
    ns.clear(CRON_JOB, BATCH_JOB, RAY_JOB, RAY_CLUSTER)


@pytest.mark.parametrize("name", ON_REAL_PODS)
def test_an_example_does_what_its_comment_says(cli, ns, name, request):
    assert name in EXPECTATIONS, f"add a function for examples/{name} to this file"
    flags, check = EXPECTATIONS[name]
    needs_ray = name.startswith("ray/")
    if needs_ray and not find_spec("ray"):
        pytest.skip("the ray extra is not installed")
    if needs_ray or "plugins:" in (EXAMPLES / name).read_text():
        request.getfixturevalue("namespaces")

    run = cli("submit", *flags, EXAMPLES / name)

    assert run.code == 0, run.out + run.err
    assert run.err.startswith("Using the embedded cluster")
    assert "warning" not in run.err
    check(cli, ns)


def test_every_expectation_has_its_example():
    assert sorted(EXPECTATIONS) == ON_REAL_PODS


def succeed(cli, *arguments):
    run = cli(*arguments)
    assert run.code == 0, run.out + run.err
    return run.out


def only_name(ns, resource):
    [obj] = ns.kube.list(resource, ns.name)
    return obj["metadata"]["name"]


@after_submitting("hello.yaml", "--wait")
def each_submission_is_a_new_run(cli, ns):
    first = only_name(ns, JOB)
    assert "Hello from batchyard" in succeed(cli, "logs", first)

    succeed(cli, "submit", EXAMPLES / "hello.yaml")

    assert succeed(cli, "get").count("hello-") == 2


@after_submitting("config-and-cleanup.yaml", "--wait")
def the_job_deletes_itself_and_can_be_submitted_again(cli, ns):
    eventually(lambda: ns.get(JOB, "config-and-cleanup") is None)

    succeed(cli, "submit", "--wait", EXAMPLES / "config-and-cleanup.yaml")


@after_submitting("leader-and-workers.yaml", "--wait")
def the_leader_completes_the_job(cli, ns):
    ns.wait_for_job("leader-and-workers", phase="Completed", running=0)

    [action] = eventually(lambda: ns.events("ExecuteAction"))
    assert action.startswith("CompleteJob")
    assert "leader" in action


@after_submitting("plugins.yaml", "--wait")
def the_clients_reach_the_server_and_print_their_numbers(cli, ns):
    printed = succeed(cli, "logs", "plugins", "--task", "client")

    hosts = ["plugins-client-0.plugins", "plugins-client-1.plugins"]
    for number in range(2):
        assert f"client {number} is one of {hosts}" in printed


@after_submitting("retry-on-exit-code.yaml", "--wait")
def the_second_attempt_completes(cli, ns):
    ns.wait_for_job("retry-on-exit-code", phase="Completed", retryCount=1)

    assert succeed(cli, "logs", "retry-on-exit-code").endswith("attempt 1\n")


@after_submitting("stages-and-volumes.yaml", "--wait")
def the_second_stage_prints_both_parts(cli, ns):
    printed = succeed(cli, "logs", "stages", "--task", "combine")

    assert [line.partition("] ")[2] for line in printed.splitlines()] == ["part 0", "part 1"]


@after_submitting("quota/queued-jobs.yaml", "--wait")
def two_kinds_of_job_take_turns_in_one_queue(cli, ns):
    ns.wait_for_job("queued-volcano", phase="Completed")
    eventually(lambda: ns.get(BATCH_JOB, "queued-batch")["status"].get("succeeded"))

    runs = (pod["status"]["containerStatuses"][0]["state"] for pod in ns.pods().values())
    first, second = sorted((run["terminated"] for run in runs), key=lambda run: run["startedAt"])
    assert first["finishedAt"] <= second["startedAt"]


@after_submitting("quota/borrowing.yaml")
def borrowed_quota_is_taken_back(cli, ns):
    ns.wait_for_job("borrower", running=2)
    [lab] = json.loads(succeed(cli, "queues", "-o", "json"))["items"]
    borrowed = {each["name"]: each["resources"][0]["borrowed"] for each in lab["members"]}
    assert borrowed == {"speech": "0", "vision": "100m"}

    succeed(cli, "resume", "lender")

    ns.wait_for_job("lender", phase="Running")
    ns.wait_for_job("borrower", reason="WaitingForQuota", running=0)


@after_submitting("quota/preemption.yaml")
def an_urgent_job_preempts_a_routine_one_until_it_is_gone(cli, ns):
    ns.wait_for_job("routine", phase="Running")

    succeed(cli, "resume", "urgent")

    ns.wait_for_job("urgent", phase="Running")
    ns.wait_for_job("routine", reason="WaitingForQuota")
    told = succeed(cli, "explain", "routine").splitlines()
    [eviction] = (line for line in told if line.startswith("Evicted"))
    assert f"preempted by Job {ns.name}/urgent" in eviction
    succeed(cli, "delete", "urgent")
    ns.wait_for_job("routine", phase="Running")


@after_submitting("quota/pods.yaml")
def a_group_and_a_deployment_share_a_queue_and_an_urgent_pod_preempts(cli, ns):
    succeed(cli, "wait", "pod/pair-a", "pod/pair-b")
    assert succeed(cli, "logs", "pod/pair-b").endswith("the other\n")
    eventually(lambda: succeed(cli, "logs", "crawler").count("crawling") == 2)
    replicas = queued_pods.wait_for_gates(ns, started=2, gated=1)
    assert "waiting for 100m cpu" in succeed(cli, "explain", "crawler")
    assert "kubectl scale" in cli("suspend", "crawler").err
    assert succeed(cli, "get", "-o", "name") == "pod/pair-a\npod/pair-b\ndeployment/crawler\n"

    urgent = queued_pods.pod("report", "100m", queue="mixed")
    urgent["metadata"]["labels"][queued_pods.PRIORITY_LABEL] = "urgent"
    run = cli("submit", "--wait", "-", stdin=[urgent])

    assert run.code == 0, run.out + run.err
    afterwards = queued_pods.wait_for_gates(ns, started=2, gated=1)
    assert len(replicas.keys() - afterwards.keys()) == 1
    assert any(f"preempted by Pod {ns.name}/report" in each for each in ns.events("Stopped"))
    succeed(cli, "delete", "crawler")


@after_submitting("quota/volcano-queue.yaml", "--wait")
def a_volcano_queue_admits_its_job(cli, ns):
    ns.wait_for_job("in-volcano-queue", phase="Completed")

    [workload] = ns.kube.list(WORKLOAD, ns.name)
    assert workload["status"]["admission"]["clusterQueue"] == "volcano-analytics"


@after_submitting("cron/volcano-cron-job.yaml")
def a_cron_job_runs_when_triggered(cli, ns):
    succeed(cli, "trigger", "hourly")

    run, *_ = wait_for_runs(ns, CRON_JOB, "hourly", "Succeeded")
    assert run["name"] in succeed(cli, "schedules", "hourly")
    assert succeed(cli, "logs", run["name"]).endswith(f"the run for {run['scheduledTime']}\n")


@after_submitting("ray/job.yaml", "--wait")
def the_job_runs_and_its_cluster_goes(cli, ns):
    eventually(lambda: not ns.kube.list(RAY_CLUSTER, ns.name))

    assert "the squares add up to 285" in succeed(cli, "logs", only_name(ns, RAY_JOB))
