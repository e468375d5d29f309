"""RayJobs through the watch process, Redis and Celery, with a stand-in for Ray."""

import base64

import pytest

from shared.api.batch import BATCH_JOB
from shared.api.ray.cluster import RAY_CLUSTER
from shared.api.ray.job import RAY_JOB
from shared.api.resources import POD, SECRET, SERVICE
from shared.api.volcano.job import JOB
from tests.support.jobs import job
from tests.support.kubelet import exited, ready
from tests.support.ray import (
    cluster_spec,
    dashboard_of,
    edit,
    group,
    on_cluster,
    ray_cluster,
    ray_job,
    template,
    wait_for_cluster,
    wait_for_job,
)
from tests.support.ray_contract import DashboardContract
from tests.support.redis_scan import mentions
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("running", "ray")

FOREVER = "sleep 600"


class TestTheStandIn(DashboardContract):
    @pytest.fixture
    def dashboard(self, ns):
        ns.create(RAY_CLUSTER, ray_cluster())
        wait_for_cluster(ns)
        return dashboard_of(ns, "ray")


def clusters(ns):
    return [cluster["metadata"]["name"] for cluster in ns.kube.list(RAY_CLUSTER, ns.name)]


def test_a_job_succeeds_and_leaves_nothing_once_deleted(ns, redis_client, running):
    spec = {"rayClusterSpec": cluster_spec(group()), "shutdownAfterJobFinishes": True}
    created = ns.create(RAY_JOB, ray_job("sleep 1", **spec))
    name = wait_for_job(ns, "Running")["rayClusterName"]
    token = base64.b64decode(ns.get(SECRET, name)["data"]["auth_token"]).decode()

    status = wait_for_job(ns, "Complete", jobStatus="SUCCEEDED", succeeded=1)

    assert status["dashboardURL"] == f"{name}-head-svc.{ns.name}.svc.cluster.local:8265"
    assert status["rayJobInfo"].keys() == {"startTime", "endTime"}
    assert ns.get(SERVICE, "train-head-svc")["spec"]["selector"]["ray.io/cluster"] == name
    assert not mentions(redis_client, token)
    assert not any(token in process.log for process in running.processes)
    eventually(lambda: not clusters(ns) and not ns.pods())
    ns.kube.delete(RAY_JOB, created)
    eventually(lambda: not mentions(redis_client, created["metadata"]["uid"]))


def test_a_token_in_the_manifest_is_used_and_not_cached(ns, ray, redis_client):
    env = [{"name": "RAY_AUTH_TOKEN", "value": "written-in-full"}]
    spec = cluster_spec(head={"template": template({"env": env})})
    ns.create(RAY_JOB, ray_job(FOREVER, rayClusterSpec=spec))

    status = wait_for_job(ns, "Running", jobStatus="RUNNING")

    assert ray.head_of(status).token == "written-in-full"
    assert not mentions(redis_client, "written-in-full")


def test_each_retry_gets_a_new_cluster_and_the_failure_its_cause(ns, ray):
    ns.create(RAY_JOB, ray_job("echo no data; exit 7", backoffLimit=1))
    first = wait_for_job(ns, "Running")

    last = wait_for_job(ns, "Failed", reason="AppFailed", jobStatus="FAILED", failed=2)

    assert "exit code 7" in last["message"]
    assert last["message"].endswith("no data\n")
    assert clusters(ns) == [last["rayClusterName"]] != [first["rayClusterName"]]
    assert [ray.head_of(each).submissions for each in (first, last)] == [1, 1]


def test_a_submission_whose_reply_was_lost_is_not_run_twice(ns, ray, tmp_path):
    ray.new_heads[ns.name] = {"loses_submit_reply": True}
    ns.create(RAY_JOB, ray_job(f"echo ran >> {tmp_path}/runs"))

    wait_for_job(ns, "Complete", jobStatus="SUCCEEDED")

    assert (tmp_path / "runs").read_text() == "ran\n"


def test_a_head_that_restarts_fails_the_attempt_and_is_not_given_the_job(ns, ray):
    ns.create(RAY_JOB, ray_job(FOREVER))
    status = wait_for_job(ns, "Running", jobStatus="RUNNING")
    head, pod = ray.head_of(status), ns.get(POD, status["rayClusterStatus"]["head"]["podName"])

    [killed] = exited(137, "OOMKilled")["containerStatuses"]
    [container] = pod["status"]["containerStatuses"]
    restarted = container | {"restartCount": 1, "lastState": killed["state"]}
    ns.set_pod_status(pod, {"containerStatuses": [restarted]})

    message = wait_for_job(ns, "Failed", reason="AppFailed", jobStatus="FAILED")["message"]
    assert "container ray exited with code 137 (OOMKilled)" in message
    assert head.submissions == 1


