"""With BATCHYARD_VOLCANO_SCHEDULER. Of the scheduler, only the PodGroup kind is here."""

from functools import partial

import pytest

from shared.api.kueue.workload import WORKLOAD
from shared.api.resources import CRD
from shared.api.volcano.job import JOB
from shared.api.volcano.pod_group import DEFINITION, POD_GROUP
from tests.support.crds import delete_crd
from tests.support.jobs import job, task
from tests.support.kubelet import exited
from tests.support.waiting import eventually


@pytest.fixture
def install_pod_groups(kube):
    """The CRD is absent until this is called."""
    delete_crd(kube, POD_GROUP.name)
    install = partial(kube.apply, CRD, DEFINITION.manifest())
    yield install
    install()


def test_the_gang_and_its_queue_are_left_to_volcanos_scheduler(ns, deployment, install_pod_groups):
    for role in ("watch", "worker"):
        deployment.start(role, BATCHYARD_VOLCANO_SCHEDULER="true")
    tasks = [task("a"), task("b", 2, minAvailable=1, pod={"schedulerName": "volcano-gpu"})]
    manifest = job(*tasks, queue="research", schedulerName="")
    annotations = {"sla-waiting-time": "1h", "volcano.sh/task-topology-affinity": "a,b"}
    manifest["metadata"]["annotations"] = annotations
    created = ns.create(JOB, manifest)
    name = f"train-{created['metadata']['uid']}"

    ns.wait_for_job(phase="Pending", reason="PodGroupError")
    assert ns.pods() == {}
    install_pod_groups()

    pods = list(ns.wait_for_pods(3).values())
    assert [pod["spec"]["schedulerName"] for pod in pods] == ["volcano", *["volcano-gpu"] * 2]
    assert {pod["metadata"]["annotations"]["scheduling.k8s.io/group-name"] for pod in pods} == {
        name
    }
    expected = {"minMember": 2, "minTaskMember": {"a": 1, "b": 1}, "queue": "research"}
    assert ns.get(POD_GROUP, name)["spec"] == expected
    assert ns.get(POD_GROUP, name)["metadata"]["annotations"] == annotations
    assert ns.events("UnsupportedField") == []
    assert ns.kube.list(WORKLOAD, ns.name) == []

    for pod in pods:
        ns.set_pod_status(pod, exited(0))
    ns.wait_for_job(phase="Completed")
    eventually(lambda: ns.get(POD_GROUP, name) is None)
