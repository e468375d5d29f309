"""Volcano Jobs and batch/v1 Jobs under quota. The batch Job's controller is Kubernetes' own."""

import pytest

from shared.api.batch import BATCH_JOB
from shared.api.kueue.cluster_queue import CLUSTER_QUEUE
from shared.api.kueue.common import QUEUE_LABEL
from shared.api.kueue.local_queue import LOCAL_QUEUE
from shared.api.kueue.priority_class import WORKLOAD_PRIORITY_CLASS
from shared.api.kueue.resource_flavor import RESOURCE_FLAVOR
from shared.api.kueue.workload import WORKLOAD
from shared.api.resources import POD
from shared.api.volcano.job import JOB
from shared.kube.errors import ApiError
from tests.support import queues
from tests.support.jobs import ON_A_NODE, cpus, job, on, task
from tests.support.kubelet import exited, running
from tests.support.redis_scan import mentions
from tests.support.team import Team
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("running")

PRIORITY_LABEL = "kueue.x-k8s.io/priority-class"


@pytest.fixture
def team(ns):
    with Team(ns) as team:
        yield team
        options = {"propagationPolicy": "Background"}
        for resource in (BATCH_JOB, JOB):
            ns.kube.transport.request("DELETE", resource.path(ns.name), options)
        ns.clear(POD)


def workers(replicas, **pod):
    return task(replicas=replicas, pod=cpus(1) | pod)


def batch_job(parallelism, name="train", annotations=None, pod=None, **spec):
    metadata = {"name": name, "labels": {QUEUE_LABEL: "main"}, "annotations": annotations}
    spec |= {"parallelism": parallelism, "template": workers(0, **pod or {})["template"]}
    return {"metadata": metadata, "spec": spec}


def used(team):
    usage = team.queue().get("status", {}).get("flavorsReservation")
    return usage and usage[0]["resources"][0]["total"]


def select_nodes(team):
    flavor = team.kube.get(RESOURCE_FLAVOR, None, team.name)
    spec = {"nodeLabels": {"pool": "spot"}, "tolerations": [{"key": "spot", "operator": "Exists"}]}
    team.kube.patch(RESOURCE_FLAVOR, flavor, {"spec": spec})


def only_workload(ns):
    (workload,) = eventually(lambda: ns.kube.list(WORKLOAD, ns.name))
    return workload


def test_a_volcano_job_is_admitted_whole_when_another_has_finished(ns, team):
    team.open(cpu=3)
    select_nodes(team)
    ns.create(JOB, job(workers(2), name="first", queue="main"))
    pods = ns.wait_for_pods(2)

    second = ns.create(JOB, job(workers(2), queue="main"))
    eventually(
        lambda: "waiting for 2 cpu" in ns.wait_for_job(reason="WaitingForQuota")["state"]["message"]
    )
    assert ns.pods().keys() == pods.keys()
    for pod in pods.values():
        ns.set_pod_status(pod, exited(0))

    ns.wait_for_job(pending=2)
    assert ns.get(POD, "train-main-0")["spec"]["nodeSelector"] == {"pool": "spot"}
    assert ns.get(JOB, "train")["spec"] == second["spec"]


def test_preemption_spends_no_retry_and_frees_quota_only_when_the_pods_are_gone(ns, team):
    team.open(cpu=2, preemption={"withinClusterQueue": "LowerPriority"})
    ns.create(JOB, job(workers(2, **ON_A_NODE), queue="main", policies=[on("*", "RestartJob")]))
    victims = ns.wait_for_pods(2)
    urgent = job(workers(1), name="urgent", queue="main")
    urgent["metadata"]["labels"] = {PRIORITY_LABEL: ns.name}
    created = ns.create(JOB, urgent)
    eventually(lambda: "does not exist" in ns.wait_for_job("urgent")["state"]["message"])

    ns.kube.create(WORKLOAD_PRIORITY_CLASS, queues.priority_class(ns.name, 100))

    status = ns.wait_for_job(phase="Pending", reason="WaitingForQuota", terminating=2)
    assert f"preempted by Job {ns.name}/urgent" in status["state"]["message"]
    ns.kube.delete(POD, victims["train-main-0"], grace_seconds=0)
    ns.wait_for_job(terminating=1)
    assert ns.get(POD, "urgent-main-0") is None
    ns.kube.delete(POD, victims["train-main-1"], grace_seconds=0)
    ns.wait_for_pod("urgent-main-0")

    ns.kube.delete(JOB, created)
    ns.wait_for_job(pending=2, retryCount=0)


