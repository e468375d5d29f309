"""What people do to the cluster while the faults go on."""

from contextlib import suppress
from functools import cache, partial
from typing import NamedTuple

from shared.api.batch import BATCH_JOB
from shared.api.kueue.cluster_queue import CLUSTER_QUEUE
from shared.api.kueue.local_queue import LOCAL_QUEUE
from shared.api.kueue.priority_class import WORKLOAD_PRIORITY_CLASS
from shared.api.kueue.resource_flavor import RESOURCE_FLAVOR
from shared.api.kueue.topology import TOPOLOGY
from shared.api.kueue.workload import WORKLOAD
from shared.api.objects import controller_reference
from shared.api.ray.cluster import CLUSTER_LABEL, RAY_CLUSTER
from shared.api.ray.job import RAY_JOB
from shared.api.resources import CONFIG_MAP, NAMESPACE, NODE, POD, SECRET, SERVICE, Resource
from shared.api.times import parse_time
from shared.api.volcano.command import COMMAND
from shared.api.volcano.cron_job import CRON_JOB, SCHEDULED_ANNOTATION
from shared.api.volcano.job import JOB
from shared.kube.errors import AlreadyExists, Conflict, NotFound
from tests.simulation.job_sets import JOB_SET, queued_job_set
from tests.simulation.nodes import nodes_come_and_go
from tests.simulation.pod_groups import pod_groups_compete
from tests.support import queues, ray
from tests.support.fates import (
    HANG,
    fated_cron_job,
    fated_job,
    fated_ray_job,
    queued_batch_job,
    record_of,
)
from workers.controllers.cron.controller import CRON_JOBS

_TICK_SECONDS = 5
_RAY_TICK_SECONDS = 10
_SHARED_CLUSTER = {"name": "ray", "namespace": "default"}


class Story(NamedTuple):
    controllers: tuple[str, ...]
    kinds: tuple[Resource, ...]
    """All that anyone writes in it."""
    begin: object
    """Takes the world, and returns a function that lists what has not happened yet."""
    needs_beat: bool = False


def _jobs(world):
    plots = [
        _succeed,
        _fail,
        _get_evicted,
        _get_commanded,
        _lose_a_label,
        _get_tidied,
        *[_get_deleted] * 2,
    ]
    for number in range(3):
        world.act(world.random.choice(plots), world, f"job{number}")
    world.act(_edit_now_and_then, world, JOB, POD)
    return world.judge.unfinished


def _submit(world, name, *fates, **options):
    action = world.random.choice(["RestartJob", "RestartTask", "RestartPod"])
    manifest = fated_job(name, world.random.randint(1, 3), fates, action, **options)
    return world.kube.create(JOB, manifest)


def _first_pod_once(world, name, recorded_as):
    while 0 not in record_of(world.kube.get(JOB, "default", name), recorded_as):
        world.clock.wait(JOB.path(), 3600)
    world.clock.sleep(world.random.expovariate(1))
    return world.kube.get(POD, "default", f"{name}-main-0")


def _succeed(world, name):
    _submit(world, name)


def _fail(world, name):
    _submit(world, name, *[1] * world.random.randint(1, 2))


def _get_evicted(world, name):
    _submit(world, name, HANG)
    world.kube.delete(POD, _first_pod_once(world, name, "seen"))


def _get_commanded(world, name):
    job = _submit(world, name, HANG)
    _first_pod_once(world, name, "seen")
    target = controller_reference(JOB, name, job["metadata"]["uid"])
    metadata = {"name": name, "namespace": "default"}
    world.kube.create(COMMAND, {"metadata": metadata, "action": "RestartJob", "target": target})


def _lose_a_label(world, name):
    _submit(world, name)
    labels = {"volcano.sh/job-name": None}
    world.kube.patch(POD, _first_pod_once(world, name, "seen"), {"metadata": {"labels": labels}})


def _get_tidied(world, name):
    _submit(world, name)
    world.kube.delete(POD, _first_pod_once(world, name, "succeeded"))


def _get_deleted(world, name):
    _delete_soon(world, JOB, _submit(world, name, HANG))
    with suppress(AlreadyExists):
        if world.random.random() < 0.5:
            _submit(world, name)


