"""A cluster's Services follow its spec, and its Secret and RBAC objects find free names."""

import pytest

from shared.api.ray.cluster import RAY_CLUSTER
from shared.api.ray.job import RAY_JOB
from shared.api.resources import POD, ROLE, ROLE_BINDING, SECRET, SERVICE, SERVICE_ACCOUNT
from tests.support.ray import (
    cluster_spec,
    dashboard_of,
    edit,
    ray_cluster,
    ray_job,
    template,
    wait_for_cluster,
    wait_for_job,
)
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("running", "ray")


def head_of(ns, name="ray"):
    return ns.get(POD, wait_for_cluster(ns, name=name)["head"]["podName"])


def replace_head(ns):
    old = head_of(ns)
    ns.kube.delete(POD, old)
    eventually(lambda: wait_for_cluster(ns)["head"]["podName"] != old["metadata"]["name"])
    return head_of(ns)


def service(ns):
    return eventually(lambda: ns.get(SERVICE, "ray-head-svc"))


def bindings(ns):
    return {
        (each["subjects"][0]["name"], each["roleRef"]["name"])
        for each in ns.kube.list(ROLE_BINDING, ns.name)
    }


def test_a_users_objects_of_the_clusters_name_are_neither_used_nor_changed(ns):
    named = {"metadata": {"name": "ray"}}
    role = {"apiGroup": ROLE.group, "kind": "Role", "name": "ray"}
    binding = named | {"roleRef": role, "subjects": [{"kind": "User", "name": "ada"}]}
    manifests = {SECRET: named, SERVICE_ACCOUNT: named, ROLE: named, ROLE_BINDING: binding}
    users = {resource: ns.create(resource, manifest) for resource, manifest in manifests.items()}

    ns.create(RAY_CLUSTER, ray_cluster(enableInTreeAutoscaling=True))

    records = wait_for_cluster(ns)["batchyard"]
    names = records["names"]
    assert dashboard_of(ns, "ray").token
    assert records["tokenSecret"] == names["Secret"] != "ray"
    assert head_of(ns)["spec"]["serviceAccountName"] == names["ServiceAccount"]
    assert bindings(ns) == {("ada", "ray"), (names["ServiceAccount"], names["Role"])}
    assert {resource: ns.get(resource, "ray") for resource in users} == users


def test_a_users_secret_of_the_clusters_name_that_has_a_token_is_used(ns):
    ns.create(SECRET, {"metadata": {"name": "ray"}, "stringData": {"auth_token": "mine"}})
    ns.create(RAY_CLUSTER, ray_cluster())
    wait_for_cluster(ns)
    assert dashboard_of(ns, "ray").token == "mine"


def test_long_names_with_one_ending_share_no_token_and_no_account(ns):
    names = [f"{start}-{'x' * 50}" for start in ("a", "b")]
    for name in names:
        ns.create(RAY_CLUSTER, ray_cluster(name=name, enableInTreeAutoscaling=True))

    accounts = {head_of(ns, name)["spec"]["serviceAccountName"] for name in names}

    assert len(accounts) == len({dashboard_of(ns, name).token for name in names}) == 2
    assert accounts == {account for account, _ in bindings(ns)}


def test_a_new_head_with_other_labels_and_another_account_is_selected_and_bound(ns):
    ns.create(SERVICE_ACCOUNT, {"metadata": {"name": "mine"}})
    ns.create(RAY_CLUSTER, ray_cluster(enableInTreeAutoscaling=True))
    wait_for_cluster(ns)
    labels = {"app.kubernetes.io/name": "mine", "ray.io/identifier": "mine"}
    edited = template(serviceAccountName="mine") | {"metadata": {"labels": labels}}

    edit(ns, RAY_CLUSTER, "ray", headGroupSpec={"template": edited})

    head = replace_head(ns)
    assert labels.items() <= head["metadata"]["labels"].items()
    assert service(ns)["spec"]["selector"].items() <= head["metadata"]["labels"].items()
    assert ("mine", "ray") in bindings(ns)


def test_the_head_service_follows_edits_and_keeps_what_others_added(ns):
    ns.create(RAY_CLUSTER, ray_cluster(headServiceAnnotations={"old": "1"}))
    head = head_of(ns)["metadata"]["uid"]
    ns.kube.patch(SERVICE, service(ns), {"metadata": {"annotations": {"theirs": "1"}}})

    edit(ns, RAY_CLUSTER, "ray", headServiceAnnotations={"old": None, "new": "1"})
    eventually(lambda: "new" in service(ns)["metadata"]["annotations"])
    assert service(ns)["metadata"]["annotations"].keys() & {"old", "theirs"} == {"theirs"}

    edit(ns, RAY_CLUSTER, "ray", headGroupSpec={"serviceType": "NodePort"})
    eventually(lambda: int(wait_for_cluster(ns)["endpoints"]["dashboard"]) >= 30000)
    node_port = service(ns)
    edit(ns, RAY_CLUSTER, "ray", headGroupSpec={"serviceType": "LoadBalancer"})
    eventually(lambda: service(ns)["spec"]["type"] == "LoadBalancer")
    assert service(ns)["spec"]["ports"] == node_port["spec"]["ports"]

    edit(ns, RAY_CLUSTER, "ray", headGroupSpec={"serviceType": None})
    eventually(lambda: service(ns)["spec"]["clusterIP"] == "None")
    assert head_of(ns)["metadata"]["uid"] == head


@pytest.mark.parametrize("service_type", [None, "NodePort"])
def test_a_refused_edit_leaves_the_service_and_is_reported_until_undone(ns, service_type):
    ns.create(RAY_CLUSTER, ray_cluster())
    wait_for_cluster(ns)
    before, head = service(ns), {"serviceType": service_type}

    edit(ns, RAY_CLUSTER, "ray", headServiceAnnotations={"not a key": "1"}, headGroupSpec=head)
    assert "not a key" in eventually(lambda: wait_for_cluster(ns).get("reason"))
    assert service(ns) == before

    edit(ns, RAY_CLUSTER, "ray", headServiceAnnotations=None)
    wait_for_cluster(ns, reason=None)


def test_a_jobs_service_has_the_heads_type_in_each_attempt(ns):
    spec = cluster_spec(head={"serviceType": "NodePort"})
    ns.create(RAY_JOB, ray_job("sleep 600", rayClusterSpec=spec))
    wait_for_job(ns, "Running")
    assert ns.get(SERVICE, "train-head-svc")["spec"]["type"] == "NodePort"

    edit(
        ns, RAY_JOB, "train", suspend=True, rayClusterSpec={"headGroupSpec": {"serviceType": None}}
    )
    wait_for_job(ns, "Suspended")
    edit(ns, RAY_JOB, "train", suspend=False)

    cluster = wait_for_job(ns, "Running")["rayClusterName"]
    spec = ns.get(SERVICE, "train-head-svc")["spec"]
    assert (spec["clusterIP"], spec["selector"]["ray.io/cluster"]) == ("None", cluster)
