"""Pods that stay Terminating, as those of a dead node do. The test moves the controllers' clock."""

from dataclasses import replace

import pytest

from shared.api.batch import BATCH_JOB
from shared.api.kueue.cluster_queue import CLUSTER_QUEUE
from shared.api.ray.cluster import RAY_CLUSTER
from shared.api.ray.job import RAY_JOB
from shared.api.resources import NODE
from shared.api.volcano.job import JOB
from shared.kube.client import Kube
from shared.store.scripts import DataLost
from shared.store.sweep import wake_due_keys
from tests.support.authors import queued
from tests.support.stepping import Stepper
from tests.support.waiting import eventually
from workers.registry import CONTROLLERS

SAFE = {"kueue.x-k8s.io/safe-to-forcefully-delete": "true"}
UNREACHABLE = [{"key": "node.kubernetes.io/unreachable", "effect": "NoExecute"}]
NAMES = {
    JOB: ["jobs"],
    BATCH_JOB: ["batch"],
    RAY_CLUSTER: ["rayclusters"],
    RAY_JOB: ["rayjobs", "rayclusters"],
}


@pytest.fixture(params=NAMES, ids=lambda resource: resource.name)
def resource(request):
    return request.param


@pytest.fixture
def run_until(plane, kube, empty_redis, resource):
    """Runs turns, with the worker's own permissions, until something holds."""
    steppers = [Stepper(CONTROLLERS[n], kube, empty_redis) for n in ("quota", *NAMES[resource])]
    worker = Kube.connect(str(plane.accounts["worker"]))
    for stepper in steppers:
        stepper.runner = replace(stepper.runner, kube=worker)

    def run_until(check, skipping=1):
        def step():
            for stepper in steppers:
                stepper.skip(skipping)
            for stepper in steppers:
                stepper.wake_ups += wake_due_keys(stepper.scripts, "timer")
                try:
                    stepper.catch_up()
                except DataLost:  # Admission has found the records of an earlier test.
                    stepper.start_over()
            return check()

        return eventually(step)

    return run_until


@pytest.fixture
def node(ns):
    created = ns.kube.create(NODE, {"metadata": {"name": ns.name}})
    yield created
    ns.kube.delete(NODE, created)


def evict_from(node, ns, team, run_until, resource, annotations=None):
    queue = team.open(cpu=2, memory="9Gi")
    pod = {"nodeName": node["metadata"]["name"]}
    ns.create(resource, queued(resource, pod=pod, annotations=annotations))
    run_until(lambda: len(ns.pods()) == 2)
    ns.kube.patch(CLUSTER_QUEUE, queue, {"spec": {"stopPolicy": "HoldAndDrain"}})
    return [f"pod {name} on node {pod['nodeName']}" for name in ns.pods()]


@pytest.mark.parametrize("resource", [JOB], ids=["volcano"])
def test_stuck_pods_keep_their_quota_unless_they_allow_otherwise(
    ns, team, node, run_until, resource
):
    evict_from(node, ns, team, run_until, resource)
    ns.kube.patch(NODE, node, {"spec": {"taints": UNREACHABLE}})

    run_until(lambda: ns.events("PodsStuckTerminating"), skipping=40)

    assert len(ns.pods()) == 2
    assert team.reserving()


def test_stuck_pods_are_named_and_deleted_by_force_once_their_node_is_unreachable(
    ns, team, node, run_until, resource
):
    names = evict_from(node, ns, team, run_until, resource, SAFE)

    def status():
        return str(ns.get(resource, "train")["status"])

    def report():
        # The status of a batch/v1 Job belongs to Kubernetes.
        return str(ns.events("PodsStuckTerminating")) if resource == BATCH_JOB else status()

    run_until(lambda: all(name in report() for name in names), skipping=40)
    assert len(ns.pods()) == 2
    ns.kube.patch(NODE, node, {"spec": {"taints": UNREACHABLE}})

    run_until(lambda: not ns.pods() and not team.reserving(), skipping=20)
    run_until(lambda: "terminating long" not in status())
    assert ns.events("ForcefullyDeleted")