def test_growing_cannot_exceed_quota_and_shrinking_gives_it_back(ns, team):
    team.open(cpu=3)
    created = ns.create(JOB, job(workers(2), queue="main"))
    first = ns.wait_for_pods(2)

    def scale(replicas):
        ns.kube.patch(JOB, created, {"spec": {"tasks": [workers(replicas)]}})

    scale(4)
    ns.wait_for_job(reason="WaitingForQuota", pending=3)
    team.wait_for_queue("Ready", pendingWorkloads=1, admittedWorkloads=2)
    scale(1)

    eventually(lambda: used(team) == "1")
    assert ns.pods() == {"train-main-0": first["train-main-0"]}
    scale(3)
    ns.wait_for_job(pending=3)
    eventually(lambda: used(team) == "3")


def test_a_sweep_larger_than_its_queue_runs_as_many_pods_as_fit(ns, team):
    team.open(cpu=4)
    ns.create(JOB, job(workers(20), queue="main", minAvailable=1))

    def unfinished(count):
        pods = [pod for pod in ns.pods().values() if pod["status"]["phase"] == "Pending"]
        if len(pods) > 4:
            pytest.fail(f"{len(pods)} pods exist in a queue of 4")
        return len(pods) == count and pods

    left = 20
    for ending in (1, 4, 2, 4, 3, 4, 2):
        for pod in eventually(lambda left=left: unfinished(min(4, left)))[:ending]:
            ns.set_pod_status(pod, exited(1 if left == 20 else 0))
        left -= ending

    status = ns.wait_for_job(phase="Completed", succeeded=19, failed=1, retryCount=0)
    assert [each["status"] for each in status["conditions"]] == ["Pending", "Running", "Completed"]
    eventually(lambda: used(team) == "0")


def test_an_elastic_job_grows_into_freed_quota_and_is_preempted_from_its_newest_pods(ns, team):
    team.open(cpu=4, preemption={"withinClusterQueue": "LowerPriority"})
    other = ns.create(JOB, job(workers(2), name="other", queue="main"))
    ns.wait_for_job("other", pending=2)
    ns.create(JOB, job(workers(6), queue="main", minAvailable=2))
    ns.wait_for_job(pending=2)
    gang = {name: pod for name, pod in ns.pods().items() if name.startswith("train")}

    ns.kube.delete(JOB, other)
    ns.wait_for_job(pending=4)

    ns.kube.create(WORKLOAD_PRIORITY_CLASS, queues.priority_class(ns.name, 100))
    urgent = job(workers(2), name="urgent", queue="main")
    urgent["metadata"]["labels"] = {PRIORITY_LABEL: ns.name}
    ns.create(JOB, urgent)
    ns.wait_for_job("urgent", pending=2)
    ns.wait_for_job(pending=2, retryCount=0)
    assert {name: pod for name, pod in ns.pods().items() if name.startswith("train")} == gang


def test_a_deleted_queue_goes_when_a_sweeps_admitted_pods_have_ended(ns, team):
    queue = team.open(cpu=1)
    ns.create(JOB, job(workers(3), queue="main", minAvailable=1))
    pod = ns.wait_for_pod("train-main-0")
    ns.kube.delete(CLUSTER_QUEUE, queue)
    team.wait_for_queue("Terminating")

    ns.set_pod_status(pod, exited(0))

    eventually(lambda: team.queue() is None)
    assert list(ns.pods()) == ["train-main-0"]


def test_a_deleted_job_holds_its_queue_until_its_pods_are_gone(ns, team, redis_client):
    queue = team.open(cpu=1)
    created = ns.create(JOB, job(workers(1, **ON_A_NODE), queue="main"))
    pod = ns.wait_for_pod("train-main-0")

    ns.kube.delete(JOB, created)
    ns.kube.delete(CLUSTER_QUEUE, queue)
    eventually(lambda: "deletionTimestamp" in only_workload(ns)["metadata"])
    team.wait_for_queue("Terminating", admittedWorkloads=1)
    ns.kube.delete(POD, pod, grace_seconds=0)

    eventually(lambda: team.queue() is None and not ns.kube.list(WORKLOAD, ns.name))
    eventually(lambda: not mentions(redis_client, created["metadata"]["uid"]))