def _delete_soon(world, resource, job, most_writes=3):
    get = partial(world.kube.get, resource, "default", job["metadata"]["name"])
    for _ in range(world.random.randint(0, most_writes)):
        # So it goes right after a write, while the reply is on its way.
        before, deadline = get(), world.clock.now + 5
        while world.clock.now < deadline and get() == before:
            world.clock.wait(resource.path(), deadline - world.clock.now)
    world.kube.delete(resource, job, propagation=world.random.choice(["Background", "Foreground"]))


def _edit_now_and_then(world, *resources):
    """Each edit makes the next conditional write conflict."""
    for number in range(10):
        world.clock.sleep(world.random.expovariate(0.5))
        resource = world.random.choice(resources)
        if (found := world.kube.list(resource)) and world.faults.strikes("foreign edit"):
            with suppress(NotFound, Conflict):
                edit = {"metadata": {"annotations": {"edit": str(number)}}}
                world.kube.patch(resource, world.random.choice(found), edit)


def _quota(resource, make, world):
    """`make(name, pods, fates, queue=...)` builds a job of the kind `resource`."""
    kube, random = world.kube, world.random
    kube.create(RESOURCE_FLAVOR, queues.flavor())
    kube.create(WORKLOAD_PRIORITY_CLASS, queues.priority_class("high", 100))
    preemption = {"withinClusterQueue": "LowerPriority", "reclaimWithinCohort": "Any"}
    cohort = random.choice([None, "all"])
    for name in ("kept", "closed"):
        spec = {"cpu": 3, "preemption": preemption, "cohortName": cohort}
        closed = kube.create(CLUSTER_QUEUE, queues.cluster_queue(name, **spec))
        kube.create(LOCAL_QUEUE, queues.local_queue(name))

    def submit(name, queue, *fates, urgency=0.4):
        manifest = make(name, random.randint(2, 3), fates, queue=queue)
        if random.random() < urgency:
            manifest["metadata"]["labels"]["kueue.x-k8s.io/priority-class"] = "high"
        return kube.create(resource, manifest)

    def close():
        jobs = [submit(f"last{number}", "closed") for number in range(2)]
        world.clock.sleep(random.expovariate(0.5))
        kube.delete(CLUSTER_QUEUE, closed)
        while kube.get(CLUSTER_QUEUE, None, "closed"):
            world.clock.wait(CLUSTER_QUEUE.path(), 3600)
        for job in jobs:  # Those that were not admitted would wait for ever.
            kube.delete(resource, job)

    world.act(_crowd, world, submit)
    world.act(lambda: _delete_soon(world, resource, submit("doomed", "kept", HANG)))
    world.act(close)
    world.act(_edit_now_and_then, world, resource, WORKLOAD, CLUSTER_QUEUE)

    def unfinished():
        if kube.get(CLUSTER_QUEUE, None, "closed"):
            yield "the deleted ClusterQueue is still there"
        yield from world.judge.unfinished()

    return unfinished


def _elastic_job(name, pods, fates, queue):
    """It is larger than its queue."""
    return fated_job(name, pods + 2, fates, queue=queue, minAvailable=pods - 1)


def _crowd(world, submit):
    for name in ("job0", "job1"):
        submit(name, "kept", urgency=0.2)
    while not world.kube.list(POD):  # So that the next has a running job to preempt.
        world.clock.wait(POD.path(), 3600)
    submit("job2", "kept", urgency=0.8)


def _cron(world):
    random = world.random
    policy = random.choice(["Allow", "Forbid", "Replace"])
    # With no history, a finished run's job is gone at once, and only the record stops a second.
    spec = {"concurrencyPolicy": policy, "successfulJobsHistoryLimit": random.randint(0, 1)}
    world.kube.create(CRON_JOB, fated_cron_job(_TICK_SECONDS, **spec))
    world.act(_edit_now_and_then, world, CRON_JOB, JOB)
    calm_since = cache(lambda: world.clock.now)

    def unfinished():
        marks = (job["metadata"]["annotations"] for job in world.judge.ticks.values())
        latest = max((parse_time(each[SCHEDULED_ANNOTATION]) for each in marks), default=0)
        if latest <= calm_since() - _TICK_SECONDS:
            yield "the latest tick has not run"

    return unfinished


