"""Changing the namespaces and the controllers under running jobs."""

import pytest

from shared.api.kueue.annotations import RUNNING_ANNOTATION
from shared.api.kueue.common import QUEUE_LABEL
from shared.api.kueue.workload import WORKLOAD
from shared.api.volcano.job import JOB
from shared.settings import settings
from tests.support.jobs import cpus, job, task
from tests.support.namespace import Namespace
from tests.support.redis_scan import mentions
from tests.support.stepping import Stepper
from tests.support.team import Team
from tests.support.waiting import eventually
from workers.registry import controllers_in


def queued_job(name="train"):
    manifest = job(task(pod=cpus(1)), name=name)
    manifest["metadata"]["labels"] = {QUEUE_LABEL: "main"}
    return manifest


def test_what_leaves_the_scope_is_left_as_it_is(deployment, ns, kube, redis_client):
    def start(role, **settings):
        return deployment.start(role, *(["-c", "1"] if role == "worker" else []), **settings)

    other = Namespace(kube)
    narrow = {"BATCHYARD_NAMESPACES": f"{other.name},absent"}
    with Team(ns) as team:
        team.open(cpu=2)
        old_watch, old_worker = start("watch"), start("worker")
        uid = ns.create(JOB, queued_job())["metadata"]["uid"]
        pods = ns.wait_for_pods(1)
        ns.wait_for_job(pending=1)
        team.wait_for_queue("Ready", reservingWorkloads=1)
        workloads = kube.list(WORKLOAD, ns.name)

        start("watch", **narrow).wait_for("give all the same")
        old_watch.signal(15)
        old_worker.wait_for("give all the same").kill()
        ns.create(JOB, queued_job("ignored"))
        start("worker", **narrow)
        other.create(JOB, job())
        other.wait_for_pods(1)
        eventually(lambda: not mentions(redis_client, f"jobs/{ns.name}/train/{uid}"))

        assert (ns.pods(), kube.list(WORKLOAD, ns.name)) == (pods, workloads)
        assert "status" not in ns.get(JOB, "ignored")
        assert team.queue()["status"]["reservingWorkloads"] == 1
        other.clear(JOB)
        kube.patch(WORKLOAD, workloads[0], {"metadata": {"finalizers": None}})


@pytest.fixture
def jobs_controller(kube, empty_redis, monkeypatch):
    """Starts it anew, in this process, with these controllers disabled."""
    leases = []

    def start(disabled):
        while leases:
            leases.pop().release()
        monkeypatch.setenv("BATCHYARD_DISABLED_CONTROLLERS", disabled)
        settings.cache_clear()
        controllers = controllers_in(settings().scope)
        monkeypatch.setattr("tests.support.stepping.CONTROLLERS", controllers)
        stepper = Stepper(controllers["jobs"], kube, empty_redis)
        leases.extend(stepper.leases.values())
        return stepper

    yield start
    settings.cache_clear()


def test_a_job_runs_without_quota_and_is_adopted_when_that_is_switched_on(ns, jobs_controller):
    ns.create(JOB, queued_job())
    stepper = jobs_controller("quota,batch,volcano-queues")
    stepper.run_turns()
    stepper.skip(2)
    stepper.catch_up()
    pods = ns.pods()
    assert len(pods) == 1
    assert not ns.kube.list(WORKLOAD, ns.name)

    stepper = jobs_controller("")
    stepper.skip(4)
    stepper.run_turns()
    stepper.catch_up()

    (workload,) = ns.kube.list(WORKLOAD, ns.name)
    assert RUNNING_ANNOTATION in workload["metadata"]["annotations"]
    assert ns.pods() == pods
    ns.kube.patch(WORKLOAD, workload, {"metadata": {"finalizers": None}})
