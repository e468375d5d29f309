"""Real Ray, as pods of the embedded cluster."""

import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from shared.api.ray.cluster import RAY_CLUSTER
from shared.api.ray.job import RAY_JOB
from shared.api.resources import ROLE, ROLE_BINDING
from shared.dashboard import Dashboard
from shared.kube.client import Kube
from tests.e2e.pods import python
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
from tests.support.ray_contract import DashboardContract, submit, wait_for
from tests.support.waiting import eventually

pytestmark = pytest.mark.skipif(not find_spec("ray"), reason="the ray extra is not installed")

SECONDS = 240
MANUAL = Path(__file__).parents[2] / "docs" / "ray.md"
QUERY_AS_A_WORKER = """
import sys
from shared.kube.client import Kube
from shared.store.keys import Key
from workers.controllers.ray_cluster.dns import own_domain
from workers.controllers.ray_job.dashboard_calls import query_dashboard
from workers.controllers.ray_job.observation import Query

query = Query(attempt=1, job_id=sys.argv[2], cluster="ray", head={"uid": ""}, head_pod="")
reply = query_dashboard(Kube.connect(), Key("rayjobs", sys.argv[1], "any", ""), query, None, 0)
print(reply["status"] or reply["error"], own_domain())
"""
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

    def test_ray_job_submit_works_as_the_manual_shows_it(self, ns, cluster, tmp_path):
        script = re.search(r"```sh\n([^`]*ray job submit[^`]*)```", MANUAL.read_text())[1]
        folders = (Path(sys.executable).parent, cluster.kubectl.parent, os.defpath)
        path = os.pathsep.join(map(str, folders))
        env = {"PATH": path, "HOME": str(tmp_path), "KUBECONFIG": str(cluster.kubeconfig)}
        command = [cluster.kubectl, "proxy", "--port=0"]
        with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as proxy:
            try:
                address = proxy.stdout.readline().split()[-1]
                script = script.replace("127.0.0.1:8001", address).replace("default", ns.name)
                run = subprocess.run(
                    ["bash", "-ec", script], env=env, capture_output=True, text=True
                )
            finally:
                proxy.terminate()

        assert run.returncode == 0, run.stdout + run.stderr
        assert "hello" in run.stdout.splitlines()

    def test_a_worker_in_a_pod_needs_no_proxy(self, ns, dashboard, pods):
        """Its account has no right to the API server's proxy."""
        job_id = submit(dashboard, "true")
        wait_for(dashboard, job_id, "SUCCEEDED")
        rule = {
            "apiGroups": ["", "ray.io"],
            "resources": ["secrets", "rayclusters"],
            "verbs": ["get"],
        }
        role = {"apiGroup": ROLE.group, "kind": "Role", "name": "worker"}
        account = {"kind": "ServiceAccount", "name": "default", "namespace": "default"}
        ns.create(ROLE, {"metadata": {"name": "worker"}, "rules": [rule]})
        ns.create(
            ROLE_BINDING, {"metadata": {"name": "worker"}, "roleRef": role, "subjects": [account]}
        )

        lines = pods.output(python(QUERY_AS_A_WORKER, args=[ns.name, job_id]))

        assert lines == ["SUCCEEDED cluster.local"]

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
