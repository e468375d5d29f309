"""`explain` names the cause where there is no Workload, or where the holders cannot be seen."""

import pytest

from batchyard.cli.queues.explain import explain
from batchyard.client.connection import Connection
from shared.api.batch import BATCH_JOB
from shared.api.kueue.common import QUEUE_LABEL
from shared.api.kueue.local_queue import LOCAL_QUEUE
from shared.api.kueue.workload import WORKLOAD
from shared.api.volcano.job import JOB
from shared.errors import Problem
from shared.kube.client import Kube
from shared.kube.errors import ApiError
from tests.support.jobs import job, task
from tests.support.namespace import Namespace
from tests.support.queues import is_true, local_queue, workload
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("running")


class OneNamespace(Kube):
    """As for a person whose role is bound in one namespace."""

    def list(self, resource, namespace=None, **selectors):
        if namespace is None:
            raise ApiError(403, "forbidden")
        return super().list(resource, namespace, **selectors)


def told(kube, team, reference):
    return explain(Connection(kube, None, team.name), reference)


def test_a_workload_that_does_not_exist_is_called_one(team):
    with pytest.raises(Problem, match=f"^there is no Workload nope in {team.name}$"):
        told(team.kube, team, "workload/nope")


@pytest.mark.parametrize("kind", [JOB, BATCH_JOB])
def test_a_misspelt_priority_class_is_the_cause(team, kind):
    team.open(cpu=1)
    manifest = job()
    if kind == BATCH_JOB:
        manifest |= {"apiVersion": "batch/v1", "spec": {"template": task()["template"]}}
    manifest["metadata"]["labels"] = {QUEUE_LABEL: "main", "kueue.x-k8s.io/priority-class": "hihg"}
    team.ns.create(kind, manifest)

    def cause():
        facts = dict(told(team.kube, team, "train"))
        return "WorkloadPriorityClass hihg does not exist" in facts.get("Status", "") and facts

    assert "waits for any" not in str(eventually(cause))
    team.ns.clear(kind)


def test_quota_that_is_held_in_another_namespace(team):
    team.open(cpu=2)
    other = Namespace(team.kube)
    other.create(LOCAL_QUEUE, local_queue("main", team.name))
    other.create(WORKLOAD, workload("theirs", "main"))
    eventually(lambda: is_true(other.get(WORKLOAD, "theirs"), "Admitted"))
    team.submit("waiting", cpu=2)
    team.wait_for("waiting", QuotaReserved="WaitingForQuota")
    limited = OneNamespace(team.kube.transport)

    def holders(kube):
        return [text for topic, text in told(kube, team, "waiting") if topic == "Held by"]

    assert holders(team.kube)[0].startswith(f"Workload {other.name}/theirs: 1 cpu")
    assert holders(limited) == ["Workloads of other namespaces or queues, which you may not see"]
    team.submit("ours")
    team.wait_for("ours", Admitted="Admitted")
    assert holders(limited)[0].startswith(f"Workload {team.name}/ours: 1 cpu")
    other.clear(WORKLOAD, LOCAL_QUEUE)
