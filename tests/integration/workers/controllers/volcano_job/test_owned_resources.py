"""Plugins, volumes and Commands, through the watch process, Redis and Celery."""

from base64 import b64decode

import pytest
import yaml

from shared.api.resources import CONFIG_MAP, SECRET, SERVICE, VOLUME_CLAIM
from shared.api.volcano.command import COMMAND
from shared.api.volcano.job import JOB
from tests.support import kubelet
from tests.support.jobs import job, on, task
from tests.support.kubelet import exited
from tests.support.redis_scan import mentions
from tests.support.upstream import upstream_file
from tests.support.waiting import eventually
from workers.controllers.volcano_job.plugins.svc import NETWORK_POLICY

pytestmark = pytest.mark.usefixtures("running")

ONE_GIB = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}


def send(ns, action, target):
    """As vcctl sends it."""
    reference = {"apiVersion": JOB.api_version, "kind": "Job", "name": "train", "uid": target}
    command = {"apiVersion": COMMAND.api_version, "kind": "Command", "action": action}
    return ns.create(COMMAND, command | {"metadata": {"generateName": "c-"}, "target": reference})


def test_b2_plugin_objects_outlast_restarts_follow_scaling_and_go_at_the_end(
    ns, running, redis_client
):
    policies = [on(1, "RestartPod"), on(2, "TerminateJob")]
    created = ns.create(
        JOB, job(task(replicas=2), plugins={"svc": [], "ssh": []}, policies=policies)
    )
    first = ns.wait_for_pod("train-main-0")
    keys = ns.get(SECRET, "train-ssh")["data"]["id_rsa"]

    ns.set_pod_status(first, exited(1))
    second = ns.wait_for_pod("train-main-0", other_than=first)
    ns.kube.patch(JOB, created, {"spec": {"tasks": [task(replicas=3)]}})
    ns.wait_for_pods(3)

    assert ns.get(CONFIG_MAP, "train-svc")["data"]["VC_MAIN_NUM"] == "3"
    assert ns.get(SECRET, "train-ssh")["data"]["id_rsa"] == keys
    for secret in (keys[200:240], b64decode(keys).decode().splitlines()[3]):
        assert mentions(redis_client, secret) == []
        assert not any(secret in process.log for process in running.processes)

    ns.set_pod_status(second, exited(2))
    names = {
        SECRET: "train-ssh",
        CONFIG_MAP: "train-svc",
        SERVICE: "train",
        NETWORK_POLICY: "train",
    }
    eventually(lambda: not any(ns.get(resource, name) for resource, name in names.items()))


def test_b13_anothers_service_is_neither_used_nor_removed(ns):
    theirs = ns.create(SERVICE, {"metadata": {"name": "train"}, "spec": {"clusterIP": "None"}})
    ns.create(JOB, job(plugins={"svc": []}))

    status = ns.wait_for_job(phase="Pending", reason="PluginError")
    assert status["state"]["message"] == "the Service train exists, and is not this job's"
    assert ns.pods() == {}

    assert ns.kube.delete(SERVICE, theirs)
    ns.wait_for_job(reason="WaitingForPods", pending=1)


def test_a_missing_claim_holds_the_job_and_its_own_claim_outlasts_it(ns):
    volumes = [
        {"mountPath": "/in", "volumeClaimName": "in"},
        {"mountPath": "/out", "volumeClaim": ONE_GIB},
    ]
    ns.create(JOB, job(volumes=volumes))
    ns.wait_for_job(phase="Pending", reason="PVCError")

    ns.create(VOLUME_CLAIM, {"metadata": {"name": "in"}, "spec": ONE_GIB})
    ns.set_pod_status(ns.wait_for_pod("train-main-0"), exited(0))

    status = ns.wait_for_job(phase="Completed")
    claims = {claim["metadata"]["name"] for claim in ns.kube.list(VOLUME_CLAIM, ns.name)}
    assert len(claims) == 2
    assert set(status["controlledResources"].values()) == claims


def test_commands_are_applied_in_order_and_to_their_own_job_only(ns):
    uid = ns.create(JOB, job())["metadata"]["uid"]
    first = ns.wait_for_pod("train-main-0")

    stray = send(ns, "TerminateJob", "a-predecessor")
    for action in ("AbortJob", "ResumeJob", "AbortJob"):
        send(ns, action, uid)
    eventually(lambda: ns.kube.list(COMMAND, ns.name) == [stray])
    ns.wait_for_job(phase="Aborted", reason="CommandIssued", version=2)
    send(ns, "ResumeJob", uid)

    ns.wait_for_pod("train-main-0", other_than=first)
    ns.wait_for_job(phase="Pending", pending=1, retryCount=0)
    assert len(ns.events("CommandIssued")) == 4


@pytest.mark.parametrize(
    ("name", "objects", "variable"),
    [
        ("job", {SERVICE, SECRET}, "VK_TASK_INDEX"),
        ("mpi", {SERVICE, SECRET}, "VC_MPIWORKER_HOSTS"),
        ("mindspore-gpu", {SERVICE, SECRET}, "VC_MPIWORKER_NUM"),
        ("tf-dist-mnist", {SERVICE}, "VC_PS_HOSTS"),
        ("mxnet", {SERVICE}, "VC_SCHEDULER_HOSTS"),
        ("ray", {SERVICE}, "VC_HEAD_HOSTS"),
        ("paddlepaddle", set(), "PADDLE_JOB_NAME"),
        ("depends-on", set(), None),
    ],
)
def test_upstreams_manifests_get_their_pods_and_objects(ns, kubectl, name, objects, variable):
    path = upstream_file(f"manifests/volcano/{name}.yaml")
    manifest = next(yaml.safe_load_all(path.read_text()))
    job_name, tasks = manifest["metadata"]["name"], manifest["spec"]["tasks"]
    expected = {f"{job_name}-{t['name']}-{i}" for t in tasks for i in range(t["replicas"])}
    assert kubectl("apply", "-f", path).returncode == 0

    def run_what_exists():
        pods = ns.pods()
        for pod in pods.values():
            ns.set_pod_status(pod, kubelet.running())
        return pods.keys() == expected and pods

    pods = eventually(run_what_exists)

    status = ns.wait_for_job(job_name, phase="Running", running=len(expected))
    assert status["state"]["reason"] == "MinAvailableReached"
    assert {
        resource for resource in (SERVICE, SECRET) if ns.kube.list(resource, ns.name)
    } == objects
    for pod in pods.values() if variable else ():
        assert variable in [each["name"] for each in pod["spec"]["containers"][0]["env"]]


def test_upstreams_misspelt_field_gives_a_warning(ns, kubectl):
    kubectl("apply", "-f", upstream_file("manifests/volcano/elastic-task-priority.yaml"))

    ns.wait_for_job("elastic-job", pending=10)

    assert ns.events("PodTemplateWarning") == ['unknown field "spec.priorityClass"']
