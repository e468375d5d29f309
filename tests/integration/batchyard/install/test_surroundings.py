"""`install` and `doctor` in a cluster that is not a plain one."""

from contextlib import ExitStack

import pytest

from batchyard.install.apply import install
from batchyard.install.doctor.installed import check_crds
from batchyard.install.doctor.surroundings import check_surroundings
from batchyard.install.other_operators import WEBHOOK_CONFIGURATIONS
from batchyard.install.policies import install_policies, mutating_policy_version
from batchyard.local.component import free_port
from shared.api.admission_policy import POLICY_API, in_namespaces, with_binding
from shared.api.crd import MANAGED_BY
from shared.api.ray.cluster import RAY_CLUSTER
from shared.api.resources import CRD, NODE, POD, SERVICE, Resource
from shared.api.scope import Scope
from shared.api.volcano.job import JOB_NAME_LABEL
from shared.api.volcano.pod_group import POD_GROUP
from tests.support.jobs import task
from tests.support.kubelet import ready
from tests.support.ray import ray_cluster
from tests.support.ray_stand_in import ENDPOINTS
from tests.support.waiting import eventually

RESOURCE_QUOTA = Resource("v1", "ResourceQuota", "resourcequotas")


@pytest.fixture
def add(kube):
    """Creates objects that last as long as the test."""
    with ExitStack() as stack:

        def add(*pairs):
            for resource, obj in pairs:
                stack.callback(kube.delete, resource, kube.create(resource, obj))

        yield add


def on_create(group, resource):
    rule = {"apiGroups": [group], "resources": [resource]}
    return [rule | {"apiVersions": ["v1"], "operations": ["CREATE"]}]


def a_label_on_every_job(ns):
    spec = {
        "matchConstraints": {"resourceRules": on_create("batch", "jobs")}
        | in_namespaces({ns.name}),
        "validations": [
            {"expression": "object.metadata.?labels.?team.hasValue()", "message": "no team"}
        ],
    }
    return with_binding(POLICY_API, "Validating", ns.name, spec, {"validationActions": ["Deny"]})


def problem(ns, words):
    """Waits for doctor's only finding to be one that has these words, and a fix."""

    def found():
        findings = check_surroundings(ns.kube, Scope(namespaces={ns.name}))
        assert [words in each.message and bool(each.fix) for each in findings] == [True], findings
        return findings[0]

    return eventually(found)


def pod_of_a_job(**spec):
    metadata = {"name": "train-0", "labels": {JOB_NAME_LABEL: "train"}}
    return {"metadata": metadata} | task(pod=spec)["template"]


def test_a_plain_namespace_has_no_problem_and_an_absent_one_is_named(ns, kube):
    def findings(*namespaces):
        found = check_surroundings(kube, Scope(namespaces={ns.name, *namespaces}))
        return [(each.status, list(each.details)) for each in found]

    assert findings() == [("ok", [])]
    assert findings("absent") == [("warning", ["absent"])]


@pytest.mark.parametrize("obstacle", ["no team", "exceeded quota"])
def test_install_succeeds_where_something_else_refuses_its_trial_job(ns, kube, add, obstacle):
    if obstacle == "no team":
        add(*a_label_on_every_job(ns))
    else:
        spec = {"hard": {"count/jobs.batch": 0}}
        ns.create(RESOURCE_QUOTA, {"metadata": {"name": "none"}, "spec": spec})
    assert problem(ns, obstacle).status == "warning"

    try:
        report = install_policies(kube, Scope(namespaces={ns.name}))
    finally:
        install_policies(kube, Scope())

    assert report.startswith("the admission policies are installed")
    assert obstacle in report


def test_a_webhook_that_is_down_is_named(ns, add):
    hook = {
        "name": "down.example.com",
        "clientConfig": {"url": f"https://127.0.0.1:{free_port()}"},
        "rules": on_create("", "pods"),
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    }
    webhooks = [hook | in_namespaces({ns.name})]
    add((WEBHOOK_CONFIGURATIONS[1], {"metadata": {"name": ns.name}, "webhooks": webhooks}))

    assert problem(ns, "down.example.com").status == "failed"


def test_an_injected_sidecar_is_named(ns, kube, add):
    sidecar = "Object.spec.containers{name: 'mesh', image: 'none'}"
    expression = f"Object{{spec: Object.spec{{containers: [{sidecar}]}}}}"
    mutation = {"patchType": "ApplyConfiguration", "applyConfiguration": {"expression": expression}}
    spec = {
        "matchConstraints": {"resourceRules": on_create("", "pods")} | in_namespaces({ns.name}),
        "reinvocationPolicy": "Never",
        "mutations": [mutation],
    }
    add(*with_binding(mutating_policy_version(kube), "Mutating", ns.name, spec, {}))

    assert problem(ns, "does not end while it runs").details == ["mesh"]


def test_pods_that_a_dead_node_holds_are_named(ns, kube, add):
    silent = {"conditions": [{"type": "Ready", "status": "Unknown"}]}
    add((NODE, {"metadata": {"name": ns.name}, "status": silent}))
    kube.delete(POD, ns.create(POD, pod_of_a_job(nodeName=ns.name)))

    finding = problem(ns, f"the node {ns.name} does not answer")

    assert finding.details == [f"{ns.name}/train-0"]
    assert f"kubectl taint node {ns.name}" in finding.fix


def test_an_image_that_the_runtime_refuses_for_its_short_name_is_named(ns):
    message = "short name mode is enforcing, but image name none returns ambiguous list"
    state = {"waiting": {"reason": "ImageInspectError", "message": message}}
    container = {"name": "app", "image": "none", "imageID": "", "ready": False, "restartCount": 0}
    status = {"containerStatuses": [container | {"state": state}]}
    ns.set_pod_status(ns.create(POD, pod_of_a_job()), status)

    assert problem(ns, "without a registry").details == ["none"]


def test_a_dashboard_that_the_api_server_cannot_reach_is_named(ns, kube):
    """The API server dials pods through the node's socket, and here there is no node."""
    cluster = ns.create(RAY_CLUSTER, ray_cluster())
    kube.patch(RAY_CLUSTER, cluster, {"status": {"state": "ready"}}, "status")
    spec = {"ports": [{"port": 8265}]}
    ns.create(SERVICE, {"metadata": {"name": "ray-head-svc"}, "spec": spec})
    head = ns.create(POD, pod_of_a_job())
    ns.set_pod_status(head, ready(head, "10.244.0.2"))
    target = {"kind": "Pod", "namespace": ns.name, "name": "train-0"}
    subset = {"addresses": [{"ip": "10.244.0.2", "targetRef": target}], "ports": spec["ports"]}
    ns.create(ENDPOINTS, {"metadata": {"name": "ray-head-svc"}, "subsets": [subset]})

    assert "port 8265" in problem(ns, "cannot reach port 8265").fix


def test_volcanos_own_crd_for_pod_groups_is_left_alone(kube):
    def label(manager):
        crd = kube.get(CRD, None, POD_GROUP.name)
        return kube.patch(CRD, crd, {"metadata": {"labels": {MANAGED_BY: manager}}})

    theirs = label("Helm")
    try:
        install(kube)
        assert kube.get(CRD, None, POD_GROUP.name) == theirs
        assert [each.status for each in check_crds(kube, Scope())] == ["ok"]
    finally:
        label("batchyard")
