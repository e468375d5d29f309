"""Jobs that name a Workload which somebody else has made."""

import pytest

from shared.api.batch import BATCH_JOB
from shared.api.kueue.common import JOB_UID_LABEL, PREBUILT_NAME
from shared.api.kueue.workload import WORKLOAD
from shared.api.volcano.job import JOB
from tests.support import queues
from tests.support.authors import queued
from tests.support.kubelet import exited
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("running")


def naming(workload, resource, name="train", where="labels", **spec):
    job = queued(resource, name, **spec)
    job["metadata"].setdefault(where, {})[PREBUILT_NAME] = workload
    return job


def pods(count=2, cpu="1000m"):
    return queues.pod_set({"cpu": cpu}, count, name="theirs")


def wait_for_warning(ns, text):
    eventually(lambda: any(text in message for message in ns.events("CannotQueue")))


@pytest.mark.parametrize(("resource", "where"), [(BATCH_JOB, "labels"), (JOB, "annotations")])
def test_a_job_runs_on_its_prebuilt_workload_and_finishes_it(ns, team, resource, where):
    team.open(cpu=2)
    spec = team.submit("ready-made", pods(), priority=7)["spec"]
    uid = ns.create(resource, naming("ready-made", resource, where=where))["metadata"]["uid"]
    started = ns.wait_for_pods(2)

    ns.create(resource, naming("ready-made", resource, "second"))
    wait_for_warning(ns, "its prebuilt Workload ready-made is another job's")
    (workload,) = ns.kube.list(WORKLOAD, ns.name)
    assert workload["spec"] == spec
    assert workload["metadata"]["labels"][JOB_UID_LABEL] == uid
    assert [owner["uid"] for owner in workload["metadata"]["ownerReferences"]] == [uid]

    for pod in started.values():
        ns.set_pod_status(pod, exited(0))
    team.wait_for("ready-made", Finished="Succeeded")


def test_a_job_waits_for_its_workload_and_then_for_quota(ns, team):
    team.open(cpu=2)
    blocker = team.submit("blocker")
    job = ns.create(BATCH_JOB, naming("late", BATCH_JOB))
    wait_for_warning(ns, "its prebuilt Workload late does not exist: create it")

    team.submit("late", pods())
    ns.kube.patch(BATCH_JOB, job, {"metadata": {"labels": {"saves": "waiting"}}})
    eventually(lambda: ns.get(WORKLOAD, "late")["metadata"].get("ownerReferences"))
    assert team.wait_for("late", QuotaReserved="WaitingForQuota")["metadata"]["generation"] == 1
    ns.kube.delete(WORKLOAD, blocker)
    ns.wait_for_pods(2)


@pytest.mark.parametrize("pod_set", [pods(count=1), pods(cpu="500m")], ids=["fewer", "smaller"])
def test_a_workload_that_asks_for_less_is_finished(ns, team, pod_set):
    team.open(cpu=2)
    team.submit("small", pod_set)
    ns.create(BATCH_JOB, naming("small", BATCH_JOB))

    wait_for_warning(ns, "has finished (OutOfSync: no pod set has the 2 pods of main")
    assert ns.get(BATCH_JOB, "train")["spec"]["suspend"]


def test_a_job_that_outgrows_it_stops_until_it_names_none(ns, team):
    team.open(cpu=3)
    team.submit("ready-made", pods())
    job = ns.create(BATCH_JOB, naming("ready-made", BATCH_JOB))
    ns.wait_for_pods(2)

    ns.kube.patch(BATCH_JOB, job, {"spec": {"suspend": True, "parallelism": 3}})
    team.wait_for("ready-made", Finished="OutOfSync")
    assert ns.pods() == {}
    ns.kube.patch(BATCH_JOB, job, {"metadata": {"labels": {PREBUILT_NAME: None}}})
    ns.wait_for_pods(3)
