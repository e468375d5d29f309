"""`batchyard doctor`, with each fault made for real."""

import json
import socket
from contextlib import ExitStack

import pytest
import yaml

from batchyard.client.connection import Connection
from batchyard.install.apply import install
from batchyard.install.doctor import outside
from batchyard.install.doctor.access import check_permissions
from batchyard.install.doctor.inside import check_processes
from batchyard.install.doctor.installed import check_crds, check_other_operators, check_policies
from batchyard.install.other_operators import DEPLOYMENT, WEBHOOK_CONFIGURATIONS
from batchyard.install.policies import policies
from batchyard.install.rbac import rules_in
from batchyard.local.component import free_port
from deploy.update_chart import policy_rule
from shared.api.crd import MANAGED_BY
from shared.api.kueue.admission_check import ADMISSION_CHECK
from shared.api.kueue.cohort import COHORT
from shared.api.ray.cron_job import RAY_CRON_JOB
from shared.api.rbac import CLUSTER, SERVED
from shared.api.resources import CRD, POD, ROLE, ROLE_BINDING, Resource
from shared.api.scope import Scope
from shared.api.times import parse_time
from shared.api.volcano.cron_job import CRON_JOB
from shared.api.volcano.job import JOB
from shared.store.presence import Process, announce, read_presence
from shared.store.scripts import PREFIX, Scripts
from tests.support.cli import Cli
from tests.support.jobs import cron_job, job
from tests.support.waiting import eventually

CLUSTER_ROLE = Resource(ROLE.api_version, "ClusterRole", "clusterroles", False)
CLUSTER_ROLE_BINDING = Resource(
    ROLE.api_version, "ClusterRoleBinding", "clusterrolebindings", False
)


def doctor(folder, *flags, **settings):
    """The exit code, and the first finding of each check."""
    run = Cli(folder, **settings)("doctor", "-o", "json", *flags)
    return run.code, {each["check"]: each for each in reversed(json.loads(run.out)["checks"])}


def having(status, found):
    return {check for check, finding in found.items() if finding["status"] == status}


def faults(findings):
    return {each.message.partition(":")[0]: list(each.details) for each in findings if each.fix}


def test_each_process_that_is_missing_is_named(plane, deployment, empty_redis, tmp_path):
    scripts = Scripts(empty_redis)
    deployment.start("worker", "--queues", "batchyard.jobs,batchyard.ticks")
    eventually(lambda: read_presence(scripts, []).processes)

    empty_redis.config_set("maxmemory-policy", "allkeys-lru")
    try:
        given = {"KUBECONFIG": plane.kubeconfig, "BATCHYARD_REDIS_URL": plane.redis_url}
        off = "cronjobs,rayclusters,rayjobs,raycronjobs,volcano-queues"
        code, found = doctor(tmp_path, **given, BATCHYARD_DISABLED_CONTROLLERS=off)
    finally:
        empty_redis.config_set("maxmemory-policy", "noeviction")

    assert (code, having("failed", found)) == (1, {"redis", "watch", "workers", "beat"})
    assert having("ok", found) >= {"api-server", "crds", "policies", "rivals", "rights"}
    assert "noeviction" in found["redis"]["fix"]
    assert found["workers"]["details"] == ["batchyard.batch", "batchyard.quota"]


def test_admission_that_keeps_failing_is_a_failure_that_names_its_config_map(empty_redis):
    empty_redis.sadd(f"{PREFIX}failing:quota", "quota")

    finding = check_processes(Scripts(empty_redis), Scope())["workers"][-1]

    assert (finding.status, "admission keeps failing" in finding.message) == ("failed", True)
    assert "batchyard-system/batchyard-admission" in finding.fix


def test_a_process_is_forgotten_once_it_is_silent(empty_redis):
    announce(Scripts(empty_redis, lambda: 100), "worker", ["a", "b"])

    def alive_at(now):
        return read_presence(Scripts(empty_redis, lambda: now), []).processes

    assert (alive_at(109), alive_at(110)) == ([Process("worker", ["a", "b"])], [])
    assert [0 < empty_redis.ttl(name) <= 10 for name in empty_redis.keys()] == [True]  # noqa: SIM118


