"""With BATCHYARD_VOLCANO_SCHEDULER. Of the scheduler, only the PodGroup kind is here."""

import pytest

from shared.api.kueue.workload import WORKLOAD
from shared.api.resources import CRD
from shared.api.volcano.job import JOB
from tests.support.jobs import job, task
from tests.support.kubelet import exited
from tests.support.waiting import eventually
from workers.controllers.volcano_job.owned_resources import POD_GROUP

_ANYTHING = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
_VERSION = {"name": POD_GROUP.version, "served": True, "storage": True}
POD_GROUP_CRD = {
    "metadata": {"name": POD_GROUP.name},
    "spec": {
        "group": POD_GROUP.group,
        "scope": "Namespaced",
        "names": {"kind": POD_GROUP.kind, "plural": POD_GROUP.plural},
        "versions": [_VERSION | {"schema": {"openAPIV3Schema": _ANYTHING}}],
    },
}


@pytest.fixture
def install_pod_groups(kube):
    yield lambda: kube.create(CRD, POD_GROUP_CRD)
    if crd := kube.get(CRD, None, POD_GROUP.name):
        kube.delete(CRD, crd)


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
