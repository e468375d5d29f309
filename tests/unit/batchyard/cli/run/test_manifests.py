"""The jobs that `run` builds, played out by the real controller's decisions."""

import base64
import json
import random

from batchyard.cli.run.manifests import RunSpec, config_map_manifests, job_manifest
from batchyard.cli.run.values import read_array
from shared.api.volcano.array import (
    ARRAY_ANNOTATION,
    ARRAY_INDEX_LABEL,
    MAX_RUNNING_ANNOTATION,
    failed_array_indexes,
)
from shared.api.volcano.job import Job
from tests.support.job_world import World
from workers.jobframework.request import AdmittedPods


def manifest(**fields):
    return job_manifest(RunSpec("job", ["true"], "image", "default", **fields))


def sweep(array, **options):
    return World(manifest(array=read_array(array)), **options)


def unfinished(world):
    """Each such pod's name, by its index."""
    return {
        int(pod["metadata"]["labels"][ARRAY_INDEX_LABEL]): name
        for name, pod in world.pods.items()
        if pod.get("status", {}).get("phase") not in ("Succeeded", "Failed")
    }


def test_a_sweep_keeps_to_its_cap_goes_on_after_a_failure_and_names_the_failed_indexes():
    world, ran = sweep("1,3,10-20:2%3"), []

    while pods := unfinished(world):
        assert len(pods) == min(3, 8 - len(ran))
        ran.append(index := min(pods))
        world.exit(int(index in (1, 14)), pods[index])

    assert ran == [1, 3, 10, 12, 14, 16, 18, 20]
    assert world.state == ("Failed", "MinSuccessUnmet")
    assert "; failed indexes: 1, 14;" in world.message
    assert failed_array_indexes(Job.read(world.manifest)) == {1, 14}


def test_a_stopping_pod_counts_towards_the_cap_and_lowering_it_stops_none():
    world = sweep("0-9%2", graceful=True).run()
    assert world.delete("main-0").created == ["main-0", "main-1"]
    world.remove()

    world.manifest["metadata"]["annotations"][MAX_RUNNING_ANNOTATION] = "1"
    assert set(unfinished(world.settle())) == {0, 1}
    assert set(unfinished(world.exit(0, "main-1"))) == {0}
    world.manifest["metadata"]["annotations"][MAX_RUNNING_ANNOTATION] = "3"
    assert set(unfinished(world.settle())) == {0, 2, 3}


def test_a_cap_that_cannot_apply_is_named_in_the_status():
    for cap, why in (("1", "minAvailable is 2"), ("many", "it is not a positive number")):
        gang = manifest(nodes=2)
        gang["metadata"]["annotations"] = {MAX_RUNNING_ANNOTATION: cap}
        world = World(gang)
        assert len(world.pods) == 2
        assert f"has no effect, as {why}" in world.message


def test_a_sweep_that_is_scaled_up_counts_on_and_one_that_cannot_be_read_fails():
    assert set(unfinished(sweep("5,9").scale(4))) == {5, 9, 10, 11}

    broken = manifest(array=read_array("1"))
    broken["spec"]["tasks"][0]["template"]["metadata"]["annotations"][ARRAY_ANNOTATION] = "x"
    assert World(broken).state == ("Failed", "InvalidArray")


def test_one_failed_pod_ends_a_gang_and_is_kept_for_its_log():
    world = World(manifest(nodes=3)).run().exit(7, "main-1")

    assert world.state[0] == "Failed"
    assert list(world.pods) == ["main-1"]


def test_the_time_limit_fails_a_job_by_its_own_clock_or_by_admissions():
    job = manifest(seconds=60)
    assert job["metadata"]["labels"] == {"kueue.x-k8s.io/max-exec-time-seconds": "60"}

    assert World(job).run().wait(59).state[0] == "Running"
    assert World(job).run().wait(60).state == ("Failed", "DeadlineExceeded")
    evicted = World(job).run().wait(59).observe(admitted=AdmittedPods(), out_of_time=True)
    assert evicted.state == ("Failed", "DeadlineExceeded")


def test_a_sweeps_time_limit_is_each_indexs():
    world = World(manifest(array=read_array("0-3%1"), seconds=60)).run().wait(61)

    assert world.state[0] == "Running"
    assert world.pods["main-0"]["spec"]["activeDeadlineSeconds"] == 60


def test_each_part_of_a_folder_fits_in_the_annotation_of_kubectl_apply():
    archive = random.Random(0).randbytes(500_000)
    parts = config_map_manifests(RunSpec("job", ["true"], "image", archive=archive))

    assert max(len(json.dumps(part)) for part in parts) < 255 << 10
    files = {name: data for part in parts for name, data in part["binaryData"].items()}
    assert b"".join(base64.b64decode(files[name]) for name in sorted(files)) == archive
