"""The pods that a cluster's spec yields, and which of them stay."""

from dataclasses import replace

import pytest
import yaml

from shared.api.ray.checks import cluster_problem
from tests.support.ray import group, ray_cluster, template
from tests.support.ray_plans import NOW, container, env, first_plan, read
from tests.support.upstream import upstream_file
from workers.controllers.ray_cluster.decide import decide
from workers.controllers.ray_cluster.observation import Observation
from workers.controllers.ray_cluster.pod_states import Pod, trim_pod

HEAD_HOST = "ray-head-svc.default.svc.cluster.local"


def upstream(name):
    path = upstream_file(f"manifests/kuberay/{name}.yaml")
    return next(yaml.safe_load_all(path.read_text()))


def flags(pod):
    return container(pod)["args"][0].partition("ray start ")[2]


def test_a_head_and_a_worker():
    limits = {"cpu": "1500m", "memory": "1Gi", "nvidia.com/gpu": 2, "amd.com/gpu": "0"}
    params = {"log-color": "false", "verbose": "true", "block": "false", "quiet": "false"}
    workers = group(container={"resources": {"limits": limits}}, rayStartParams=params)

    head, worker = first_plan(ray_cluster(workers)).create.values()

    common = "--block --dashboard-agent-listen-port=52365"
    assert flags(head) == f"--head {common} --dashboard-host=0.0.0.0 --metrics-export-port=8080"
    assert flags(worker) == (
        f"--address={HEAD_HOST}:6379 {common} --log-color=false --memory=1073741824"
        " --metrics-export-port=8080 --num-cpus=2 --num-gpus=2 --verbose"
    )
    assert env(container(head))["RAY_ADDRESS"] == "127.0.0.1:6379"
    assert env(container(worker))["FQ_RAY_IP"] == HEAD_HOST
    assert head["metadata"]["labels"]["ray.io/group"] == "headgroup"
    assert worker["metadata"]["name"].startswith("ray-small-worker-")
    assert [each["name"] for each in worker["spec"]["initContainers"]] == ["wait-gcs-ready"]
    assert worker["spec"]["volumes"][0]["emptyDir"] == {"medium": "Memory", "sizeLimit": "1Gi"}
    assert container(worker)["readinessProbe"]["httpGet"] == {"path": "/api/healthz", "port": 52365}


def test_upstreams_multi_host_sample():
    plan = first_plan(upstream("ray-cluster.tpu-v4-multihost"))

    head, *hosts = plan.create.values()
    labels = [pod["metadata"]["labels"] for pod in hosts]
    assert [each["ray.io/replica-host-index"] for each in labels] == ["0", "1"]
    assert len({each["ray.io/worker-group-replica-name"] for each in labels}) == 1
    assert flags(hosts[0]).endswith("""--resources='{"TPU":4}'""")
    assert "8265/api/gcs_healthz" in container(head)["livenessProbe"]["exec"]["command"][2]
    names = [obj["metadata"]["name"] for _, obj in plan.owned_resources]
    assert names == ["ray-head-svc", "ray-headless", "ray"]
    assert (plan.status.desired_cpu, plan.status.desired_tpu) == ("10", "8")


def test_upstreams_autoscaler_sample():
    plan = first_plan(upstream("ray-cluster.autoscaler-v2"))

    [head] = plan.create.values()
    assert "--no-monitor --num-cpus=0" in flags(head)
    assert env(container(head))["RAY_enable_autoscaler_v2"] == "true"
    assert (head["spec"]["restartPolicy"], head["spec"]["serviceAccountName"]) == ("Never", "ray")
    assert container(head, 1)["volumeMounts"] == [{"name": "ray-logs", "mountPath": "/tmp/ray"}]
    assert {"RAY_AUTH_TOKEN", "RAY_HEAD_POD_NAME"} <= env(container(head, 1)).keys()
    kinds = [resource.kind for resource, _ in plan.owned_resources]
    assert kinds == ["Service", "Secret", "ServiceAccount", "Role", "RoleBinding"]


@pytest.mark.parametrize(
    ("own", "start"),
    [
        ({"args": ["pip", "install", "x"]}, "pip install x && ulimit"),
        ({"args": ["ray start"]}, "ray"),
    ],
)
def test_a_command_of_the_users(own, start):
    [head] = first_plan(ray_cluster(head={"template": template(own)})).create.values()
    assert container(head)["args"][0].startswith(start)


def test_declared_ports_without_the_dashboard_still_reach_it():
    head = {"template": template({"ports": [{"containerPort": 6379}]})}
    (_, service), _ = first_plan(ray_cluster(head=head)).owned_resources
    ports = {port["name"]: port["port"] for port in service["spec"]["ports"]}
    assert ports == {"6379-port": 6379, "dashboard": 8265, "metrics": 8080}