def test_only_the_queue_default_may_be_missing(ns, team):
    ns.create(JOB, job(name="free"))
    ns.create(JOB, job(name="lost", queue="typo"))
    ns.wait_for_job("free", pending=1)
    eventually(lambda: "LocalQueue typo does not exist" in str(ns.wait_for_job("lost")))

    team.open(cpu=0)
    ns.create(LOCAL_QUEUE, queues.local_queue("default", team.name))
    ns.create(JOB, job(workers(1), name="queued"))

    ns.wait_for_job("queued", reason="WaitingForQuota")
    ns.set_pod_status(ns.get(POD, "free-main-0"), running())
    ns.wait_for_job("free", phase="Running")


def test_a_batch_job_is_born_suspended_placed_and_restored_on_eviction(ns, team):
    born = ns.create(BATCH_JOB, batch_job(2, pod={"nodeSelector": {"zone": "a"}}))
    assert born["spec"]["suspend"]
    team.open(cpu=0)
    select_nodes(team)
    team.kube.patch(
        CLUSTER_QUEUE,
        team.queue(),
        {"spec": {"resourceGroups": [queues.group(**{team.name: {"cpu": 2}})]}},
    )

    for pod in ns.wait_for_pods(2).values():
        assert pod["spec"]["nodeSelector"] == {"zone": "a", "pool": "spot"}
    ns.kube.patch(WORKLOAD, only_workload(ns), {"spec": {"active": False}})

    eventually(lambda: ns.get(BATCH_JOB, "train")["spec"] == born["spec"])
    eventually(lambda: not team.reserving())
    assert ns.pods() == {}
    ns.kube.patch(WORKLOAD, only_workload(ns), {"spec": {"active": True}})
    ns.wait_for_pods(2)


@pytest.mark.parametrize("ending", ["succeeds", "fails", "is deleted", "is orphaned"])
def test_a_batch_job_frees_its_quota_however_it_ends(ns, team, ending):
    team.open(cpu=1)
    created = ns.create(BATCH_JOB, batch_job(1, backoffLimit=0))
    (pod,) = ns.wait_for_pods(1).values()

    if ending.startswith("is"):
        ns.kube.delete(
            BATCH_JOB, created, propagation="Background" if "deleted" in ending else "Orphan"
        )
        eventually(lambda: ns.get(BATCH_JOB, "train") is None)
    if ending != "is deleted":
        assert team.reserving()
        ns.set_pod_status(pod, exited(int(ending == "fails")))

    team.submit("next")
    team.wait_for("next", Admitted="Admitted")
    eventually(
        lambda: not any(w["metadata"].get("finalizers") for w in ns.kube.list(WORKLOAD, ns.name))
    )


def test_a_batch_job_runs_smaller_if_it_may_and_gives_back_what_it_has_finished_with(ns, team):
    team.open(cpu=3)
    minimum = {"kueue.x-k8s.io/job-min-parallelism": "2"}
    ns.create(BATCH_JOB, batch_job(4, annotations=minimum, completions=4))

    pods = list(ns.wait_for_pods(3).values())
    assert ns.get(BATCH_JOB, "train")["spec"]["parallelism"] == 3
    for pod in pods:
        ns.set_pod_status(pod, exited(0))

    eventually(lambda: used(team) == "1")
    assert ns.events("Stopped") == []


def test_a_running_batch_job_grows_only_by_queueing_again(ns, team):
    team.open(cpu=2)
    created = ns.create(BATCH_JOB, batch_job(1))
    ns.wait_for_pods(1)

    for escape in ({"spec": {"parallelism": 2}}, {"metadata": {"labels": {QUEUE_LABEL: None}}}):
        with pytest.raises(ApiError, match=r"spec\.suspend: true"):
            ns.kube.patch(BATCH_JOB, created, escape)
    ns.kube.patch(BATCH_JOB, created, {"spec": {"parallelism": 2, "suspend": True}})

    eventually(lambda: used(team) == "2")
    ns.wait_for_pods(2)