def test_a_server_that_hangs_hides_no_other_fault(plane, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        config = yaml.safe_load(plane.kubeconfig.read_text())
        config["clusters"][0]["cluster"]["server"] = f"https://127.0.0.1:{silent.getsockname()[1]}"
        (tmp_path / "config").write_text(yaml.safe_dump(config))
        closed = f"redis://:secret@127.0.0.1:{free_port()}"
        code, found = doctor(tmp_path, KUBECONFIG=tmp_path / "config", BATCHYARD_REDIS_URL=closed)

    assert (code, having("failed", found)) == (1, {"api-server", "redis"})
    assert having("ok", found) == {"settings"}
    assert "secret" not in str(found)


def test_crds_and_policies_are_compared_with_this_release(kube):
    def crd(resource):
        return kube.get(CRD, None, resource.name)

    older = crd(COHORT)["spec"]["versions"]
    del older[0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["description"]
    resource, binding = policies(None, Scope())[-1]
    name = binding["metadata"]["name"]
    try:
        kube.patch(CRD, crd(COHORT), {"spec": {"versions": older}})
        kube.patch(CRD, crd(RAY_CRON_JOB), {"metadata": {"labels": {MANAGED_BY: "Helm"}}})
        kube.delete(CRD, crd(ADMISSION_CHECK))
        kube.delete(resource, kube.get(resource, None, name))
        eventually(lambda: not crd(ADMISSION_CHECK))

        assert faults(check_crds(kube, Scope())) == {
            "installed by something else": [RAY_CRON_JOB.name],
            "not this release's": [COHORT.name],
            "not installed": [ADMISSION_CHECK.name],
        }
        assert not faults(check_crds(kube, Scope({"raycronjobs", "quota"})))
        assert list(faults(check_policies(kube, Scope())).values()) == [[f"{resource.kind} {name}"]]
    finally:
        kube.patch(CRD, crd(RAY_CRON_JOB), {"metadata": {"labels": {MANAGED_BY: "batchyard"}}})
        install(kube)

    assert not faults(check_crds(kube, Scope()) + check_policies(kube, Scope()))
    assert "other namespaces" in check_policies(kube, Scope(namespaces={"one"}))[0].message
    assert "left over" in check_policies(kube, Scope({"batch"}))[0].message


def test_another_operator_and_its_webhooks_are_named_unless_its_kinds_are_left_to_it(kube, ns):
    labels, validating = {"app": "operator"}, WEBHOOK_CONFIGURATIONS[1]
    pod = {"containers": [{"name": "manager", "image": "kuberay/operator:v1.5.0"}]}
    spec = {
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": pod},
    }
    # It has no rules, so it is never called.
    hook = {"name": "v.kb.io", "sideEffects": "None", "admissionReviewVersions": ["v1"]}
    hook["clientConfig"] = {"service": {"namespace": ns.name, "name": "kuberay-webhook-service"}}

    with ExitStack() as stack:
        for resource, body in ((DEPLOYMENT, {"spec": spec}), (validating, {"webhooks": [hook]})):
            made = ns.create(resource, {"metadata": {"name": "operator"}} | body)
            stack.callback(kube.delete, resource, made)
        running, hooked = check_other_operators(kube, Scope())
        [shared] = check_other_operators(kube, Scope({"rayclusters", "rayjobs", "raycronjobs"}))

    assert (running.status, hooked.status, shared.status) == ("failed", "failed", "ok")
    assert f"kubectl -n {ns.name} scale deployment operator --replicas=0" in running.fix
    assert hooked.details == ["ValidatingWebhookConfiguration operator"]


def test_permissions_are_checked_in_the_namespaces_that_are_served(kube, ns):
    account, here = f"{ns.name}:watch", Scope(namespaces={ns.name})
    subjects = [{"kind": "ServiceAccount", "namespace": ns.name, "name": "watch"}]
    needed = [rule for rule in rules_in(Scope()) if rule.process == "watch"]
    cluster, served = ([policy_rule(r) for r in needed if r.where == w] for w in (CLUSTER, SERVED))
    first, *most = served

    def lacking(scope):
        return list(check_permissions(kube, scope, "watch", account)[0].details)

    with ExitStack() as stack:
        for role, binding, rules in (
            (CLUSTER_ROLE, CLUSTER_ROLE_BINDING, cluster),
            (ROLE, ROLE_BINDING, most),
        ):
            named, granted = {"name": ns.name}, {"kind": role.kind, "name": ns.name}
            made = ns.create(role, {"metadata": named, "rules": rules})
            bound = ns.create(
                binding, {"metadata": named, "roleRef": granted, "subjects": subjects}
            )
            stack.callback(kube.delete, role, made)
            stack.callback(kube.delete, binding, bound)

        expected = [f"{verb} {first['resources'][0]} in {ns.name}" for verb in first["verbs"]]
        eventually(lambda: lacking(here) == expected)
        assert "list pods" in lacking(Scope())
        kube.patch(ROLE, made, {"rules": served})
        eventually(lambda: not lacking(here))


def test_without_redis_the_charts_pods_tell_what_they_can(plane, ns, tmp_path):
    assert doctor(tmp_path, KUBECONFIG=plane.kubeconfig)[0] == 6
    variables = [{"name": "BATCHYARD_DISABLED_CONTROLLERS", "value": "raycronjobs"}]
    spec = {"containers": [{"name": "main", "image": "none", "env": variables}]}
    for name, ready in (("watch", True), ("worker-jobs", True), ("worker-quota", False)):
        labels = {"app.kubernetes.io/name": "batchyard", "app.kubernetes.io/component": name}
        pod = ns.create(POD, {"metadata": {"name": name, "labels": labels}, "spec": spec})
        ns.set_pod_status(pod, {"conditions": [{"type": "Ready", "status": str(ready)}]})

    code, found = doctor(tmp_path, KUBECONFIG=plane.kubeconfig)

    assert (code, having("failed", found)) == (1, {"rights", "workers", "beat"})
    assert not having("unknown", found)
    assert "but raycronjobs" in found["settings"]["message"]
    assert f"serviceaccount:{ns.name}:default lacks" in found["rights"]["message"]
    assert found["workers"]["details"] == ["worker-quota"]


@pytest.mark.parametrize(("age", "status"), [(60, "unknown"), (600, "failed")])
def test_without_redis_neglected_work_gives_an_outage_away(ns, age, status):
    created = ns.create(JOB, job())["metadata"]["creationTimestamp"]
    late = ns.create(CRON_JOB, cron_job("@hourly"))
    ns.kube.patch(CRON_JOB, late, {"status": {"nextScheduleTime": created}}, "status")
    user, scope = Connection(ns.kube, None), Scope(namespaces={ns.name})

    report = outside.infer_processes(user, scope, {}, parse_time(created) + age)

    assert [report[check][0].status for check in ("workers", "beat")] == [status, status]
