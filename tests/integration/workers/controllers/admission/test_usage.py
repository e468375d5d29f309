"""Usage, the order by usage and min-runtime, on the real servers."""

import json
import time

import pytest

from shared.api.kueue.cluster_queue import CLUSTER_QUEUE
from shared.api.kueue.local_queue import LOCAL_QUEUE
from shared.api.kueue.workload import WORKLOAD
from shared.api.resources import CONFIG_MAP, SYSTEM_NAMESPACE
from shared.api.times import format_time, parse_time
from shared.api.usage_records import MONTH_LABEL
from tests.support import queues
from tests.support.cli import Cli
from tests.support.usage import recorded
from tests.support.waiting import eventually

CONFIGURATION = """\
apiVersion: config.kueue.x-k8s.io/v1beta2
kind: Configuration
admissionFairSharing: {usageHalfLifeTime: 168h}
"""


@pytest.fixture
def cli(deployment, plane, kube, tmp_path):
    # A test that skips time leaves a record that is complete until a time still to come.
    for record in kube.list(CONFIG_MAP, SYSTEM_NAMESPACE, labels=MONTH_LABEL):
        kube.delete(CONFIG_MAP, record)
    (path := tmp_path / "kueue.yaml").write_text(CONFIGURATION)
    for role in ("watch", "worker"):
        deployment.start(role, BATCHYARD_KUEUE_CONFIG=str(path))
    with Cli(tmp_path, KUBECONFIG=plane.kubeconfig) as cli:
        yield cli


def since(workload, type):
    return parse_time(queues.condition(workload, type)["lastTransitionTime"])


def finish(team, name):
    """Returns for how many seconds it was admitted."""

    def finished(workload):
        now = format_time(time.time())
        return {"conditions": queues.with_conditions(workload, now, Finished=(True, "Succeeded"))}

    workload = team.change_status(name, finished)
    return since(workload, "Finished") - since(workload, "Admitted")


def test_a_team_yields_to_one_that_has_used_less_and_all_use_is_recorded_once(
    team, cli, kube, redis_client
):
    team.open(cpu=1800, admissionScope={"admissionMode": "UsageBasedAdmissionFairSharing"})
    team.ns.create(LOCAL_QUEUE, queues.local_queue("modest", team.name))
    team.submit("first", cpu=1800)
    team.wait_for("first", Admitted="Admitted")
    team.submit("again", cpu=1800, priority=9)
    team.ns.create(WORKLOAD, queues.workload("other", "modest", cpu=1800))

    told = f"go first: {team.name}/modest (0)"
    eventually(lambda: told in cli("explain", "again", "-n", team.name).out)
    seconds = finish(team, "first")
    team.wait_for("other", Admitted="Admitted")
    redis_client.flushall()
    kube.delete(WORKLOAD, team.ns.get(WORKLOAD, "again"))
    team.ns.clear(LOCAL_QUEUE)
    seconds += finish(team, "other")

    eventually(lambda: recorded(kube, team.name) == (2, 1800 * seconds))
    team.ns.clear(WORKLOAD)
    [item] = json.loads(cli("usage", "-n", team.name, "-o", "json").out)["items"]
    assert (item["jobs"], item["resourceHours"]) == (2, {"cpu": seconds / 2})


def test_a_timer_ends_the_min_runtime(team, cli, kube):
    queue = team.open(cpu=1, preemption={"withinClusterQueue": "LowerPriority"})

    def annotate(runtime):
        annotations = {"batchyard.io/min-runtime": runtime}
        kube.patch(CLUSTER_QUEUE, queue, {"metadata": {"annotations": annotations}})

    annotate("soon")
    invalid = eventually(lambda: queues.condition(team.queue(), "batchyard.io/InvalidSettings"))
    assert "'soon' is not a duration" in invalid["message"]
    annotate("4s")
    eventually(lambda: not queues.condition(team.queue(), "batchyard.io/InvalidSettings"))
    team.submit("low", owner="low")
    team.wait_for("low", Admitted="Admitted")
    team.submit("high", priority=1)

    low = team.wait_for("low", Evicted="Preempted")

    assert since(low, "Evicted") - since(low, "Admitted") >= 4
