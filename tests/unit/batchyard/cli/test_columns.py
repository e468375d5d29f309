from batchyard.cli.columns import cells
from batchyard.cli.queues.line import describe_line
from batchyard.cli.queues.snapshot import take_snapshot
from batchyard.cli.run.manifests import RunSpec, job_manifest
from batchyard.cli.run.values import read_array
from batchyard.client.job_kinds import VOLCANO_JOB_KIND
from batchyard.client.kinds import Job
from shared.api.times import format_time
from tests.support.queues import cluster_queue, workload
from tests.support.quota_world import world_of

BORN = {"uid": "1", "creationTimestamp": format_time(1000)}


def shown(workloads=(), **fields):
    manifest = job_manifest(RunSpec("job", ["true"], "image", "default", **fields))
    job = Job(VOLCANO_JOB_KIND, manifest | {"metadata": manifest["metadata"] | BORN})
    return cells(job, job.summary(), workloads, now=1100)


def with_history(active=True, **times):
    conditions = [
        {"type": type, "status": "True", "lastTransitionTime": format_time(time)}
        for type, time in times.items()
    ]
    return workload("w", "q", active=active) | {
        "metadata": BORN,
        "status": {"conditions": conditions},
    }


def test_a_job_shows_what_its_pods_ask_for_at_once():
    gang = shown(queue="q", priority="high", nodes=3, gpus=2, cpu="500m", archive=b"x")

    assert [gang[each] for each in ("QUEUE", "PRIORITY", "GPUS", "CPU")] == [
        "q",
        "high",
        "6",
        "1500m",
    ]
    assert shown(array=read_array("0-99%8"), gpus=1)["GPUS"] == "8"
    assert shown()["GPUS"] == shown()["WAITED"] == "-"


def test_the_time_waited_is_the_latest_wait_for_quota():
    def waited(**history):
        return shown([with_history(**history)])["WAITED"]

    assert waited() == "100s"
    assert waited(QuotaReserved=1007) == "7s"
    assert waited(Requeued=1050, QuotaReserved=1060) == "10s"
    assert waited(active=False) == "-"


def test_a_queues_line_is_the_order_in_which_it_then_admits():
    world = world_of(cluster_queue("q", cpu=1)).submit("running", "q")
    for name, priority in (("z-old", 0), ("urgent", 5), ("a-new", 0), ("low", -1)):
        world.submit(name, "q", priority=priority).settle(2)

    line = describe_line(take_snapshot(world.api.kube), "q", "default")["items"]

    order = [each["workload"] for each in line]
    assert order == ["urgent", "z-old", "a-new", "low"]
    for leaving, coming in zip(["running", *order], order, strict=False):
        assert world.delete(leaving).settle().having("Admitted") == [coming]