@pytest.mark.parametrize(
    ("options", "variable", "default", "mode", "secret"),
    [
        (None, None, "token", "token", "ray"),
        (None, None, "disabled", "disabled", None),
        ({"mode": "disabled"}, None, "token", "disabled", None),
        ({"secretName": "mine"}, None, "disabled", "token", "mine"),
        (None, "disabled", "token", "disabled", None),
        (None, "token", "disabled", "token", "ray"),
    ],
)
def test_all_pods_agree_on_authentication(options, variable, default, mode, secret):
    given = [{"name": "RAY_AUTH_MODE", "value": variable}] if variable else []
    manifest = ray_cluster(
        group(), head={"template": template({"env": given})}, authOptions=options
    )

    plan = first_plan(manifest, default_auth_mode=default)

    head, worker = plan.create.values()
    for each in map(env, (container(head), container(worker), *worker["spec"]["initContainers"])):
        name = each.get("RAY_AUTH_TOKEN", {}).get("secretKeyRef", {}).get("name")
        assert (each["RAY_AUTH_MODE"], name) == (mode, secret)
    assert any(resource.kind == "Secret" for resource, _ in plan.owned_resources) == (
        secret == "ray"
    )


def running(manifest):
    """The status and the ready pods, once the first plan has been carried out."""
    plan = first_plan(manifest)
    ready = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
    for pod in plan.create.values():
        pod["metadata"]["uid"] = pod["metadata"]["name"]
    pods = [Pod.from_trimmed(trim_pod(pod | {"status": ready})) for pod in plan.create.values()]
    return decide(Observation(read(manifest, plan.status.to_json()), pods), NOW).status, pods


def test_a_replica_goes_whole_when_a_host_is_lost_and_comes_back_under_new_names():
    manifest = ray_cluster(group(replicas=2, numOfHosts=2))
    status, (*pods, lost) = running(manifest)
    assert status.state == "ready"

    deleted = []
    for gone in ([lost], []):
        pods = [pod for pod in pods if pod not in deleted]
        plan = decide(Observation(read(manifest, status.to_json()), pods, gone), NOW)
        status, deleted = plan.status, deleted + plan.delete
    plan = decide(Observation(read(manifest, status.to_json()), pods[:3]), NOW)

    assert [(pod.replica, pod.host) for pod in deleted] == [(1, 0)]
    assert status.state == ""
    names = {pod["metadata"]["name"] for pod in plan.create.values()}
    assert len(names - {lost.name, deleted[0].name}) == 2


@pytest.mark.parametrize(("autoscales", "deleted"), [(False, 2), (True, 0)])
def test_surplus_workers_are_left_to_the_autoscaler(autoscales, deleted):
    status, pods = running(ray_cluster(group(replicas=3)))
    smaller = ray_cluster(group(replicas=0, minReplicas=1), enableInTreeAutoscaling=autoscales)
    assert len(decide(Observation(read(smaller, status.to_json()), pods), NOW).delete) == deleted


def test_of_two_heads_the_recorded_one_stays():
    status, [head] = running(ray_cluster())
    second = replace(head, name="a", uid="a")
    plan = decide(Observation(read(ray_cluster(), status.to_json()), [second, head]), NOW)
    assert plan.delete == [second]


def test_a_bad_edit_is_reported_and_deletes_nothing():
    status, pods = running(ray_cluster(group()))
    bad = read(ray_cluster(group(template={"spec": {}})), status.to_json())
    plan = decide(Observation(bad, pods), NOW)
    assert (plan.status.reason, plan.delete) == ("group small: the template has no container", [])


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ([group("a_b"), group("A-b")], "two groups are called a-b"),
        ([group(replicas=10_001)], "more than 10000 pods"),
        ([group(container={"env": "A=1"})], "env must be a list"),
        ([group(container={"resources": {"limits": {"cpu": "lots"}}})], "not a quantity"),
        ([group(container={"resources": {"limits": ["cpu"]}})], "must be mappings"),
        ([group(resources={"CPU": "1"}, rayStartParams={"num-cpus": "1"})], "not both"),
    ],
)
def test_what_is_wrong_with_a_spec(groups, message):
    assert message in cluster_problem(read(ray_cluster(*groups)).spec)


def test_a_group_without_hosts_has_no_replicas_however_many_it_names():
    manifest = ray_cluster(group(replicas=2**31 - 1, numOfHosts=0))

    assert read(manifest).spec.worker_group_specs[0].desired_replicas == 0
    assert list(first_plan(manifest).create) == [("head", 0)]
