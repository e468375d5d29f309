"""A deployment that has Kueue's Configuration file."""

import pytest
import yaml

from batchyard.install.policies import install_policies
from shared.api.batch import BATCH_JOB
from shared.api.kueue.common import QUEUE_LABEL
from shared.api.kueue.local_queue import LOCAL_QUEUE
from shared.api.kueue.workload import WORKLOAD
from shared.api.pods.metadata import is_gated
from shared.api.ray.cluster import RAY_CLUSTER
from shared.api.resources import POD
from shared.api.scope import Scope
from shared.api.volcano.job import JOB
from tests.support import jobs, queues
from tests.support.authors import dry_run, queued, require_a_queue, unqueued
from tests.support.cli import Cli
from tests.support.deployment import Deployment
from tests.support.kubelet import exited
from tests.support.kubelet import running as running_status
from tests.support.queued_pods import pod, wait_for_gates, wait_for_usage, workloads
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("running")

CONFIGURATION = {
    "apiVersion": "config.kueue.x-k8s.io/v1beta2",
    "kind": "Configuration",
    "leaderElection": {"leaderElect": True},
    "manageJobsWithoutQueueName": True,
    "managedJobsNamespaceSelector": {"matchLabels": {"queued": "yes"}},
    "integrations": {"frameworks": ["batch/job"], "labelKeysToCopy": ["project"]},
    "waitForPodsReady": {"timeout": "10m", "blockAdmission": True},
    "resources": {
        "excludeResourcePrefixes": ["example.com/"],
        "transformations": [
            {"input": "mig.io/slice", "strategy": "Replace", "outputs": {"cpu": 2}}
        ],
    },
    "objectRetentionPolicies": {
        "workloads": {"afterFinished": "1s", "afterDeactivatedByKueue": "0s"}
    },
}


@pytest.fixture(scope="module")
def running(plane, redis_client, tmp_path_factory):
    folder = tmp_path_factory.mktemp("configured")
    (folder / "kueue.yaml").write_text(yaml.safe_dump(CONFIGURATION))
    settings = {"BATCHYARD_KUEUE_CONFIG": str(folder / "kueue.yaml")}
    redis_client.flushall()
    with Cli(folder, KUBECONFIG=plane.accounts["install"], **settings) as cli:
        installed = cli("install")
        assert (installed.code, "does not serve leaderElection" in installed.err) == (0, True)
    with Deployment(plane.accounts, plane.redis_url, folder, **settings) as deployment:
        deployment.start("watch").wait_for("does not serve leaderElection")
        deployment.start("worker", "--concurrency=2").wait_for("does not serve leaderElection")
        yield deployment
    install_policies(plane.kube, Scope())
    for process in deployment.processes:
        assert "Traceback" not in process.log, process.log_path
        assert process.missing_rights == [], process.log_path


@pytest.fixture
def team(ns, team):
    team.open(cpu=4, memory="9Gi")
    yield team
    ns.kube.transport.request(
        "DELETE", BATCH_JOB.path(ns.name), {"propagationPolicy": "Background"}
    )


@pytest.fixture
def managed(ns, team):
    ns.label({"queued": "yes"})
    eventually(lambda: dry_run(ns, BATCH_JOB, queued(BATCH_JOB))["spec"]["suspend"])


def test_outside_the_selector_nothing_is_queued_unless_a_queue_is_required(ns, team):
    for resource in (BATCH_JOB, JOB):
        ns.create(resource, queued(resource))
    ns.create(POD, pod("plain"))
    wait_for_gates(ns, started=5, gated=0)
    eventually(lambda: len(ns.events("NotQueued")) == 3)
    assert ns.kube.list(WORKLOAD, ns.name) == []

    require_a_queue(ns)
    ns.create(POD, pod("large", cpu=9))
    eventually(lambda: any(name.startswith("pod-large") for name in workloads(ns)))
    assert is_gated(ns.get(POD, "large"))


def test_listed_kinds_get_the_default_queue_and_others_none(ns, team, managed):
    ns.create(RAY_CLUSTER, queued(RAY_CLUSTER))
    ns.create(POD, pod("plain", queue=None))
    ns.create(
        BATCH_JOB, unqueued(BATCH_JOB) | {"metadata": {"name": "a", "labels": {"project": "x"}}}
    )
    wait_for_gates(ns, started=3, gated=0)
    (workload,) = eventually(lambda: ns.kube.list(WORKLOAD, ns.name))
    assert workload["metadata"]["labels"]["project"] == "x"
    assert ns.get(BATCH_JOB, "a")["metadata"]["labels"][QUEUE_LABEL] == "default"

    ns.create(LOCAL_QUEUE, queues.local_queue("default", team.name))
    wait_for_gates(ns, started=5, gated=0)
    wait_for_usage(team, cpu=2)


def test_explain_has_the_deployments_resources_and_block_admission(ns, team, managed, cli):
    def submit(name, slices):
        requests = jobs.cpus(0, **{"mig.io/slice": slices, "example.com/nic": 1})
        ns.create(JOB, jobs.job(jobs.task(pod=requests), name=name, queue="main"))

    submit("first", 1)
    (first,) = ns.wait_for_pods(1).values()
    submit("second", 1)
    submit("large", 2)
    wait_for_usage(team, cpu=2, pending=2)
    assert f"until the pods of Job {ns.name}/first are ready" in cli("explain", "second").out
    assert "it needs 4, with 2 free" in cli("explain", "large").out

    ns.set_pod_status(first, running_status())
    wait_for_usage(team, cpu=4, pending=1)


def test_retention_deletes_a_finished_workload_and_a_job_that_ran_out_of_time(ns, team, managed):
    ns.create(JOB, queued(JOB))
    for each in ns.wait_for_pods(2).values():
        ns.set_pod_status(each, exited(0))
    ns.wait_for_job(phase="Completed")
    late = queued(BATCH_JOB, "late")
    late["metadata"]["labels"]["kueue.x-k8s.io/max-exec-time-seconds"] = "1"
    ns.create(BATCH_JOB, late)

    eventually(lambda: not ns.get(BATCH_JOB, "late") and not ns.kube.list(WORKLOAD, ns.name))
    assert ns.get(JOB, "train")
