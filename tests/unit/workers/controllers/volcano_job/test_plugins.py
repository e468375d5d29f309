import json
from base64 import b64decode

import pytest
from cryptography.hazmat.primitives import serialization
from hypothesis import given
from hypothesis import strategies as st

from shared.errors import Problem
from tests.support.job_world import World
from tests.support.jobs import job, task
from workers.controllers.volcano_job.plugins.registry import PLUGINS

WITH_INIT = {"initContainers": [{"name": "first"}]}


def world_of(*tasks, **plugins):
    return World(job(*tasks, plugins=plugins))


def container(world, pod, kind="containers"):
    return world.pods[pod]["spec"][kind][-1]


def env(world, pod, kind="containers"):
    return {each["name"]: each.get("value") for each in container(world, pod, kind).get("env", ())}


def owned_resources(world):
    return {(each.resource.kind, each.name): each for each in world.plan().owned_resources}


def test_env_reaches_init_containers_too():
    world = world_of(task("w", 2, pod=WITH_INIT), env=[])

    expected = {"VC_TASK_INDEX": "1", "VK_TASK_INDEX": "1"}
    assert env(world, "w-1") == env(world, "w-1", "initContainers") == expected


def test_svc_names_the_pods_and_lists_them():
    world = world_of(task("my-w", 2), task("fixed", 2, pod={"hostname": "one"}), svc=[])

    spec = world.pods["my-w-1"]["spec"]
    assert (spec["hostname"], spec["subdomain"]) == ("train-my-w-1", "train")
    assert container(world, "my-w-1")["volumeMounts"] == [
        {"name": "train-svc", "mountPath": "/etc/volcano"}
    ]
    assert "VC_MY_W_HOSTS" in env(world, "fixed-0")
    assert owned_resources(world.scale(3))["ConfigMap", "train-svc"].updated["data"] == {
        "my_w.host": "train-my-w-0.train\ntrain-my-w-1.train\ntrain-my-w-2.train",
        "VC_MY_W_HOSTS": "train-my-w-0.train,train-my-w-1.train,train-my-w-2.train",
        "VC_MY_W_NUM": "3",
        "fixed.host": "one.train",
        "VC_FIXED_HOSTS": "one.train",
        "VC_FIXED_NUM": "2",
    }
    assert ("NetworkPolicy", "train") in owned_resources(world)


def test_arguments_are_read_as_go_reads_them():
    switches = [
        "-disable-network-policy",
        "--inject-hosts-env=false",
        "--publish-not-ready-addresses",
    ]
    world = world_of(task("boss"), svc=switches, pytorch=["--master", "boss", "-port=1"])

    assert ("NetworkPolicy", "train") not in owned_resources(world)
    assert owned_resources(world)["Service", "train"].fixed["spec"]["publishNotReadyAddresses"]
    assert env(world, "boss-0") == {
        "MASTER_ADDR": "train-boss-0.train",
        "MASTER_PORT": "1",
        "WORLD_SIZE": "1",
        "RANK": "0",
    }


def test_ssh_makes_a_key_pair_only_when_the_secret_is_created():
    world = world_of(task("w"), ssh=["--ssh-port=2222"])
    secret = owned_resources(world)["Secret", "train-ssh"]

    files = {name: b64decode(text) for name, text in secret.generate()["data"].items()}
    key = serialization.load_pem_private_key(files["id_rsa"], None)
    assert key.public_key() == serialization.load_ssh_public_key(files["authorized_keys"])
    assert b"BEGIN RSA PRIVATE KEY" in files["id_rsa"]
    assert b64decode(secret.updated["data"]["config"]).decode().splitlines()[2:] == [
        "Host train-w-0",
        "  HostName train-w-0.train",
        "  Port 2222",
    ]
    assert world.pods["w-0"]["spec"]["volumes"][0]["secret"]["defaultMode"] == 0o600
    assert container(world, "w-0")["volumeMounts"][0]["mountPath"] == "/root/.ssh"


def test_pytorch_ranks_the_master_first_and_hcclrank_follows_it():
    tasks = task("worker", 2), task("master"), task("other")
    world = world_of(*tasks, pytorch=["--wait-master-enabled"], hcclrank=[])

    ranks = {name: env(world, name).get("RANK") for name in world.pods}
    assert ranks == {"master-0": "0", "worker-0": "1", "worker-1": "2", "other-0": None}
    assert env(world, "other-0")["WORLD_SIZE"] == "3"
    assert container(world, "worker-0", "initContainers")["command"][-3:] == [
        "train-master-0.train",
        "23456",
        "300",
    ]
    assert world.pods["worker-1"]["metadata"]["annotations"]["hccl/rankIndex"] == "2"
    assert world.status["controlledResources"].keys() == {
        "plugin-svc",
        "plugin-pytorch",
        "plugin-hcclrank",
    }