def test_a_pod_that_cannot_start_is_named_when_the_deadline_passes(ns):
    spec = cluster_spec(group(container={"image": "never-starts"}))
    ns.create(RAY_JOB, ray_job(rayClusterSpec=spec))
    [worker] = [pod for name, pod in ns.wait_for_pods(2).items() if "worker" in name]
    waiting = {"waiting": {"reason": "ImagePullBackOff"}}
    [container] = exited(0)["containerStatuses"]
    ns.set_pod_status(
        worker, {"containerStatuses": [container | {"name": "ray", "state": waiting}]}
    )
    cause = f"pod {worker['metadata']['name']}: container ray: ImagePullBackOff"
    wait_for_job(ns, "Initializing", message=cause)

    edit(ns, RAY_JOB, "train", preRunningDeadlineSeconds=1)

    assert cause in wait_for_job(ns, "Failed", reason="PreRunningDeadlineExceeded")["message"]


def test_the_deadline_stops_the_job_in_ray(ns, ray):
    ns.create(RAY_JOB, ray_job(FOREVER, backoffLimit=3))
    status = wait_for_job(ns, "Running", jobStatus="RUNNING")

    edit(ns, RAY_JOB, "train", activeDeadlineSeconds=1)

    wait_for_job(ns, "Failed", reason="DeadlineExceeded", jobStatus="STOPPED", failed=1)
    eventually(lambda: ray.head_of(status).drivers[status["jobId"]].stopped)


def test_suspending_deletes_the_cluster_and_spends_no_retry(ns):
    ns.create(RAY_JOB, ray_job(FOREVER))
    first = wait_for_job(ns, "Running", jobStatus="RUNNING")

    edit(ns, RAY_JOB, "train", suspend=True, entrypoint="true")
    wait_for_job(ns, "Suspended", rayClusterName=None, jobId=None)
    assert not clusters(ns)
    assert not ns.pods()
    edit(ns, RAY_JOB, "train", suspend=False)

    assert wait_for_job(ns, "Complete", failed=None)["jobId"] != first["jobId"]


def test_a_job_waits_for_its_selected_cluster_and_is_stopped_there_when_deleted(ns, ray):
    created = ns.create(RAY_JOB, ray_job(FOREVER, **on_cluster()))
    wait_for_job(ns, "Initializing", message="waiting for the RayCluster ray, which does not exist")
    ns.create(RAY_CLUSTER, ray_cluster())
    status = wait_for_job(ns, "Running", jobStatus="RUNNING")

    ns.kube.delete(RAY_JOB, created)

    eventually(lambda: ns.get(RAY_JOB, "train") is None)
    assert ray.head_of(status).drivers[status["jobId"]].stopped
    assert clusters(ns) == ["ray"]


def test_a_missing_secret_does_not_block_deletion(ns):
    spec = cluster_spec(authOptions={"mode": "token"})
    created = ns.create(RAY_JOB, ray_job(submissionMode="K8sJobMode", rayClusterSpec=spec))
    ns.kube.delete(SECRET, ns.get(SECRET, wait_for_job(ns, "Running")["rayClusterName"]))

    ns.kube.delete(RAY_JOB, created)

    eventually(lambda: ns.get(RAY_JOB, "train") is None)


def test_an_interactive_job_follows_the_id_that_it_is_given(ns):
    ns.create(RAY_JOB, ray_job("", submissionMode="InteractiveMode"))
    dashboard = dashboard_of(ns, wait_for_job(ns, "Waiting")["rayClusterName"])

    dashboard.submit({"entrypoint": "true", "submission_id": "mine"})
    edit(ns, RAY_JOB, "train", jobId="mine")

    wait_for_job(ns, "Complete", jobId="mine", jobStatus="SUCCEEDED")


def test_a_deleted_submitter_is_made_again_and_one_that_fails_says_why(ns):
    config = {"submitterConfig": {"backoffLimit": 0}}
    ns.create(RAY_JOB, ray_job(submissionMode="K8sJobMode", **config))
    first = eventually(lambda: ns.get(BATCH_JOB, "train"))
    ns.kube.delete(BATCH_JOB, first, propagation="Foreground")

    def new_pod():
        label = "batch.kubernetes.io/controller-uid"
        return ns.kube.list(POD, ns.name, labels=f"{label},{label}!={first['metadata']['uid']}")

    ns.set_pod_status(eventually(new_pod)[0], exited(127))

    assert (
        "exited with code 127" in wait_for_job(ns, "Failed", reason="SubmissionFailed")["message"]
    )


def end_container(ns, pod, name, code):
    """The pod's other containers go on running."""
    [ended] = exited(code)["containerStatuses"]
    status = ready(pod, pod["status"].get("podIP", "192.0.2.1"))
    statuses = [
        ended | {"name": name} if c["name"] == name else c for c in status["containerStatuses"]
    ]
    ns.set_pod_status(pod, status | {"containerStatuses": statuses})


@pytest.mark.parametrize(
    ("entrypoint", "state", "reason"),
    [
        ("true", "Complete", None),
        ("false", "Failed", "AppFailed"),
        ("", "Failed", "SubmissionFailed"),
    ],
)
def test_a_sidecar_that_ends_before_the_workers_are_ready(ns, entrypoint, state, reason):
    spec = cluster_spec(group(container={"image": "never-starts"}))
    ns.create(RAY_JOB, ray_job(submissionMode="SidecarMode", rayClusterSpec=spec))
    status = wait_for_job(ns, "Initializing")
    cluster = status["rayClusterName"]
    head = eventually(lambda: wait_for_cluster(ns, None, cluster).get("head", {}).get("podIP"))
    if entrypoint:
        dashboard_of(ns, cluster).submit(
            {"entrypoint": entrypoint, "submission_id": status["jobId"]}
        )

    [pod] = [pod for pod in ns.pods().values() if pod["status"].get("podIP") == head]
    end_container(ns, pod, "ray-job-submitter", 0 if entrypoint else 1)

    wait_for_job(ns, state, reason=reason)


