"""What people do to the cluster while the faults go on."""

from contextlib import suppress
from functools import cache
from typing import NamedTuple

from shared.api.kueue.cluster_queue import CLUSTER_QUEUE
from shared.api.kueue.local_queue import LOCAL_QUEUE
from shared.api.kueue.priority_class import WORKLOAD_PRIORITY_CLASS
from shared.api.kueue.resource_flavor import RESOURCE_FLAVOR
from shared.api.kueue.workload import WORKLOAD
from shared.api.objects import controller_reference
from shared.api.resources import POD
from shared.api.times import parse_time
from shared.api.volcano.command import COMMAND
from shared.api.volcano.cron_job import CRON_JOB, SCHEDULED_ANNOTATION
from shared.api.volcano.job import JOB
from shared.kube.errors import AlreadyExists, Conflict, NotFound
from tests.support import queues
from tests.support.fates import HANG, fated_cron_job, fated_job, record_of
from workers.cron.controller import CRON_JOBS

_TICK_SECONDS = 5


class Story(NamedTuple):
    controllers: tuple[str, ...]
    begin: object
    """Takes the world, and returns a function that lists what has not happened yet."""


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


def _get_deleted(world, name, **options):
    job = _submit(world, name, HANG, **options)
    for _ in range(world.random.randint(0, 3)):
        # So it goes right after a write, while the reply is on its way.
        before = world.kube.get(JOB, "default", name)
        while world.clock.wait(JOB.path(), 5) and world.kube.get(JOB, "default", name) == before:
            pass
    world.kube.delete(JOB, job, propagation=world.random.choice(["Background", "Foreground"]))
    with suppress(AlreadyExists):
        if not options and world.random.random() < 0.5:
            _submit(world, name)


def _edit_now_and_then(world, *resources):
    """Each edit makes the next conditional write conflict."""
    for number in range(10):
        world.clock.sleep(world.random.expovariate(0.5))
        resource = world.random.choice(resources)
        if (found := world.kube.list(resource)) and world.faults.strikes("foreign edit"):
            with suppress(NotFound, Conflict):
                edit = {"metadata": {"annotations": {"edit": str(number)}}}
                world.kube.patch(resource, world.random.choice(found), edit)


def _quota(world):
    kube, random = world.kube, world.random
    kube.create(RESOURCE_FLAVOR, queues.flavor())
    kube.create(WORKLOAD_PRIORITY_CLASS, queues.priority_class("high", 100))
    preemption = {"withinClusterQueue": "LowerPriority", "reclaimWithinCohort": "Any"}
    cohort = random.choice([None, "all"])
    for name in ("kept", "closed"):
        spec = {"cpu": 3, "preemption": preemption, "cohortName": cohort}
        closed = kube.create(CLUSTER_QUEUE, queues.cluster_queue(name, **spec))
        kube.create(LOCAL_QUEUE, queues.local_queue(name))

    def submit(name, queue):
        manifest = fated_job(name, random.randint(2, 3), queue=queue)
        if random.random() < 0.4:
            manifest["metadata"]["labels"]["kueue.x-k8s.io/priority-class"] = "high"
        return kube.create(JOB, manifest)

    def close():
        jobs = [submit(f"last{number}", "closed") for number in range(2)]
        world.clock.sleep(random.expovariate(0.5))
        kube.delete(CLUSTER_QUEUE, closed)
        while kube.get(CLUSTER_QUEUE, None, "closed"):
            world.clock.wait(CLUSTER_QUEUE.path(), 3600)
        for job in jobs:  # Those that were not admitted would wait for ever.
            kube.delete(JOB, job)

    world.act(lambda: [submit(f"job{number}", "kept") for number in range(3)])
    world.act(lambda: _get_deleted(world, "doomed", queue="kept"))
    world.act(close)
    world.act(_edit_now_and_then, world, JOB, WORKLOAD, CLUSTER_QUEUE)

    def unfinished():
        if kube.get(CLUSTER_QUEUE, None, "closed"):
            yield "the deleted ClusterQueue is still there"
        yield from world.judge.unfinished()

    return unfinished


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


STORIES = {
    "jobs": Story(("jobs",), _jobs),
    "quota": Story(("jobs", "quota"), _quota),
    "cron": Story((CRON_JOBS.name, "jobs"), _cron),
}


def story_of(seed):
    return list(STORIES)[seed % len(STORIES)]
