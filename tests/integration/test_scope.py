"""Changing the namespaces and the controllers under running jobs."""

from shared.api.kueue.common import QUEUE_LABEL
from shared.api.kueue.workload import WORKLOAD
from shared.api.volcano.job import JOB
from tests.support.jobs import cpus, job, task
from tests.support.namespace import Namespace
from tests.support.redis_scan import mentions
from tests.support.team import Team
from tests.support.waiting import eventually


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
