"""A cluster's pods under another DNS domain, a sidecar injector, or either autoscaler."""

import pytest

from tests.support.kubelet import exited, ready
from tests.support.ray import group, ray_cluster, template
from tests.support.ray_plans import container, env, first_plan
from workers.controllers.ray_cluster.dns import own_domain
from workers.controllers.ray_cluster.pod_specs import PodSettings
from workers.controllers.ray_cluster.pod_states import Pod, trim_pod
from workers.controllers.ray_job.children import trim_cluster

V2 = "RAY_enable_autoscaler_v2"


@pytest.mark.parametrize(
    ("search", "domain"),
    [
        ("search team.svc.corp.example svc.corp.example corp.example ec2.internal", "corp.example"),
        ("search svc.svc.k8s. svc.k8s. k8s.", "k8s"),
        ("search example.com", "cluster.local"),
        ("# search svc.old", "cluster.local"),
    ],
)
def test_the_domain_is_read_from_the_search_suffixes(search, domain, tmp_path):
    (tmp_path / "resolv.conf").write_text(f"nameserver 192.0.2.1\n{search}\noptions ndots:5\n")
    assert own_domain(tmp_path / "resolv.conf") == domain


def test_every_address_is_in_the_clusters_domain():
    manifest = ray_cluster(group())

    plan = first_plan(manifest, pod_settings=PodSettings("corp.example"))

    _, worker = plan.create.values()
    host = "ray-head-svc.default.svc.corp.example"
    assert "cluster.local" not in str(worker)
    assert env(container(worker))["RAY_ADDRESS"] == f"{host}:6379"
    assert host in worker["spec"]["initContainers"][0]["args"][0]
    manifest["metadata"]["namespace"] = "default"
    assert (
        trim_cluster(manifest | {"status": plan.status.to_json()})["dashboard_url"]
        == f"{host}:8265"
    )


@pytest.mark.parametrize(
    ("waits", "own"), [(False, []), (False, ["mine"]), (True, ["wait-gcs-ready"])]
)
def test_the_waiting_init_container_can_be_left_out_or_replaced(waits, own):
    workers = group(template=template(initContainers=[{"name": name} for name in own]))

    plan = first_plan(ray_cluster(workers), pod_settings=PodSettings(wait_for_head=waits))

    _, worker = plan.create.values()
    inits = worker["spec"]["initContainers"]
    assert [(each["name"], *env(each)) for each in inits] == [
        (n, "FQ_RAY_IP", "RAY_IP") for n in own
    ]


@pytest.mark.parametrize("made_by", ["this release", "KubeRay or an earlier release"])
@pytest.mark.parametrize("stopped", ["proxy", "ray"])
def test_a_sidecar_that_is_injected_first_is_not_taken_for_ray(made_by, stopped):
    [head] = first_plan(
        ray_cluster(head={"template": template(restartPolicy="Never")})
    ).create.values()
    sidecar = container(head) | {"name": "proxy"}
    if made_by != "this release":
        del head["metadata"]["annotations"]["batchyard.io/ray-container"], sidecar["env"]
    head["metadata"]["uid"] = "h"
    head["spec"]["containers"].insert(0, sidecar)
    head["status"] = ready(head, "192.0.2.1")
    for status in head["status"]["containerStatuses"]:
        if status["name"] == stopped:
            status.update(exited(1)["containerStatuses"][0], name=stopped, restartCount=3)

    pod = Pod.from_trimmed(trim_pod(head))

    assert (pod.ended, pod.restarts) == ((True, 3) if stopped == "ray" else (False, 0))


@pytest.mark.parametrize(
    ("ray", "option", "given", "variable", "head_policy"),
    [
        ("2.61.0", None, None, "true", "Never"),
        ("2.48.0", None, None, "true", "Never"),
        ("nightly", None, None, None, "Never"),
        ("2.47.1", None, None, None, None),
        ("2.47.1", "v2", None, "true", "Never"),
        ("2.47.1", None, "1", "1", "Never"),
        ("2.61.0", "v1", None, "false", None),
        ("2.61.0", None, "0", "0", None),
    ],
)
def test_pods_suit_the_autoscaler_that_ray_will_run(ray, option, given, variable, head_policy):
    head = {"template": template({"env": [{"name": V2, "value": given}] if given else []})}
    options = {"enableInTreeAutoscaling": True, "autoscalerOptions": {"version": option}}

    plan = first_plan(ray_cluster(group(), head=head, rayVersion=ray, **options))

    head, worker = plan.create.values()
    assert env(container(head)).get(V2) == variable
    assert (head["spec"].get("restartPolicy"), worker["spec"]["restartPolicy"]) == (
        head_policy,
        "Never",
    )
    assert plan.status.batchyard.ignored_fields == []


@pytest.mark.parametrize(
    ("ray", "workers", "policy", "named"),
    [
        ("2.61.0", group(template=template(restartPolicy="Always")), "Never", "restartPolicy"),
        ("2.40.0", group(idleTimeoutSeconds=5), "Never", "idleTimeoutSeconds"),
    ],
)
def test_what_that_autoscaler_cannot_use_is_named(ray, workers, policy, named):
    plan = first_plan(ray_cluster(workers, rayVersion=ray, enableInTreeAutoscaling=True))

    _, worker = plan.create.values()
    assert worker["spec"]["restartPolicy"] == policy
    [ignored] = plan.status.batchyard.ignored_fields
    assert named in ignored


@pytest.mark.parametrize(
    ("place", "key", "value", "is_named"),
    [
        ("annotation", "ray.io/ft-enabled", "true", True),
        ("annotation", "ray.io/ft-enabled", "false", False),
        ("annotation", "ray.io/external-storage-namespace", "a", True),
        ("annotation", "ray.io/enable-serve-service", "true", True),
        ("annotation", "ray.io/overwrite-container-cmd", "true", False),
        ("annotation", "ray.io/overwrite-container-command", "true", True),
        ("label", "ray.io/overwrite-container-cmd", "true", True),
        ("label", "ray.io/gang-scheduling-enabled", "true", True),
        ("label", "ray.io/priority-class-name", "high", True),
        ("label", "ray.io/originated-from-crd", "RayJob", False),
        ("label", "volcano.sh/queue-name", "of-another-volcano", True),
        ("label", "yunikorn.apache.org/queue", "root.a", True),
        ("label", "kai.scheduler/queue", "a", True),
        ("label", "example.com/team", "a", False),
    ],
)
def test_a_label_or_annotation_without_effect_is_named(place, key, value, is_named):
    manifest = ray_cluster()
    manifest["metadata"][f"{place}s"] = {key: value}

    plan = first_plan(manifest)

    assert plan.status.batchyard.ignored_fields == [f"{place} {key}"] * is_named
    assert [key in event.message for event in plan.events] == [True] * is_named


@pytest.mark.parametrize("labels", [{}, {"kueue.x-k8s.io/queue-name": "main"}])
def test_the_autoscaler_may_resize_pods_only_outside_a_queue(labels):
    manifest = ray_cluster(enableInTreeAutoscaling=True)
    manifest["metadata"] |= {"labels": labels, "annotations": {"ray.io/ippr": "{}"}}

    plan = first_plan(manifest)

    [role] = [each for resource, each in plan.owned_resources if resource.kind == "Role"]
    assert any("pods/resize" in rule["resources"] for rule in role["rules"]) == (not labels)
    assert plan.status.batchyard.ignored_fields == ["annotation ray.io/ippr"] * bool(labels)
