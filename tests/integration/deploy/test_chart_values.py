"""What the real helm makes of the chart's values."""

import pytest

from batchyard.install.rbac import rules_in
from deploy.update_chart import policy_rule
from shared.api.scope import Scope
from shared.broker import TICK_QUEUE
from shared.kueue_config import read_configuration
from shared.store.keys import queue_of
from tests.support import chart
from workers.registry import CONTROLLERS

WORKERS_ROLE = "batchyard-worker-served"
EXTERNAL = {"redis.enabled": False, "externalRedis.urlSecret": "mine"}


def of_kind(objects, *kinds):
    return {
        obj["metadata"]["name"].removeprefix("batchyard-"): obj
        for obj in objects
        if obj["kind"] in kinds
    }


def pods(objects):
    owners = of_kind(objects, "Deployment", "Job")
    return {name: owner["spec"]["template"]["spec"] for name, owner in owners.items()}


def variables(pod):
    env = pod["containers"][0].get("env", ())
    return {each["name"]: each.get("value", each.get("valueFrom")) for each in env}


@pytest.fixture(scope="module")
def defaults():
    return chart.render({"flower.enabled": True, "flower.passwordSecret": "flower"})


RAY = ["rayclusters", "rayjobs", "raycronjobs"]
QUOTA = ["quota", "batch", "volcano-queues"]


@pytest.mark.parametrize(
    ("values", "disabled"),
    [
        ({}, []),
        ({"disabledControllers": RAY}, RAY),
        ({"disabledControllers": QUOTA}, QUOTA),
        ({"settings.BATCHYARD_VOLCANO_SCHEDULER": True}, ["volcano-queues"]),
    ],
)
def test_each_account_is_bound_to_exactly_the_enabled_controllers_rules(values, disabled):
    objects = chart.render(values)
    roles, bound = of_kind(objects, "Role", "ClusterRole"), set()
    for binding in of_kind(objects, "RoleBinding", "ClusterRoleBinding").values():
        (account,), where = binding["subjects"], binding["metadata"].get("namespace")
        rules = roles[binding["roleRef"]["name"].removeprefix("batchyard-")]["rules"]
        bound |= {(account["name"], where, str(sorted(rule.items()))) for rule in rules}

    assert bound == {
        (
            f"batchyard-{rule.process}",
            None if rule.where.startswith("@") else rule.where,
            str(sorted(policy_rule(rule).items())),
        )
        for rule in rules_in(Scope(set(disabled)))
    }


@pytest.mark.parametrize("as_text", [False, True])
def test_kueues_configuration_reaches_every_process(as_text, tmp_path):
    def render(timeout):
        fields = {"waitForPodsReady": {"timeout": timeout}}
        whole = fields | {"apiVersion": "config.kueue.x-k8s.io/v1beta2", "kind": "Configuration"}
        return chart.render({"kueueConfig": f"# Ours.\r\n{whole}" if as_text else fields})

    objects = render("7m")
    config_maps = of_kind(objects, "ConfigMap")
    for name, pod in pods(objects).items():
        if name == "redis":
            continue
        folder, _, file = variables(pod)["BATCHYARD_KUEUE_CONFIG"].rpartition("/")
        (mount,) = (m for m in pod["containers"][0]["volumeMounts"] if m["mountPath"] == folder)
        (volume,) = (each for each in pod["volumes"] if each["name"] == mount["name"])
        config_map = config_maps[volume["configMap"]["name"].removeprefix("batchyard-")]
        assert chart.is_hook(config_map) == (name == "install")
        (tmp_path / file).write_text(config_map["data"][file])
        assert read_configuration(tmp_path / file).wait_for_pods_ready.timeout == "7m"

    before, after = (of_kind(each, "Deployment") for each in (objects, render("8m")))
    assert [name for name in before if before[name] == after[name]] == ["redis"]


def test_beat_flower_and_redis_get_no_token(defaults):
    without = {n for n, pod in pods(defaults).items() if not pod["automountServiceAccountToken"]}

    assert without == {"beat", "flower", "redis"}


