"""batchyard starts on work that Volcano, Kueue and KubeRay have left running."""

import time
from types import SimpleNamespace

import pytest

from shared.api.batch import BATCH_JOB
from shared.api.kueue.common import QUEUE_LABEL
from shared.api.kueue.workload import WORKLOAD
from shared.api.ray.cluster import RAY_CLUSTER
from shared.api.ray.cron_job import RAY_CRON_JOB
from shared.api.ray.job import RAY_JOB
from shared.api.resources import POD, SECRET, SERVICE
from shared.api.times import format_time
from shared.api.volcano.cron_job import CRON_JOB
from shared.api.volcano.job import JOB
from shared.api.volcano.queue import QUEUE, VOLCANO_QUEUE_LABEL
from tests.support import predecessors as theirs
from tests.support import queues
from tests.support.jobs import cpus, cron_job, job, task
from tests.support.namespace import Namespace
from tests.support.ray import edit, ray_cron_job, ray_job, wait_for_cluster, wait_for_job
from tests.support.redis_scan import mentions
from tests.support.team import Team
from tests.support.waiting import eventually

QUEUED = {QUEUE_LABEL: "main"}
INDEX, REPLICA = "ray.io/worker-group-replica-index", "ray.io/worker-group-replica-name"
# In the team's queue: Volcano's 3, batch 2, the cluster's 4 and the RayJob's 2, of a quota of 4.
CPUS, WORKLOADS = 11, 4


@pytest.fixture(scope="module")
def left(kube, ray, request):
    ns = Namespace(kube)
    with Team(ns) as team:
        team.open(cpu=4)
        manifest = {"apiVersion": QUEUE.api_version, "kind": "Queue", "metadata": {"name": ns.name}}
        queue = kube.create(QUEUE, manifest | {"spec": {"capability": {"cpu": 1}}})
        heads = _leave_jobs(ns, ray)
        tick = _leave_schedules(ns)
        before = SimpleNamespace(ns=ns, team=team, heads=heads, tick=tick, **_identities(ns))
        request.getfixturevalue("running")
        yield before
        ns.clear(CRON_JOB, RAY_CRON_JOB, RAY_JOB, RAY_CLUSTER, JOB, BATCH_JOB, POD)
        kube.delete(QUEUE, queue)


def _leave_jobs(ns, ray):
    theirs.volcano_job(ns, "labelled", 3, labels=QUEUED)
    theirs.volcano_job(ns, "plain", 2, queue=ns.name)
    theirs.batch_job(ns, "batch", 2)
    sparse = [{INDEX: "0"}, {INDEX: "7"}, {}]
    cluster = theirs.ray_cluster(ns, {"name": "ray", "labels": QUEUED}, theirs.ray_spec(3), sparse)
    theirs.admitted_workload(ns, RAY_CLUSTER, cluster, head=1, small=3)
    hosts = [{REPLICA: name} for name in "abab"]
    theirs.ray_cluster(ns, {"name": "tpu"}, theirs.ray_spec(2, hosts=2), hosts)
    token = {"authOptions": {"mode": "token"}}
    queued, first = theirs.ray_job(ns, ray, "kueues", QUEUED, "K8sJobMode", **token)
    theirs.admitted_workload(ns, RAY_JOB, queued, head=1, small=1)
    _, second = theirs.ray_job(ns, ray, "volcanos", {VOLCANO_QUEUE_LABEL: ns.name}, "HTTPMode")
    # Its job was deleted while no operator ran.
    gone = {"metadata": {"name": "gone", "uid": "00000000-0000-0000-0000-000000000001"}}
    theirs.admitted_workload(ns, BATCH_JOB, gone, main=5)
    return {"kueues": first, "volcanos": second}


def _leave_schedules(ns):
    """Each has had its latest tick, and KubeRay stopped before it could record that."""
    tick = int(time.time()) // 60 * 60 - 1200
    schedule = time.strftime("%M %H * * *", time.gmtime(tick))
    cron = ns.create(RAY_CRON_JOB, ray_cron_job(schedule))
    theirs.set_status(ns, RAY_CRON_JOB, cron, lastScheduleTime=format_time(tick - 86400))
    labels = {"ray.io/cronjob-name": "cron"}
    metadata = theirs.owned_by(RAY_CRON_JOB, cron, f"cron-{tick // 60}", labels=labels)
    run = ns.create(RAY_JOB, ray_job() | {"metadata": metadata})
    theirs.set_status(ns, RAY_JOB, run, jobDeploymentStatus="Complete", jobStatus="SUCCEEDED")

    # Yesterday's run is still going, so Forbid has held back today's.
    cron = ns.create(CRON_JOB, cron_job(schedule, concurrencyPolicy="Forbid"))
    owner = theirs.owned_by(CRON_JOB, cron, f"cron-{tick // 60 - 1440}")
    run = theirs.volcano_job(ns, owner["name"], 1, queue=ns.name, owner=owner)
    active = [{"name": owner["name"], "uid": run["metadata"]["uid"]}]
    theirs.set_status(ns, CRON_JOB, cron, lastScheduleTime=format_time(tick - 86400), active=active)
    return tick


