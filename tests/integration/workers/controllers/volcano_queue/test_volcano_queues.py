"""Volcano's Queue, through the one admission engine."""

import pytest

from shared.api.kueue.cluster_queue import CLUSTER_QUEUE
from shared.api.kueue.local_queue import LOCAL_QUEUE
from shared.api.resources import POD
from shared.api.volcano.job import JOB
from shared.api.volcano.queue import DEFINITION, QUEUE
from tests.support import queues
from tests.support.jobs import cpus, job, task
from tests.support.kubelet import exited
from tests.support.namespace import Namespace
from tests.support.upstream import fields_missing_from
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("running")


@pytest.fixture
def open_queue(ns):
    made = []

    def create(suffix="", **spec):
        queue = {"apiVersion": QUEUE.api_version, "kind": "Queue", "spec": spec}
        made.append(ns.kube.create(QUEUE, queue | {"metadata": {"name": ns.name + suffix}}))
        return made[-1]

    yield create
    ns.clear(JOB, POD)
    for queue in made:
        ns.kube.delete(QUEUE, queue)
        name = f"volcano-{queue['metadata']['name']}"
        eventually(lambda name=name: ns.kube.get(CLUSTER_QUEUE, None, name) is None)


def status_of(ns, **expected):
    def status():
        found = ns.kube.get(QUEUE, None, ns.name).get("status", {})
        assert expected.items() <= found.items()
        return found

    return eventually(status)


def test_capability_limits_jobs_of_every_namespace_and_only_in_what_it_names(ns, open_queue):
    other = Namespace(ns.kube)
    other.create(JOB, job(task(pod=cpus(2, **{"example.com/gpu": 8})), queue=ns.name))
    other.wait_for_job(reason="WaitingForQuota")

    open_queue(capability={"cpu": 3}, priority=5)
    first = other.wait_for_pod("train-main-0")
    ns.create(JOB, job(task(pod=cpus(2)), queue=ns.name))

    status = status_of(ns, state="Open", running=1, pending=1)
    assert status["allocated"] == {"cpu": "2", "example.com/gpu": "8"}
    assert status["batchyard"]["ignoredFields"] == ["priority"]
    assert ns.pods() == {}
    other.set_pod_status(first, exited(0))
    ns.wait_for_job(pending=1)
    other.clear(JOB, POD)


@pytest.mark.parametrize("reclaimable", [True, False])
def test_what_is_borrowed_is_taken_back_only_if_reclaimable(ns, open_queue, reclaimable):
    open_queue(deserved={"cpu": 1}, reclaimable=reclaimable)
    open_queue("-lender", deserved={"cpu": 1})
    ns.create(JOB, job(task(replicas=2, pod=cpus(1)), queue=ns.name))
    ns.wait_for_job(pending=2)

    ns.create(JOB, job(task(pod=cpus(1)), name="owner", queue=f"{ns.name}-lender"))

    if reclaimable:
        ns.wait_for_job("owner", pending=1)
        ns.wait_for_job(reason="WaitingForQuota", pending=0)
    else:
        eventually(lambda: "waiting for 1 cpu" in str(ns.wait_for_job("owner")))
        ns.wait_for_job(reason="WaitingForPods", pending=2)


def test_a_deleted_queue_lets_its_work_finish(ns, open_queue):
    queue = open_queue()
    ns.create(JOB, job(task(pod=cpus(1)), queue=ns.name))
    pod = ns.wait_for_pod("train-main-0")

    ns.kube.delete(QUEUE, queue)
    eventually(lambda: not ns.kube.list(LOCAL_QUEUE, ns.name))
    ns.set_pod_status(pod, exited(0))

    ns.wait_for_job(phase="Completed")


def test_anothers_cluster_queue_is_not_taken_over(ns, open_queue):
    theirs = ns.kube.create(CLUSTER_QUEUE, queues.cluster_queue(f"volcano-{ns.name}"))

    open_queue()

    assert "is not this Queue's" in status_of(ns, state="Unknown")["batchyard"]["message"]
    ns.kube.delete(CLUSTER_QUEUE, theirs)
    status_of(ns, state="Open")


def test_the_schema_has_every_field_of_upstreams():
    assert fields_missing_from(DEFINITION, "volcano") == []
