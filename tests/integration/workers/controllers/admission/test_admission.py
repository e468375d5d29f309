"""Admission through the watch process, Redis and Celery. The tests play the jobs' controllers."""

import json

import pytest
import urllib3

from batchyard.local.component import free_port
from shared.api.kueue.cluster_queue import CLUSTER_QUEUE
from shared.api.kueue.common import IN_USE_FINALIZER
from shared.api.kueue.local_queue import LOCAL_QUEUE
from shared.api.kueue.resource_flavor import RESOURCE_FLAVOR
from shared.api.kueue.workload import WORKLOAD
from tests.support.cli import Cli
from tests.support.queues import condition, finished, released
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("running")


def test_a_workload_waits_until_another_finishes(team):
    team.open(cpu=4)
    team.submit("first", cpu=3)
    first = team.wait_for("first", Admitted="Admitted")
    team.submit("second", cpu="1500m")

    second = team.wait_for("second", QuotaReserved="WaitingForQuota")
    assert condition(second, "QuotaReserved")["message"] == (
        f"waiting for 1500m cpu in ClusterQueue {team.name}"
    )
    assert second["status"]["resourceRequests"] == [{"name": "main", "resources": {"cpu": "1500m"}}]
    assert first["status"]["admission"]["podSetAssignments"] == [
        {"name": "main", "count": 1, "flavors": {"cpu": team.name}, "resourceUsage": {"cpu": "3"}}
    ]
    status = team.wait_for_queue("Ready", pendingWorkloads=1, admittedWorkloads=1)
    assert status["flavorsUsage"][0]["resources"] == [
        {"name": "cpu", "total": "3", "borrowed": "0"}
    ]
    eventually(lambda: team.ns.get(LOCAL_QUEUE, "main")["status"]["pendingWorkloads"] == 1)

    team.change_status("first", finished)
    assert not team.wait_for("second", Admitted="Admitted")["status"].get("resourceRequests")
    for reason in ("QuotaReserved", "Admitted"):
        eventually(lambda reason=reason: len(team.ns.events(reason)) == 2)


def test_quota_that_a_preemption_frees_is_kept_for_the_preemptor(team):
    team.open(cpu=4, preemption={"withinClusterQueue": "LowerPriority"})
    for name in ("low-1", "low-2"):
        team.submit(name, cpu=2, owner=name)
        team.wait_for(name, Admitted="Admitted")
    team.submit("high", cpu=4, priority=10, owner="urgent")
    for name in ("low-1", "low-2"):
        victim = team.wait_for(name, Evicted="Preempted", Preempted="InClusterQueue")
    assert f"preempted by Job {team.name}/urgent" in condition(victim, "Evicted")["message"]

    team.change_status("low-1", released)
    team.wait_for("low-1", QuotaReserved="WaitingForQuota")
    team.wait_for("high", QuotaReserved="WaitingForPreemptedWorkloads")
    team.change_status("low-2", released)

    team.wait_for("high", Admitted="Admitted")
    assert team.reserving() == ["high"]


def test_a_controller_built_on_kueue_can_clear_an_admission(team, kube):
    team.open(cpu=1)
    team.submit("run", owner="run")
    kube.patch(WORKLOAD, team.wait_for("run", Admitted="Admitted"), {"spec": {"active": False}})
    evicted = team.wait_for("run", Evicted="Deactivated")
    assert team.reserving() == ["run"]

    status = {"conditions": released(evicted)["conditions"]}
    kube.apply_status(WORKLOAD, evicted, status, "kueue-admission")

    team.wait_for("run", QuotaReserved="Deactivated")
    assert team.reserving() == []
    kube.patch(WORKLOAD, evicted, {"spec": {"active": True}})
    team.wait_for("run", Admitted="Admitted", Requeued="Reactivated")


