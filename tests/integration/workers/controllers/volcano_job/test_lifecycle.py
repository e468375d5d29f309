"""Jobs through the watch process, Redis and Celery."""

import pytest

from shared.api.resources import POD, Resource
from shared.api.volcano.job import JOB, JOB_NAME_LABEL
from tests.support.jobs import ON_A_NODE, job, on, task
from tests.support.kubelet import exited, running
from tests.support.upstream import upstream_file
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("running")

QUOTA = Resource("v1", "ResourceQuota", "resourcequotas")


def start(ns, manifest):
    created = ns.create(JOB, manifest)
    total = sum(each["replicas"] for each in manifest["spec"]["tasks"])
    pods = ns.wait_for_pods(total)
    for pod in pods.values():
        ns.set_pod_status(pod, running())
    ns.wait_for_job(phase="Running", running=total)
    return created, pods


def scale(ns, created, replicas):
    change = [{"op": "replace", "path": "/spec/tasks/0/replicas", "value": replicas}]
    path = JOB.path(ns.name, created["metadata"]["name"])
    ns.kube.transport.request("PATCH", path, change, content_type="application/json-patch+json")


def test_a_job_runs_to_completion(ns):
    _, pods = start(ns, job(task("ps"), task("worker", 2)))
    assert sorted(pods) == ["train-ps-0", "train-worker-0", "train-worker-1"]
    for pod in pods.values():
        ns.set_pod_status(pod, exited(0))

    status = ns.wait_for_job(phase="Completed", reason="PodsSucceeded", succeeded=3, running=0)

    assert [each["status"] for each in status["conditions"]] == ["Pending", "Running", "Completed"]
    assert status["taskStatusCount"]["worker"] == {"phase": {"Succeeded": 2}}
    assert "failed" not in status
    assert eventually(lambda: ns.events("Completed")) == ["3 of 3 pods succeeded"]


def test_a_policy_restarts_the_job_until_its_retries_are_spent(ns):
    _, first = start(ns, job(task(replicas=2), maxRetry=2, policies=[on(3, "RestartJob")]))

    ns.set_pod_status(first["train-main-1"], exited(3))
    second = {name: ns.wait_for_pod(name, other_than=pod) for name, pod in first.items()}
    ns.set_pod_status(second["train-main-0"], exited(3))

    status = ns.wait_for_job(phase="Failed", retryCount=2, failed=1, terminating=0)
    assert status["state"]["message"] == (
        "maxRetry (2) was reached when pod train-main-0 failed: container app exited with code 3"
    )
    assert list(ns.wait_for_pods(1)) == ["train-main-0"]
    assert len(eventually(lambda: ns.events("ExecuteAction"))) == 2


def test_a_pod_that_exits_cleanly_on_eviction_has_not_succeeded(ns):
    _, pods = start(ns, job(task(pod=ON_A_NODE), policies=[on("PodEvicted", "AbortJob")]))
    pod = pods["train-main-0"]

    ns.kube.delete(POD, pod)
    ns.set_pod_status(pod, exited(0))
    ns.kube.delete(POD, pod, grace_seconds=0)

    ns.wait_for_job(phase="Aborted", reason="PodEvicted", succeeded=0)


def test_a_job_stays_aborting_until_its_pods_are_gone(ns):
    manifest = job(task(replicas=2, pod=ON_A_NODE), policies=[on("PodFailed", "AbortJob")])
    _, pods = start(ns, manifest)

    ns.set_pod_status(pods["train-main-0"], exited(1))
    eventually(lambda: "deletionTimestamp" in ns.get(POD, "train-main-1")["metadata"])
    ns.wait_for_job(phase="Aborting", terminating=1)
    ns.kube.delete(POD, pods["train-main-1"], grace_seconds=0)

    ns.wait_for_job(phase="Aborted", terminating=0, failed=1)


def test_scaling_adds_and_removes_the_highest_indexes_and_evicts_nothing(ns):
    created, _ = start(ns, job(task(replicas=2), policies=[on("PodEvicted", "AbortJob")]))

    scale(ns, created, 4)
    ns.wait_for_job(pending=2)
    scale(ns, created, 1)
    assert list(ns.wait_for_pods(1)) == ["train-main-0"]
    scale(ns, created, 2)

    ns.wait_for_job(phase="Pending", running=1, pending=1, terminating=0)
    assert ns.events("ExecuteAction") == []