def _ray(world):
    """A RayJob with a schedule, and one that is deleted. Either may have a cluster of its own."""
    kube, random = world.kube, world.random
    loses_a_head = random.random() < 0.5
    places = [ray.on_cluster(), {}, {"shutdownAfterJobFinishes": True}]
    place, doomed_place = random.choice(places), random.choice(places[:2])
    if places[0] in (place, doomed_place):
        kube.create(RAY_CLUSTER, ray.ray_cluster() | {"metadata": _SHARED_CLUSTER})
    spec = {"schedule": f"@every {_RAY_TICK_SECONDS}s", **place}
    spec["concurrencyPolicy"] = random.choice(["Forbid", "Replace"])
    kube.create(RAY_JOB, fated_ray_job("often", random.randint(0, 4), loses_a_head, **spec))
    doomed = fated_ray_job("doomed", 100_000, loses_a_head, **doomed_place)

    def kill_the_head():
        while not (jobs := [j for j in kube.list(RAY_JOB) if _is_running(j, "often")]):
            world.clock.wait(RAY_JOB.path(), 3600)
        world.clock.sleep(random.expovariate(2))
        labels = f"{CLUSTER_LABEL}={jobs[0]['status']['rayClusterName']}"
        for pod in kube.list(POD, labels=labels):
            kube.delete(POD, pod)

    world.act(lambda: _delete_soon(world, RAY_JOB, kube.create(RAY_JOB, doomed), most_writes=8))
    world.act(_edit_now_and_then, world, RAY_JOB, RAY_CLUSTER)
    if loses_a_head:
        world.act(kill_the_head)
    calm_since = cache(lambda: world.clock.now)

    def unfinished():
        ticks = [each.split("-")[1] for each in world.judge.submissions if "often" in each]
        if max(map(int, ticks), default=0) <= calm_since() - _RAY_TICK_SECONDS:
            yield "the latest tick has not run"
        if any("doomed" in each for each in world.dashboards.running()):
            yield "the deleted RayJob still runs in Ray"

    return unfinished


def _is_running(ray_job, name):
    state = ray_job.get("status", {}).get("jobDeploymentStatus")
    return (ray_job["metadata"]["name"], state) == (name, "Running")


_QUEUES = (WORKLOAD, LOCAL_QUEUE, CLUSTER_QUEUE, RESOURCE_FLAVOR, WORKLOAD_PRIORITY_CLASS)
_QUOTA = (POD, *_QUEUES, CONFIG_MAP, NAMESPACE)
_RAY = (RAY_JOB, RAY_CLUSTER, POD, SERVICE, SECRET)

STORIES = {
    "jobs": Story(("jobs",), (JOB, COMMAND, POD), _jobs),
    "quota": Story(("jobs", "quota"), (JOB, *_QUOTA), partial(_quota, JOB, fated_job)),
    "cron": Story((CRON_JOBS.name, "jobs"), (CRON_JOB, JOB, POD), _cron, needs_beat=True),
    "batch": Story(
        ("batch", "quota"), (BATCH_JOB, *_QUOTA), partial(_quota, BATCH_JOB, queued_batch_job)
    ),
    "jobset": Story(
        ("batch", "quota"), (JOB_SET, BATCH_JOB, *_QUOTA), partial(_quota, JOB_SET, queued_job_set)
    ),
    "elastic": Story(("jobs", "quota"), (JOB, *_QUOTA), partial(_quota, JOB, _elastic_job)),
    "ray": Story(("rayjobs", "rayclusters"), _RAY, _ray, needs_beat=True),
    "pods": Story(("pods", "quota"), _QUOTA, pod_groups_compete),
    "nodes": Story(
        ("jobs", "batch", "quota", "ungater"),
        (JOB, BATCH_JOB, *_QUOTA, TOPOLOGY, NODE),
        nodes_come_and_go,
    ),
}


def story_of(seed):
    return list(STORIES)[seed % len(STORIES)]