def test_a_deleted_queue_waits_for_its_work_and_its_successor_takes_the_rest(team, kube):
    queue = team.open(cpu=2)
    team.submit("running")
    team.wait_for("running", Admitted="Admitted")
    kube.delete(CLUSTER_QUEUE, queue)
    kube.delete(RESOURCE_FLAVOR, kube.get(RESOURCE_FLAVOR, None, team.name))
    team.wait_for_queue("Terminating")
    team.submit("orphan")

    team.wait_for("orphan", QuotaReserved="Suspended")
    status = team.wait_for_queue("Terminating", pendingWorkloads=1, admittedWorkloads=1)
    assert status["conditions"][0]["message"] == (
        f"it is being deleted, and waits for the Workloads {team.name}/running"
    )
    flavor = kube.get(RESOURCE_FLAVOR, None, team.name)
    assert flavor["metadata"]["finalizers"] == [IN_USE_FINALIZER]

    team.change_status("running", finished)
    eventually(lambda: team.queue() is None)
    eventually(lambda: kube.get(RESOURCE_FLAVOR, None, team.name) is None)
    team.wait_for("orphan", QuotaReserved="Misconfigured")
    team.open(cpu=2)
    team.wait_for("orphan", Admitted="Admitted")


def test_the_ledger_is_rebuilt_when_redis_is_emptied(team, redis_client):
    team.open(cpu=2)
    team.submit("before", cpu=2)
    team.wait_for("before", Admitted="Admitted")

    redis_client.flushall()
    team.submit("after")

    team.wait_for("after", QuotaReserved="WaitingForQuota")
    team.change_status("before", finished)
    team.wait_for("after", Admitted="Admitted")


def test_a_timer_ends_the_maximum_execution_time(team):
    team.open(cpu=1)
    team.submit("slow", maximumExecutionTimeSeconds=1)

    slow = team.wait_for("slow", Evicted="DeactivatedDueToMaximumExecutionTimeExceeded")

    assert slow["spec"]["active"] is False
    assert eventually(lambda: team.ns.events("DeactivatedDueToMaximumExecutionTimeExceeded"))


def test_the_commands_show_the_tree_and_say_why_a_job_waits(team, plane, tmp_path):
    team.open(cpu=4, cohortName=team.name, preemption={"withinClusterQueue": "LowerPriority"})
    team.submit("job-low", cpu=2, owner="low")
    team.wait_for("job-low", Admitted="Admitted")
    team.submit("job-high", cpu=3, priority=5, owner="high")
    team.wait_for("job-low", Evicted="Preempted")
    team.change_status("job-low", released)
    team.wait_for("job-high", Admitted="Admitted")
    team.submit("middle", cpu=4, priority=1)
    team.wait_for("job-low", QuotaReserved="WaitingForQuota")

    with Cli(tmp_path, KUBECONFIG=plane.kubeconfig) as cli:
        told = cli("explain", "low", "-n", team.name).out
        missing = cli("explain", "nobody", "-n", team.name)
        table, tree = cli("queues").out, json.loads(cli("queues", "-o", "json").out)

    assert f"preempted by Job {team.name}/high, of priority 5" in told
    assert f"2 of 2 in ClusterQueue {team.name}, behind Workload {team.name}/middle" in told
    assert f"1 cpu in flavor {team.name}: it needs 2, with 1 free" in told
    assert f"Held by   Job {team.name}/high: 3 cpu" in told
    assert (missing.code, "there is no job nobody" in missing.err) == (1, True)
    assert f"{team.name} (cohort)" in table
    assert "█" * 15 + "·" * 5 + "   3/4" in table
    [cohort] = [item for item in tree["items"] if item["name"] == team.name]
    amounts = {"quota": "4", "used": "3", "borrowed": "0", "pending": "6"}
    assert cohort["members"][0]["resources"] == [{"flavor": team.name, "resource": "cpu"} | amounts]


def test_a_watch_process_serves_the_queues_metrics(team, running):
    port = free_port()
    standby = running.start("watch", BATCHYARD_METRICS_PORT=str(port)).wait_for("watching")
    team.open(cpu=1)
    for name in ("a", "b"):
        team.submit(name, cpu="750m")
    label = f'cluster_queue="{team.name}"'
    expected = {
        f"kueue_pending_workloads{{{label}}} 1.0",
        f"batchyard_assumed_workloads{{{label}}} 0.0",
        f"kueue_quota_reserved_workloads_total{{{label}}} 1.0",
        f'kueue_cluster_queue_resource_usage{{{label},cohort="",flavor="{team.name}",resource="cpu"}}'
        " 0.75",
    }

    def served():
        page = urllib3.request("GET", f"http://127.0.0.1:{port}/metrics").data.decode()
        assert expected <= set(page.splitlines()), page
        return True

    eventually(served)
    standby.kill()