def _identities(ns):
    def uids(*resources):
        found = (each for resource in resources for each in ns.kube.list(resource, ns.name))
        return {each["metadata"]["uid"]: each["metadata"]["name"] for each in found}

    secrets = (each["data"] for each in ns.kube.list(SECRET, ns.name))
    return {
        "pods": uids(POD),
        "jobs": uids(JOB, BATCH_JOB, RAY_JOB, RAY_CLUSTER),
        "keys": [data.get("id_rsa") or data["auth_token"] for data in secrets],
        "services": uids(SERVICE),
    }


def workloads_of(ns, name):
    found = ns.kube.list(WORKLOAD, ns.name)
    return [w for w in found if w["metadata"]["ownerReferences"][0]["name"] == name]


def wait_until_charged(ns, resource, name):
    def charged():
        (workload,) = workloads_of(ns, name) or [{}]
        assert queues.is_true(workload, "Admitted"), workload
        records = ns.get(resource, name)["status"].get("batchyard")
        return records and not records.get("uncharged") and queues.is_true(workload, "PodsReady")

    eventually(charged)


def test_everything_is_charged_once_and_nothing_restarts(left, redis_client):
    ns = left.ns
    for name in ("labelled", "plain", f"cron-{left.tick // 60 - 1440}"):
        wait_until_charged(ns, JOB, name)
    wait_until_charged(ns, RAY_CLUSTER, "ray")
    for name, head in left.heads.items():
        wait_until_charged(ns, RAY_JOB, name)
        wait_for_job(ns, "Running", name, jobStatus="RUNNING", jobId=f"{name}-q4w9z")
        assert head.submissions == 1
    wait_for_cluster(ns, name="tpu", readyWorkerReplicas=4)
    eventually(lambda: "batchyard.io/pods" in str(workloads_of(ns, "batch")))
    eventually(lambda: not workloads_of(ns, "gone"))

    status = left.team.wait_for_queue("Ready", admittedWorkloads=WORKLOADS, pendingWorkloads=0)
    assert status["flavorsUsage"][0]["resources"][0]["total"] == str(CPUS)
    eventually(lambda: ns.kube.get(QUEUE, None, ns.name)["status"].get("running") == 3)
    assert ns.kube.get(QUEUE, None, ns.name)["status"]["allocated"]["cpu"] == "5"
    now = _identities(ns)
    assert (now["pods"], now["jobs"], now["keys"]) == (left.pods, left.jobs, left.keys)
    assert left.services.items() <= now["services"].items()
    ns.wait_for_job("labelled", phase="Running", running=3, retryCount=1)
    assert not mentions(redis_client, theirs.SECRET_IN_A_TEMPLATE)


def test_no_tick_runs_again(left):
    ns = left.ns

    def status(resource):
        return ns.get(resource, "cron")["status"]

    eventually(lambda: "nextScheduleTime" in status(RAY_CRON_JOB))
    eventually(lambda: "nextScheduleTime" in status(CRON_JOB))

    assert status(RAY_CRON_JOB)["lastScheduleTime"] == format_time(left.tick)
    assert "runs" not in status(RAY_CRON_JOB).get("batchyard", {})
    assert [run["outcome"] for run in status(CRON_JOB)["batchyard"]["runs"]] == ["Running"]
    assert _identities(ns)["jobs"] == left.jobs


def test_an_adopted_job_ends_stops_and_grows_like_any_other(left):
    ns = left.ns
    newcomer = job(task(pod=cpus(1)), name="new")
    ns.create(JOB, newcomer | {"metadata": {"name": "new", "labels": QUEUED}})
    ns.wait_for_job("new", reason="WaitingForQuota")

    left.heads["kueues"].drivers["kueues-q4w9z"].stop()
    wait_for_job(ns, "Running", "kueues", jobStatus="STOPPED")

    for name in ("batch", "labelled"):
        ns.kube.patch(WORKLOAD, workloads_of(ns, name)[0], {"spec": {"active": False}})
    ns.wait_for_job("labelled", running=0, retryCount=1)
    eventually(lambda: "admission" not in workloads_of(ns, "batch")[0]["status"])
    spec = ns.get(BATCH_JOB, "batch")["spec"]
    assert spec["suspend"]
    assert "nodeSelector" not in spec["template"]["spec"]

    groups = theirs.ray_spec(3, hosts=2)["workerGroupSpecs"]
    edit(ns, RAY_CLUSTER, "tpu", workerGroupSpecs=groups)
    wait_for_cluster(ns, name="tpu", readyWorkerReplicas=6)
    pods = ns.kube.list(POD, ns.name, labels="ray.io/cluster=tpu")
    assert sum(pod["metadata"]["uid"] in left.pods for pod in pods) == 5
    assert "RAY_AUTH_TOKEN" not in str(pods)
