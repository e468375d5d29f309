"""A cluster's status can name a head that is gone. An attempt bound to it would never run."""

from dataclasses import replace

from shared.api.conditions import set_condition
from shared.api.ray.cluster import RAY_CLUSTER
from shared.api.ray.cluster_status import HEAD_READY, PROVISIONED, RayClusterStatus
from shared.api.ray.job import RAY_JOB
from shared.api.resources import POD
from tests.support.ray import on_cluster, ray_cluster, ray_job, template, wait_for_job
from tests.support.stepping import Stepper
from workers.controllers.ray_job.controller import RAY_JOBS


def name_as_head(ns, uid):
    conditions = set_condition([], HEAD_READY, True, "", "", 0)
    status = RayClusterStatus(
        conditions=set_condition(conditions, PROVISIONED, True, "", "", 0),
        head={"podName": "head"},
        batchyard={"head": {"uid": uid}},
    )
    ns.kube.replace_status(RAY_CLUSTER, ns.get(RAY_CLUSTER, "ray"), status.to_json())


def test_an_attempt_waits_for_a_head_that_exists(ns, kube, empty_redis):
    ns.create(RAY_CLUSTER, ray_cluster())
    name_as_head(ns, "gone")
    ns.create(RAY_JOB, ray_job(**on_cluster()))
    stepper = Stepper(RAY_JOBS, kube, empty_redis)
    stepper.runner = replace(stepper.runner, start_in_background=lambda _: None)

    stepper.run_turns()
    assert "outdated" in stepper.catch_up()
    wait_for_job(ns, "Initializing", seconds=0)

    uid = ns.create(POD, {"metadata": {"name": "head"}} | template())["metadata"]["uid"]
    name_as_head(ns, uid)
    stepper.catch_up()
    status = wait_for_job(ns, "Running", seconds=0)
    assert status["batchyard"]["head"]["uid"] == uid
    kube.patch(RAY_JOB, ns.get(RAY_JOB, "train"), {"metadata": {"finalizers": None}})
