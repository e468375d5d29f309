"""Real Ray, as pods of the embedded cluster."""

from importlib.util import find_spec

import pytest

from shared.api.ray.cluster import RAY_CLUSTER
from shared.api.ray.job import RAY_JOB
from shared.dashboard import Dashboard
from shared.kube.client import Kube
from tests.support.namespace import Namespace
from tests.support.ray import (
    cluster_spec,
    dashboard_of,
    edit,
    on_cluster,
    ray_cluster,
    ray_job,
    template,
    wait_for_cluster,
    wait_for_job,
    wait_for_runs,
)
from tests.support.ray_contract import DashboardContract, wait_for
from tests.support.waiting import eventually

pytestmark = pytest.mark.skipif(not find_spec("ray"), reason="the ray extra is not installed")

SECONDS = 240
EAGER_PROBE = {"httpGet": {"path": "/api/healthz", "port": 52365}, "periodSeconds": 1}
SMALL_CLUSTER = cluster_spec(
    head={
        "rayStartParams": {"num-cpus": "1", "object-store-memory": "100000000"},
        "template": template({"readinessProbe": EAGER_PROBE}, terminationGracePeriodSeconds=1),
    }
)


@pytest.fixture(scope="class")
def ns(cluster):
    if cluster.why_plain:
        pytest.skip(f"Ray needs a pod network, and {cluster.why_plain}")
    namespace = Namespace(Kube.connect(str(cluster.kubeconfig)))
    yield namespace
    namespace.clear(RAY_JOB, RAY_CLUSTER)
    eventually(lambda: not namespace.pods())


@pytest.fixture(scope="class")
def dashboard(ns):
    ns.create(RAY_CLUSTER, ray_cluster() | {"spec": SMALL_CLUSTER})
    wait_for_cluster(ns, seconds=SECONDS)
    return dashboard_of(ns, "ray")


@pytest.mark.usefixtures("dashboard")
class TestOnOneCluster(DashboardContract):
    def test_a_submitter_passes_the_entrypoint_on_as_written(self, ns, dashboard, cli):
        entrypoint = """echo 'a  "b"'; echo "$(echo c) $((1 + 1))" '$(RAY_JOB_SUBMISSION_ID) $$'"""
        manifest = ray_job(entrypoint, name="quotes", submissionMode="K8sJobMode", **on_cluster())

        run = cli("submit", "--wait", "-", stdin=[manifest])

        assert run.code == 0, run.out
        job_id = ns.get(RAY_JOB, "quotes")["status"]["jobId"]
        assert dashboard._ask_of(job_id, "GET")["entrypoint"] == entrypoint
        lines = [line.partition("] ")[2] for line in cli("logs", "quotes").out.splitlines()]
        assert {'a  "b"', "c 2 $(RAY_JOB_SUBMISSION_ID) $$"} <= set(lines)

    def test_a_failure_carries_the_end_of_the_log(self, cli):
        manifest = ray_job("python -c '1 / 0'", name="broken", **on_cluster())

        run = cli("submit", "--wait", "-", stdin=[manifest])

        assert run.code == 3
        assert "AppFailed" in run.out
        assert "ZeroDivisionError: division by zero" in run.out

    def test_deleting_a_job_stops_it_in_ray(self, ns, dashboard):
        created = ns.create(RAY_JOB, ray_job("sleep 600", name="long", **on_cluster()))
        job_id = wait_for_job(ns, "Running", "long", jobStatus="RUNNING")["jobId"]

        ns.kube.delete(RAY_JOB, created)

        eventually(lambda: ns.get(RAY_JOB, "long") is None)
        wait_for(dashboard, job_id, "STOPPED")


class TestWithClustersOfTheirOwn:
    def test_two_runs_share_a_cluster(self, ns):
        entrypoint = "echo at $BATCHYARD_SCHEDULED_TIME"
        manifest = ray_job(entrypoint, "reuses", schedule="@every 2s", rayClusterSpec=SMALL_CLUSTER)
        created = ns.create(RAY_JOB, manifest)

        runs = wait_for_runs(ns, RAY_JOB, "reuses", "Succeeded", 2, SECONDS)

        edit(ns, RAY_JOB, "reuses", suspend=True)
        cluster = wait_for_job(ns, "Scheduled", "reuses")["rayClusterName"]
        dashboard = Dashboard.of(ns.kube, ns.name, cluster)
        for run in runs:
            assert f"at {run['scheduledTime']}\n" in dashboard.logs(run["name"])
        ns.kube.delete(RAY_JOB, created)

    def test_two_runs_each_get_a_cluster_with_a_sidecar(self, ns):
        spec = {"submissionMode": "SidecarMode", "shutdownAfterJobFinishes": True}
        spec |= {"schedule": "@every 2s", "rayClusterSpec": SMALL_CLUSTER}
        ns.create(RAY_JOB, ray_job("true", "fresh", **spec))

        first = wait_for_job(ns, "Initializing", "fresh")["rayClusterName"]
        wait_for_runs(ns, RAY_JOB, "fresh", "Succeeded", 1, SECONDS)
        second = wait_for_job(ns, "Initializing", "fresh")["rayClusterName"]
        edit(ns, RAY_JOB, "fresh", suspend=True)
        wait_for_runs(ns, RAY_JOB, "fresh", "Succeeded", 2, SECONDS)

        assert first != second
        wait_for_job(ns, "Scheduled", "fresh", rayClusterName=None)
        assert (ns.get(RAY_CLUSTER, first), ns.get(RAY_CLUSTER, second)) == (None, None)