def test_a_removed_label_is_not_an_eviction(ns):
    _, pods = start(ns, job(policies=[on("PodEvicted", "AbortJob")]))
    pod = pods["train-main-0"]

    ns.kube.patch(POD, pod, {"metadata": {"labels": {JOB_NAME_LABEL: None}}})
    eventually(lambda: JOB_NAME_LABEL in ns.get(POD, "train-main-0")["metadata"]["labels"])
    ns.set_pod_status(pod, exited(0))

    ns.wait_for_job(phase="Completed", reason="PodsSucceeded")


def test_a_finished_job_is_deleted_after_its_time_to_live(ns):
    _, pods = start(ns, job(ttlSecondsAfterFinished=2))

    ns.set_pod_status(pods["train-main-0"], exited(0))

    eventually(lambda: ns.get(JOB, "train") is None)
    assert ns.pods() == {}


def test_a_job_recreated_under_the_same_name_ignores_its_predecessors_pods(ns):
    manifest = job(task(replicas=2), policies=[on("*", "TerminateJob")])
    first, pods = start(ns, manifest)
    held = pods["train-main-0"]
    ns.kube.patch(POD, held, {"metadata": {"finalizers": ["example.com/hold"]}})
    ns.kube.delete(JOB, first)
    ns.wait_for_pods(1)
    ns.set_pod_status(held, exited(1))

    second = ns.create(JOB, manifest)

    status = ns.wait_for_job(phase="Pending", reason="FailedCreate", pending=1, failed=0)
    assert "train-main-0: another owner's pod has that name" in status["state"]["message"]
    ns.kube.patch(POD, held, {"metadata": {"finalizers": None}})
    ns.wait_for_job(phase="Pending", reason="WaitingForPods", pending=2, terminating=0)
    owners = {pod["metadata"]["ownerReferences"][0]["uid"] for pod in ns.pods().values()}
    assert owners == {second["metadata"]["uid"]}


def test_a_bad_template_is_named_in_the_status_and_holds_up_no_other_task(ns):
    ns.create(JOB, job(task("bad", 300, pod={"restartPolicy": "Sometimes"}), task("good")))

    status = ns.wait_for_job(phase="Pending", reason="FailedCreate", pending=1)

    assert 'spec.restartPolicy: Unsupported value: "Sometimes"' in status["state"]["message"]
    assert len(eventually(lambda: ns.events("FailedCreate"))) == 1


def test_pods_refused_by_a_resource_quota_come_once_it_allows_them(ns):
    quota = ns.create(QUOTA, {"metadata": {"name": "few"}, "spec": {"hard": {"pods": "1"}}})
    eventually(lambda: ns.get(QUOTA, "few")["status"].get("used"))
    ns.create(JOB, job(task(replicas=3)))
    status = ns.wait_for_job(phase="Pending", reason="FailedCreate", pending=1)
    assert "exceeded quota: few" in status["state"]["message"]

    ns.kube.delete(QUOTA, quota)

    ns.wait_for_job(phase="Pending", reason="WaitingForPods", pending=3)


def test_an_unknown_field_in_a_template_becomes_an_event(ns):
    ns.create(JOB, job(task(replicas=3, pod={"priorityClass": "high"})))

    ns.wait_for_job(pending=3)

    assert ns.events("PodTemplateWarning") == ['unknown field "spec.priorityClass"']


def test_a_job_larger_than_a_batch_gets_every_pod(ns):
    ns.create(JOB, job(task(replicas=250)))

    status = ns.wait_for_job(pending=250)

    assert status["batchyard"]["tasks"]["main"]["seen"] == "0-249"


def test_a_job_that_cannot_be_read_is_reported_and_holds_up_no_other(ns):
    broken, _ = start(ns, job())
    records = {"batchyard": {"tasks": {"main": {"seen": "nonsense"}}}}

    ns.kube.patch(JOB, broken, {"status": records}, "status")
    ns.create(JOB, job(name="other"))

    ns.wait_for_job("other", pending=1)
    (message,) = eventually(lambda: ns.events("SyncFailed"))
    assert "'nonsense' is not an ascending range" in message


def test_upstreams_paddlepaddle_manifest_gets_its_pods(ns, kubectl):
    applied = kubectl("apply", "-f", upstream_file("manifests/volcano/paddlepaddle.yaml"))

    assert (applied.returncode, applied.stderr) == (0, "")
    ns.wait_for_job("ctr-volcano", pending=4)
    assert sorted(ns.pods()) == [
        f"ctr-volcano-{name}-{index}" for name in ("pserver", "trainer") for index in (0, 1)
    ]
    assert kubectl("get", "vcjob").stdout.split()[:8] == [
        *("NAME", "STATUS", "MINAVAILABLE", "RUNNINGS", "AGE"),
        *("ctr-volcano", "Pending", "4"),
    ]
