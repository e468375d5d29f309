"""How a Service follows its cluster's spec."""

import pytest

from tests.support.ray import ray_cluster
from tests.support.ray_plans import first_plan, read
from workers.controllers.ray_cluster.services import (
    LAST_APPLIED_ANNOTATION,
    head_service,
    must_be_recreated,
    second_head_service,
    service_patch,
)


def service(build=head_service, **fields):
    return build({"name": "head"}, "ray", read(ray_cluster(**fields)).spec)


@pytest.mark.parametrize("record", [None, "{oops", "[]", '{"spec": 1}'])
def test_one_without_a_record_keeps_what_was_edited_by_hand_and_gets_our_selector(record):
    manifest = service()
    selector = manifest["spec"]["selector"] | {"app.kubernetes.io/name": "old"}
    live = {
        "metadata": {"annotations": {LAST_APPLIED_ANNOTATION: record} if record else {}},
        "spec": {"type": "LoadBalancer", "clusterIP": "192.0.2.1", "selector": selector},
    }

    patch = service_patch(live, manifest)

    assert patch["spec"] == {"selector": {"app.kubernetes.io/name": None}}
    assert patch["metadata"] == {"annotations": manifest["metadata"]["annotations"]}
    assert not must_be_recreated(live, manifest, patch)


def test_a_headless_one_of_an_earlier_release_is_recreated_as_the_type_that_was_asked_for():
    live, manifest = service() | {"metadata": {}}, service(head={"serviceType": "NodePort"})
    assert must_be_recreated(live, manifest, service_patch(live, manifest))


def test_one_that_is_up_to_date_needs_no_patch():
    assert service_patch(service(), service()) == {}


def test_a_jobs_load_balancer_is_as_closed_as_its_clusters_and_claims_none_of_its_addresses():
    spec = {
        "type": "LoadBalancer",
        "loadBalancerSourceRanges": ["192.0.2.0/24"],
        "loadBalancerIP": "192.0.2.1",
        "clusterIP": "192.0.2.2",
        "ports": [{"name": "dashboard", "port": 80, "targetPort": 8265, "nodePort": 30080}],
    }
    internal = {"example.com/internal": "true"}

    second = service(
        second_head_service, head={"headService": {"spec": spec}}, headServiceAnnotations=internal
    )

    assert second["spec"].keys() == {"type", "loadBalancerSourceRanges", "ports", "selector"}
    assert second["spec"]["type"] == "LoadBalancer"
    assert second["spec"]["ports"][0] == {"name": "dashboard", "port": 80, "targetPort": 8265}
    assert internal.items() <= second["metadata"]["annotations"].items()


@pytest.mark.parametrize(
    ("given", "field"),
    [
        ({"metadata": ["name"]}, "metadata"),
        ({"metadata": {"name": ["a"]}}, "metadata.name"),
        ({"metadata": {"labels": {"a": 1}}}, "metadata.labels.a"),
        ({"spec": "NodePort"}, "spec"),
        ({"spec": {"ports": [{"name": "dashboard", "port": "80"}]}}, "spec.ports.0.port"),
    ],
)
def test_a_malformed_head_service_is_named(given, field):
    plan = first_plan(ray_cluster(head={"headService": given}))
    assert plan.status.reason.startswith(f"headGroupSpec.headService.{field}: ")
    assert not plan.owned_resources
