"""Volcano's Queue, through the one admission engine."""

import pytest

from shared.api.kueue.cluster_queue import CLUSTER_QUEUE
from shared.api.kueue.local_queue import LOCAL_QUEUE
from shared.api.objects import controller_reference
from shared.api.resources import EVENT, POD
from shared.api.volcano.command import COMMAND
from shared.api.volcano.job import JOB
from shared.api.volcano.pod_group import POD_GROUP
from shared.api.volcano.queue import DEFINITION, QUEUE
from tests.support import queues
from tests.support.jobs import cpus, job, task
from tests.support.kubelet import exited, ready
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


def operate(kube, queue, action, namespace="default"):
    """Sends what `vcctl queue operate` sends."""
    target = controller_reference(QUEUE, queue["metadata"]["name"], queue["metadata"]["uid"])
    metadata = {"generateName": "operate-", "namespace": namespace, "ownerReferences": [target]}
    command = {"apiVersion": COMMAND.api_version, "kind": COMMAND.kind, "metadata": metadata}
    kube.create(COMMAND, command | {"action": action, "target": target})


def wait_for_commands(kube, namespace="default"):
    eventually(lambda: not kube.list(COMMAND, namespace))


def stop_policy(ns):
    return ns.kube.get(CLUSTER_QUEUE, None, f"volcano-{ns.name}")["spec"].get("stopPolicy")


def test_a_closed_queue_lets_its_job_finish_and_admits_no_other_until_it_opens(ns, open_queue):
    queue = open_queue()
    ns.create(JOB, job(task(pod=cpus(1)), queue=ns.name))
    pod = ns.wait_for_pod("train-main-0")

    operate(ns.kube, queue, "CloseQueue")
    status_of(ns, state="Closing", running=1)
    ns.set_pod_status(pod, exited(0))
    status_of(ns, state="Closed")
    ns.create(JOB, job(task(pod=cpus(1)), name="later", queue=ns.name))
    eventually(lambda: "stopped" in str(ns.wait_for_job("later", reason="WaitingForQuota")))
    assert list(ns.pods()) == ["train-main-0"]

    operate(ns.kube, queue, "OpenQueue")
    ns.wait_for_pod("later-main-0")
    status_of(ns, state="Open")
    wait_for_commands(ns.kube)


@pytest.mark.parametrize(("last", "state", "policy"), [(0, "Closed", "Hold"), (1, "Open", "None")])
def test_of_commands_in_quick_succession_the_last_counts(ns, open_queue, last, state, policy):
    queue = open_queue()

    for action in (["CloseQueue", "OpenQueue"] * 3)[: 5 + last]:
        operate(ns.kube, queue, action)

    wait_for_commands(ns.kube)
    status_of(ns, state=state)
    assert stop_policy(ns) == policy


def test_a_command_from_a_job_authors_namespace_closes_nothing_and_says_why(ns, open_queue):
    operate(ns.kube, open_queue(), "CloseQueue", ns.name)

    wait_for_commands(ns.kube, ns.name)
    (event,) = ns.kube.list(EVENT, "default", fields=f"involvedObject.name={ns.name}")
    assert "only a Command in the namespace default" in event["message"]
    status_of(ns, state="Open")


def test_an_administrators_own_stop_policy_stays_and_annotations_are_named(ns, open_queue):
    queue = open_queue()
    served = eventually(lambda: ns.kube.get(CLUSTER_QUEUE, None, f"volcano-{ns.name}"))
    ns.kube.patch(CLUSTER_QUEUE, served, {"spec": {"stopPolicy": "Hold"}})
    status_of(ns, state="Unknown")

    metadata = {"annotations": {"volcano.sh/hierarchy": "root/a"}}
    ns.kube.patch(QUEUE, queue, {"metadata": metadata, "spec": {"capability": {"cpu": 1}}})

    ignored = eventually(lambda: status_of(ns)["batchyard"].get("ignoredFields"))
    assert ignored == ["the annotation volcano.sh/hierarchy"]
    assert stop_policy(ns) == "Hold"


def test_the_schema_has_every_field_of_upstreams():
    assert fields_missing_from(DEFINITION, "volcano") == []


def test_vcctl_finds_each_job_as_a_pod_group_of_its_queue(ns, open_queue):
    def counted(*expected):
        """As `vcctl queue list` and `queue get` count."""
        ours = (each for each in ns.kube.list(POD_GROUP) if each["spec"]["queue"] == ns.name)
        assert sorted(each["status"]["phase"] for each in ours) == list(expected)
        return True

    open_queue(capability={"cpu": 1})
    ns.create(JOB, job(task(pod=cpus(1)), queue=ns.name))
    pod = ns.wait_for_pod("train-main-0")
    second = ns.create(JOB, job(task(pod=cpus(1)), name="second", queue=ns.name))
    eventually(lambda: counted("Inqueue", "Pending"))
    ns.set_pod_status(pod, ready(pod, "10.244.0.2"))
    eventually(lambda: counted("Pending", "Running"))
    ns.set_pod_status(pod, exited(0))
    eventually(lambda: counted("Completed", "Inqueue"))
    ns.kube.delete(JOB, second)
    eventually(lambda: counted("Completed"))


def test_a_malformed_resource_name_holds_up_no_other_job(ns, open_queue):
    open_queue()
    ns.create(JOB, job(task(pod=cpus(1, **{"no such": 1})), name="bad", queue=ns.name))
    status_of(ns, pending=1)

    ns.create(JOB, job(task(pod=cpus(1, **{"example.com/gpu": 1})), queue=ns.name))

    status_of(ns, state="Open", running=1, pending=1)
