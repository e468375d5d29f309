"""Each kind of job says which of Volcano's and Kueue's labels and annotations have no effect."""

import pytest

from shared.api.batch import BATCH_JOB
from shared.api.kueue.common import QUEUE_LABEL
from shared.api.ray.cluster import RAY_CLUSTER
from shared.api.ray.job import RAY_JOB
from shared.api.volcano.cron_job import CRON_JOB
from shared.api.volcano.job import JOB
from tests.support.jobs import cpus, cron_job, job, task
from tests.support.ray import ray_cluster, ray_job
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("running")

ELASTIC = "kueue.x-k8s.io/elastic-job"


def batch_job():
    return {"metadata": {"name": "train"}, "spec": {"template": task(pod=cpus(1))["template"]}}


def queued(manifest, annotations):
    metadata = {"labels": {QUEUE_LABEL: "main"}, "annotations": annotations}
    return manifest | {"metadata": manifest["metadata"] | metadata}


@pytest.mark.parametrize(
    ("resource", "manifest"),
    [
        (JOB, job()),
        (BATCH_JOB, batch_job()),
        (RAY_CLUSTER, ray_cluster()),
        (RAY_JOB, ray_job("true")),
        (CRON_JOB, cron_job("@every 8760h")),
    ],
    ids=["vcjob", "job", "raycluster", "rayjob", "cronvcjob"],
)
def test_every_kind_names_an_annotation_that_is_not_served(ns, resource, manifest):
    ns.create(resource, queued(manifest, {ELASTIC: "true"}))

    assert eventually(lambda: ns.events("UnsupportedField")) == [
        f"batchyard does not serve the annotation {ELASTIC}, and runs the job without"
    ]


def test_what_starting_adds_is_not_named_and_a_later_edit_is(ns, team):
    team.open(cpu=1)
    created = ns.create(BATCH_JOB, queued(batch_job(), {}))
    ns.wait_for_pods(1)

    ns.kube.patch(BATCH_JOB, created, {"metadata": {"annotations": {"sla-waiting-time": "1h"}}})

    (message,) = eventually(lambda: ns.events("UnsupportedField"))
    assert "serve the annotation sla-waiting-time, and runs" in message
    ns.kube.delete(BATCH_JOB, created, propagation="Background")
