"""With most controllers disabled, the rest work with only the roles that the chart then grants."""

import pytest

from batchyard.install.policies import install_policies
from shared.api.batch import BATCH_JOB
from shared.api.kueue.common import QUEUE_LABEL
from shared.api.ray.cluster import RAY_CLUSTER
from shared.api.ray.cron_job import RAY_CRON_JOB
from shared.api.registrations import REGISTRATIONS
from shared.api.resources import ROLE_BINDING, SECRET
from shared.api.scope import Scope
from shared.api.volcano.cron_job import CRON_JOB
from shared.api.volcano.job import JOB
from shared.api.volcano.queue import QUEUE
from tests.support import chart
from tests.support.cli import Cli
from tests.support.deployment import Deployment
from tests.support.jobs import cpus, cron_job, job, task
from tests.support.ray import ray_cluster, ray_cron_job
from tests.support.waiting import eventually

QUEUED = {"name": "train", "labels": {QUEUE_LABEL: "main"}}


def a_schedule_starts_a_job_with_plugins(ns, team):
    template = {"spec": job(plugins={"svc": [], "ssh": []})["spec"]}
    ns.create(CRON_JOB, cron_job("@every 1s", concurrencyPolicy="Forbid", jobTemplate=template))
    ns.wait_for_pods(1)
    assert ns.kube.list(SECRET, ns.name)


def a_queued_job_starts(ns, team):
    team.open(cpu=1)
    ns.create(JOB, job(task(pod=cpus(1))) | {"metadata": QUEUED})
    ns.wait_for_pods(1)
    team.wait_for_queue("Ready", admittedWorkloads=1)


def a_batch_job_is_resumed(ns, team):
    team.open(cpu=1)
    template = task(pod=cpus(1))["template"]
    ns.create(BATCH_JOB, {"metadata": QUEUED, "spec": {"template": template}})
    ns.wait_for_pods(1)
    team.wait_for_queue("Ready", admittedWorkloads=1)
    ns.kube.delete(BATCH_JOB, ns.get(BATCH_JOB, "train"), propagation="Background")


def a_volcano_queue_opens(ns, team):
    identity = {"apiVersion": QUEUE.api_version, "kind": QUEUE.kind}
    queue = ns.kube.create(QUEUE, identity | {"metadata": {"name": ns.name}, "spec": {}})
    eventually(lambda: ns.kube.get(QUEUE, None, ns.name).get("status", {}).get("state") == "Open")
    ns.kube.delete(QUEUE, queue)


def an_autoscaling_ray_cluster_starts(ns, team):
    ns.create(RAY_CLUSTER, ray_cluster(enableInTreeAutoscaling=True))
    ns.wait_for_pods(1)
    assert ns.get(ROLE_BINDING, "ray")


def a_schedule_starts_a_ray_job(ns, team):
    ns.create(RAY_CRON_JOB, ray_cron_job("@every 1s", concurrencyPolicy="Forbid"))
    ns.wait_for_pods(1)


@pytest.mark.parametrize(
    ("enabled", "works", "lost"),
    [
        ("jobs cronjobs", a_schedule_starts_a_job_with_plugins, "get workloads.kueue.x-k8s.io"),
        ("jobs quota", a_queued_job_starts, "create clusterqueues.kueue.x-k8s.io"),
        ("quota batch", a_batch_job_is_resumed, "create pods"),
        ("quota volcano-queues", a_volcano_queue_opens, "get secrets"),
        ("rayclusters", an_autoscaling_ray_cluster_starts, "create jobs.batch"),
        ("rayclusters rayjobs raycronjobs", a_schedule_starts_a_ray_job, "get configmaps"),
    ],
)
def test_they_need_no_more(plane, ns, team, empty_redis, tmp_path, request, enabled, works, lost):
    disabled = [each.name for each in REGISTRATIONS if each.name not in enabled.split()]
    settings = {"BATCHYARD_DISABLED_CONTROLLERS": ",".join(disabled)}
    release = f"batchyard-{ns.name}"
    chart.grant(plane.kube, chart.render({"disabledControllers": disabled}, release))
    accounts = {
        process: chart.kubeconfig_of(plane, chart.RELEASE_NAMESPACE, f"{release}-{process}")
        for process in ("install", "watch", "worker")
    }
    worker = f"system:serviceaccount:{chart.RELEASE_NAMESPACE}:{release}-worker"
    assert not chart.may(plane.kube, worker, *lost.split(), ns.name)

    request.addfinalizer(lambda: install_policies(plane.kube, Scope()))
    with Cli(tmp_path, KUBECONFIG=accounts["install"], **settings) as cli:
        installed = cli("install")
        assert installed.code == 0, installed.err
    with Deployment(accounts, plane.redis_url, tmp_path, **settings) as deployment:
        for role, *flags in (["watch"], ["worker", "--concurrency=1"], ["beat"]):
            deployment.start(role, *flags)
        works(ns, team)
    for process in deployment.processes:
        assert process.missing_rights == []