def test_pytorch_without_a_master_runs_and_says_so():
    world = world_of(task("worker"), pytorch=[])

    assert "RANK" not in env(world, "worker-0")
    assert "plugin pytorch: there is no task 'master'" in world.message


def test_tensorflow():
    world = world_of(task("server"), task("worker", 2), tensorflow=["--ps=server", "--port=5"])

    assert json.loads(env(world, "server-0")["TF_CONFIG"]) == {
        "cluster": {
            "ps": ["train-server-0.train:5"],
            "worker": ["train-worker-0.train:5", "train-worker-1.train:5"],
        },
        "task": {"type": "ps", "index": 0},
    }
    assert "TF_CONFIG" not in env(world_of(task("worker"), tensorflow=[]), "worker-0")


def test_mpi_implies_ssh_and_adds_no_port_twice():
    listening = {"containers": [{"name": "app", "ports": [{"containerPort": 22}]}]}
    world = world_of(task("master"), task("worker", 2, pod=listening), mpi=[])

    assert env(world, "master-0")["MPI_HOST"] == "train-worker-0.train,train-worker-1.train"
    assert container(world, "master-0")["ports"] == [{"name": "mpijob-port", "containerPort": 22}]
    assert container(world, "worker-0")["ports"] == [{"containerPort": 22}]
    assert ("Secret", "train-ssh") in owned_resources(world)


def test_ray():
    world = world_of(
        task("head"), task("worker"), ray=["--headContainer=app", "-workerContainer=app"]
    )

    assert container(world, "worker-0")["command"] == [
        "sh",
        "-c",
        "ray start --block --address=train-head-0.train:6379",
    ]
    assert "--head --dashboard-host=0.0.0.0 --port=6379" in container(world, "head-0")["command"][2]
    ports = owned_resources(world)["Service", "train-head-svc"].fixed["spec"]["ports"]
    assert [each["name"] for each in ports] == ["gcs", "dashboard", "client-server"]


def test_volumes_reach_the_regular_containers_only():
    volumes = [
        {"mountPath": "/in", "volumeClaimName": "data.set"},
        {"mountPath": "/again", "volumeClaimName": "data.set"},
        {"mountPath": "/out", "volumeClaim": {"accessModes": ["ReadWriteMany"]}},
    ]
    world = World(job(task(pod=WITH_INIT), volumes=volumes))

    named, made = (
        v["persistentVolumeClaim"]["claimName"] for v in world.pods["main-0"]["spec"]["volumes"]
    )
    assert (named, made[:10], len(made)) == ("data.set", "train-pvc-", 22)
    assert [m["mountPath"] for m in container(world, "main-0")["volumeMounts"]] == [
        "/in",
        "/again",
        "/out",
    ]
    assert "volumeMounts" not in container(world, "main-0", "initContainers")


@pytest.mark.parametrize(
    ("tasks", "plugins", "complaint"),
    [
        ([task()], {"svc": ["--nope"]}, "plugin svc: --nope is not one of its arguments"),
        ([task()], {"pytorch": ["--port=1; reboot"]}, "plugin pytorch: --port is not valid"),
        ([task()], {"pytorch": ["--port"]}, "--port needs a value"),
        ([task()], {"ssh": ["-----BEGIN hunter2"]}, "argument 1 is not of the form"),
        ([task()], {"ssh": ["--ssh-private-key=hunter2"]}, "give both"),
        ([task()], {"mpi": []}, "plugin mpi: there is no task 'master'"),
        ([task("head")], {"ray": []}, "task head has no container 'head'"),
        ([task(pod={"hostname": "a\n  ProxyCommand x"})], {"ssh": []}, "is not a DNS label"),
    ],
)
def test_a_plugin_that_cannot_work_fails_the_job_and_says_why(tasks, plugins, complaint):
    world = world_of(*tasks, **plugins)

    assert world.state == ("Failed", "PluginError")
    assert complaint in world.message
    assert "hunter2" not in world.message
    assert world.created == []


@given(
    st.sampled_from(list(PLUGINS.values())),
    st.lists(
        st.text() | st.sampled_from(["--port", "--master", "-ssh-port", "--inject-hosts-env"])
    ),
)
def test_any_arguments_give_a_plugin_or_a_clear_error(plugin, arguments):
    try:
        assert isinstance(plugin.from_arguments(arguments), plugin)
    except Problem as problem:
        assert "\n" not in str(problem)  # noqa: PT017