def test_a_submitter_that_fails_beside_a_sidecar_fails_the_job(ns):
    containers = [{"name": name, "image": "none"} for name in ("submit", "proxy")]
    submitter = {"spec": {"containers": containers}}
    ns.create(RAY_JOB, ray_job(submissionMode="K8sJobMode", submitterPodTemplate=submitter))
    [pod] = eventually(lambda: ns.kube.list(POD, ns.name, labels="batch.kubernetes.io/job-name"))

    end_container(ns, pod, "submit", 127)

    message = wait_for_job(ns, "Failed", reason="SubmissionFailed")["message"]
    assert "container submit exited with code 127" in message


def test_an_annotation_that_is_added_later_and_not_served_is_named(ns):
    created = ns.create(RAY_JOB, ray_job(FOREVER))
    wait_for_job(ns, "Running")

    ns.kube.patch(RAY_JOB, created, {"metadata": {"annotations": {"ray.io/ft-enabled": "true"}}})

    assert "ray.io/ft-enabled" in eventually(lambda: ns.events("UnsupportedField"))[0]
    records = ns.get(RAY_JOB, "train")["status"]["batchyard"]
    assert records["ignoredFields"] == ["annotation ray.io/ft-enabled"]


def test_logs_says_what_is_left_while_the_cluster_is_deleted_and_after(ns, cli):
    ns.create(RAY_JOB, ray_job("echo no data; exit 7"))
    name = wait_for_job(ns, "Failed")["rayClusterName"]
    held = ns.kube.patch(
        RAY_CLUSTER, ns.get(RAY_CLUSTER, name), {"metadata": {"finalizers": ["a.io/b"]}}
    )
    ns.kube.delete(RAY_CLUSTER, held, propagation="Foreground")
    eventually(lambda: ns.get(SECRET, name) is None)

    during = cli("logs", "train")
    ns.kube.patch(RAY_CLUSTER, held, {"metadata": {"finalizers": None}})
    eventually(lambda: not clusters(ns))

    for run in (during, cli("logs", "train")):
        assert (run.code, run.out) == (0, "")
        assert "its cluster is gone" in run.err
        assert "what is left is its status: Failed" in run.err
        assert run.err.endswith("no data\n")


def test_deletion_rules_act_in_turn(ns):
    def rule(policy, seconds):
        return {"policy": policy, "condition": {"jobStatus": "FAILED", "ttlSeconds": seconds}}

    strategy = {"deletionRules": [rule("DeleteWorkers", 0), rule("DeleteSelf", 3600)]}
    spec = {"rayClusterSpec": cluster_spec(group()), "deletionStrategy": strategy}
    ns.create(RAY_JOB, ray_job("false", **spec))
    wait_for_job(ns, "Failed")
    assert "-head-" in next(iter(ns.wait_for_pods(1)))

    edit(ns, RAY_JOB, "train", deletionStrategy={"deletionRules": [rule("DeleteSelf", 1)]})

    eventually(lambda: ns.get(RAY_JOB, "train") is None and not ns.pods())


def test_a_bad_spec_is_named_and_recovers_and_an_unserved_field_is_named(ns):
    spec = cluster_spec(tlsOptions={"enabled": True})
    ns.create(RAY_JOB, ray_job(runtimeEnvYAML="a: [", rayClusterSpec=spec))
    assert "runtimeEnvYAML" in wait_for_job(ns, "ValidationFailed")["message"]
    assert "runtimeEnvYAML" in eventually(lambda: ns.events("ValidationFailed"))[0]
    assert "tlsOptions" in ns.events("UnsupportedField")[0]

    edit(ns, RAY_JOB, "train", runtimeEnvYAML=None)

    wait_for_job(ns, "Complete", reason=None)


def test_dashboards_that_hang_hold_no_worker(ns, ray):
    """More calls wait at once than the two workers have processes."""
    ns.create(RAY_CLUSTER, ray_cluster(name="hung"))
    hung = ray.head_of(wait_for_cluster(ns, name="hung"))
    hung.hangs = True
    for number in range(12):
        ns.create(RAY_JOB, ray_job(name=f"stuck-{number}", **on_cluster("hung")))

    eventually(lambda: len(hung.waiting) >= 12)
    ns.create(JOB, job())
    ns.wait_for_pod("train-main-0")

    eventually(lambda: "did not answer" in ns.get(RAY_JOB, "stuck-0")["status"].get("message", ""))
    hung.hangs = False
    for number in range(12):
        wait_for_job(ns, "Complete", f"stuck-{number}", jobStatusCheckFailureStartTime=None)
    assert hung.submissions == 12
