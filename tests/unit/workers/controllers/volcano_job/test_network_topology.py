"""What a Volcano Job's networkTopology asks of admission."""

import pytest

from shared.api.volcano.job import Job
from workers.controllers.volcano_job.quota import quota_request
from workers.jobframework.topology_requests import topology_request

OPTIONAL = {"batchyard.io/topology-optional": "true"}
REQUIRED = "kueue.x-k8s.io/podset-required-topology"


def asked(of_job=None, of_partitions=None, annotations=None):
    template = {"metadata": {"annotations": annotations or {}}, "spec": {}}
    partitions = {"totalPartitions": 2, "partitionSize": 4, "networkTopology": of_partitions}
    task = {"name": "w", "replicas": 8, "template": template, "partitionPolicy": partitions}
    job = Job.read(
        {"metadata": {"name": "j"}, "spec": {"tasks": [task], "networkTopology": of_job}}
    )
    request = quota_request(job, job.status)
    return request.topology, topology_request(request, "w")


@pytest.mark.parametrize(
    ("topology", "mode", "level"),
    [
        ({"highestTierName": "example.com/rack"}, "required", "example.com/rack"),
        ({"highestTierAllowed": 2}, "required", "tier:2"),
        ({"highestTierAllowed": 0}, "required", "tier:0"),
        ({"mode": "hard"}, "required", "tier:1"),
        ({"mode": "soft"}, "preferred", "tier:1"),
    ],
)
def test_a_jobs_topology_is_one_domain_for_all_its_pods(topology, mode, level):
    assert asked(topology) == ({f"batchyard.io/{mode}-topology": level} | OPTIONAL, {})


def test_hard_partitions_are_slices_and_soft_ones_a_preference():
    slices = {"podSetSliceRequiredTopology": "tier:1", "podSetSliceSize": 4}

    assert asked() == ({}, {})
    assert asked(None, {"highestTierAllowed": 1}) == (OPTIONAL, slices)
    assert asked(None, {"mode": "soft"}) == (OPTIONAL, {"preferred": "tier:1"})
    assert asked(None, {"mode": "hard"}, {REQUIRED: "b"}) == ({}, slices | {"required": "b"})
    assert asked(None, {"mode": "soft"}, {REQUIRED: "b"}) == ({}, {"required": "b"})