def test_every_queue_has_a_pool(defaults):
    pools = [pod for name, pod in pods(defaults).items() if name.startswith("worker-")]
    queues = ",".join(pod["containers"][0]["args"][0].removeprefix("--queues=") for pod in pools)

    assert sorted(queues.split(",")) == sorted({TICK_QUEUE, *map(queue_of, CONTROLLERS)})


def test_nothing_but_redis_can_be_reached_and_only_by_our_pods(defaults):
    policies = of_kind(defaults, "NetworkPolicy")
    ours = policies.pop("closed")["spec"]["podSelector"]

    assert {name: policy["spec"]["ingress"] for name, policy in policies.items()} == {
        "redis": [{"from": [{"podSelector": ours}], "ports": [{"port": 6379}]}]
    }
    for owner in of_kind(defaults, "Deployment").values():
        assert (
            ours["matchLabels"].items() <= owner["spec"]["template"]["metadata"]["labels"].items()
        )


def test_with_chosen_namespaces_and_controllers_the_rest_is_left_out():
    ray = ["rayclusters", "rayjobs", "raycronjobs"]
    objects = chart.render({"namespaces": ["a", "b"], "disabledControllers": ray})
    bindings = [obj for obj in objects if obj.get("roleRef", {}).get("name") == WORKERS_ROLE]

    assert [(each["kind"], each["metadata"]["namespace"]) for each in bindings] == [
        ("RoleBinding", "a"),
        ("RoleBinding", "b"),
    ]
    assert "worker-ray" not in pods(objects)
    for name in ("install", "watch", "worker-jobs"):
        env = variables(pods(objects)[name])
        assert env["BATCHYARD_NAMESPACES"] == "a,b"
        assert env["BATCHYARD_DISABLED_CONTROLLERS"] == ",".join(ray)


def test_settings_reach_every_process_as_they_were_written():
    settings = {"BATCHYARD_REQUEUE_LIMIT": 10_000_000, "BATCHYARD_FAIR_SHARING": True, "A": "$(B)"}
    found = pods(chart.render({"settings": settings}))
    del found["redis"]

    for pod in found.values():
        assert [variables(pod)[name] for name in settings] == ["10000000", "true", "$$(B)"]


def test_an_external_redis_has_its_files_mounted_and_is_kept_from_the_hook():
    tls = {"externalRedis.caSecret": "ca", "externalRedis.certificateSecret": "client"}
    found = pods(chart.render(EXTERNAL | tls | {"externalRedis.sentinels": ["a:1", "b:2"]}))

    assert variables(found.pop("install")) == {}
    assert "redis" not in found
    for pod in found.values():
        env = variables(pod)
        folders = {mount["mountPath"] for mount in pod["containers"][0]["volumeMounts"]}
        files = [env[f"BATCHYARD_REDIS_{each}_FILE"] for each in ("CA", "CERT", "KEY")]
        assert {file.rpartition("/")[0] for file in files} < folders
        assert env["BATCHYARD_REDIS_URL"] == {"secretKeyRef": {"name": "mine", "key": "url"}}
        assert env["BATCHYARD_REDIS_SENTINELS"] == "a:1,b:2"


@pytest.mark.parametrize(
    ("values", "advice"),
    [
        ({"image.repository": ""}, "set image.repository"),
        ({"redis.passwordSecret": ""}, "would change every time: set redis.passwordSecret"),
        ({"redis.enabled": False}, "set externalRedis.urlSecret"),
        ({"externalRedis.urlSecret": "mine"}, "unless you set redis.enabled=false"),
        ({"workers.ray": None}, "no worker would serve rayclusters, rayjobs, raycronjobs"),
        ({"settings.BATCHYARD_REDIS_URL": "redis://a"}, "is the chart's to set"),
        ({"watch.replica": 3}, "'replica' not allowed"),
    ],
)
def test_values_that_cannot_work_are_refused(values, advice):
    result = chart.template(values)

    assert result.returncode == 1
    assert advice in result.stderr


def test_common_labels_reach_every_object_and_replace_none_of_the_charts():
    objects = chart.render({"commonLabels": {"team": "platform"}})

    assert "Job" in {obj["kind"] for obj in objects}
    assert {obj["metadata"]["labels"]["team"] for obj in objects} == {"platform"}
    assert chart.template({"commonLabels": {"app.kubernetes.io/name": "other"}}).returncode != 0
