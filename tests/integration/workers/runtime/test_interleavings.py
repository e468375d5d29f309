"""Races between the watch streams and a turn, forced step by step on the real servers."""

import pytest

from shared.api.kueue.local_queue import LOCAL_QUEUE
from shared.api.objects import full_name
from shared.api.resources import POD
from shared.api.volcano.job import JOB
from shared.kube.client import Kube
from shared.store.keys import AHEAD_OF_ALL
from shared.store.streams import CacheUpdate
from shared.store.sweep import wake_due_keys
from tests.support import queues
from tests.support.jobs import job, on, task
from tests.support.kubelet import exited, running
from tests.support.redis_scan import mentions
from tests.support.stepping import Stepper
from tests.support.waiting import eventually
from workers.controllers.volcano_job.controller import JOBS
from workers.controllers.volcano_job.watches import JOB_WATCH, POD_WATCH
from workers.jobframework import pacing, pod_status
from workers.jobframework.pods import PodControl


@pytest.fixture
def stepper(kube, empty_redis):
    return Stepper(JOBS, Kube(kube.transport), empty_redis)


def start(ns, stepper, manifest):
    """Returns once the job's status has recorded its pods, and the cache has that status."""
    created = ns.create(JOB, manifest)

    def recorded():
        stepper.catch_up()
        stepper.wake_ups += ring_timers(stepper)
        return ns.get(JOB, "train")["status"].get("pending") == len(ns.pods()) > 0

    eventually(recorded)
    stepper.catch_up()
    return created, ns.pods()


def ring_timers(stepper):
    return stepper.scripts.run_and_wake("wake_due_keys", clock="timer", now=2**40)


def delete_during_a_status_write(ns, stepper, redis_client, on_reply):
    """The race that, in Volcano, puts a deleted job back into the cache for good."""
    created, pods = start(ns, stepper, job(task(replicas=2), minAvailable=1))
    write = stepper.kube.replace_status

    def write_then_delete(*arguments):
        reply = write(*arguments)
        ns.kube.delete(JOB, created)
        stepper.deliver(JOB_WATCH, "DELETED", created)
        on_reply(reply)
        return reply

    stepper.kube.replace_status = write_then_delete
    ns.set_pod_status(pods["train-main-0"], running())
    stepper.deliver(POD_WATCH, "MODIFIED", pods["train-main-0"])
    stepper.run_turns()
    assert ns.get(JOB, "train") is None

    ns.wait_for_pods(0)
    stepper.relist(POD_WATCH)
    stepper.run_turns()

    assert ns.pods() == {}
    assert mentions(redis_client, ns.name) == [], "Redis still holds the job"


def test_a_delete_that_overtakes_a_status_write_is_final(ns, stepper, empty_redis):
    delete_during_a_status_write(ns, stepper, empty_redis, on_reply=lambda reply: None)


def test_that_test_fails_if_the_worker_may_write_the_cache(ns, stepper, empty_redis):
    def cache_the_reply(reply):
        lease, trimmed = stepper.leases[JOB_WATCH.stream], JOB_WATCH.trim(reply)
        lease.post([CacheUpdate(full_name(reply), trimmed, JOB_WATCH.keys(trimmed))], lease.version)

    with pytest.raises(AssertionError, match="Redis still holds the job"):
        delete_during_a_status_write(ns, stepper, empty_redis, cache_the_reply)


@pytest.mark.parametrize("recreated", [False, True])
def test_pods_that_go_before_the_jobs_deletion_is_heard_of_are_not_replaced(ns, stepper, recreated):
    created, _ = start(ns, stepper, job(task(replicas=2)))
    ns.kube.delete(JOB, created)
    ns.wait_for_pods(0)
    if recreated:
        ns.create(JOB, job())

    stepper.relist(POD_WATCH)

    assert stepper.run_turns() == ["outdated"]
    assert ns.pods() == {}


def test_a_stale_job_is_not_restarted_twice(ns, stepper):
    _, pods = start(ns, stepper, job(task(replicas=2), policies=[on("*", "RestartJob")]))
    ns.set_pod_status(pods["train-main-0"], exited(1))
    stepper.relist(POD_WATCH)
    stepper.run_turns()

    stepper.relist(POD_WATCH)  # Our own deletions arrive before our own status does.
    assert stepper.run_turns() == ["outdated"]

    eventually(lambda: stepper.catch_up() is not None and len(ns.pods()) == 2)
    assert ns.get(JOB, "train")["status"]["retryCount"] == 1


def test_a_pod_that_succeeded_and_was_deleted_while_no_worker_ran_has_succeeded(ns, stepper):
    _, pods = start(ns, stepper, job(policies=[on("PodEvicted", "AbortJob")]))
    pod = pods["train-main-0"]

    ns.set_pod_status(pod, exited(0))
    ns.kube.delete(POD, pod)
    stepper.deliver(POD_WATCH, "DELETED", pod)
    stepper.run_turns()

    assert ns.get(JOB, "train")["status"]["state"]["phase"] == "Completed"


def test_a_pod_that_exited_cleanly_on_eviction_while_no_worker_ran_was_evicted(ns, stepper):
    manifest = job(task(pod={"nodeName": "node"}), policies=[on("PodEvicted", "AbortJob")])
    _, pods = start(ns, stepper, manifest)
    pod = pods["train-main-0"]

    ns.kube.delete(POD, pod)
    ns.set_pod_status(pod, exited(0))
    ns.kube.delete(POD, pod, grace_seconds=0)
    stepper.deliver(POD_WATCH, "DELETED", pod)
    stepper.run_turns()

    assert ns.get(JOB, "train")["status"]["state"]["reason"] == "PodEvicted"


@pytest.fixture
def two_pods_are_many(monkeypatch):
    monkeypatch.setattr(pacing, "_LARGE_JOB_PODS", 2)
    monkeypatch.setattr(pacing, "_SECONDS_PER_POD", 600)
    monkeypatch.setattr(pacing, "_LONGEST_SECONDS", 600)


def test_a_large_job_gathers_its_pods_changes_and_loses_none(ns, stepper, two_pods_are_many):
    _, pods = start(ns, stepper, job(task(replicas=2)))
    for pod in pods.values():
        ns.set_pod_status(pod, exited(0))
        ns.kube.delete(POD, pod)
        stepper.deliver(POD_WATCH, "DELETED", pod)
        assert stepper.run_turns() == ["postponed"]

    stepper.skip(600)
    stepper.wake_ups += wake_due_keys(stepper.scripts, "timer")
    stepper.run_turns()

    assert ns.get(JOB, "train")["status"]["state"]["phase"] == "Completed"


def test_the_deletion_of_a_large_job_is_not_postponed(ns, stepper, two_pods_are_many):
    created, _ = start(ns, stepper, job(task(replicas=2)))

    ns.kube.delete(JOB, created)
    stepper.deliver(JOB_WATCH, "DELETED", created)

    assert stepper.run_turns() == ["Deleted"]


@pytest.fixture
def default_queue_reads(stepper):
    reads, get = [], stepper.kube.get

    def counted(resource, namespace, name):
        reads.extend([name] if resource == LOCAL_QUEUE else [])
        return get(resource, namespace, name)

    stepper.kube.get = counted
    return reads


def test_a_burst_of_jobs_asks_once_for_the_default_queue(ns, stepper, default_queue_reads):
    for name in "abc":
        ns.create(JOB, job(name=name))

    stepper.catch_up()

    assert len(ns.pods()) == 3
    assert default_queue_reads == ["default"]


def test_a_job_that_follows_the_default_queue_is_not_served_an_older_answer(ns, stepper):
    ns.create(JOB, job(name="free"))
    stepper.catch_up()
    ns.create(LOCAL_QUEUE, queues.local_queue("default", "any"))
    ns.create(JOB, job(name="queued"))
    ns.create(JOB, job(name="rescued"))

    stepper.relist(JOB_WATCH)
    stepper.wake_ups[:] = [
        each._replace(woken_at=AHEAD_OF_ALL) if each.key.name == "rescued" else each
        for each in sorted(stepper.wake_ups, key=lambda each: each.key.name, reverse=True)
    ]
    stepper.run_turns()

    assert list(ns.pods()) == ["free-main-0"]


def test_a_summarized_job_follows_its_pods_and_restarts_them_all(ns, stepper, monkeypatch):
    monkeypatch.setattr(pod_status, "FEWEST_PODS_TO_SUMMARIZE", 1)
    _, pods = start(ns, stepper, job(task(replicas=5), policies=[on("PodEvicted", "RestartJob")]))
    read_all, read = [], PodControl.read
    monkeypatch.setattr(PodControl, "read", lambda *given: read_all.append(1) or read(*given))

    def status():
        stepper.wake_ups += ring_timers(stepper)
        stepper.skip(1)
        stepper.catch_up()
        return ns.get(JOB, "train")["status"]

    ns.set_pod_status(pods["train-main-3"], running())
    eventually(lambda: [status().get(each) for each in ("pending", "running")] == [4, 1])
    assert read_all == []

    ns.kube.delete(POD, pods["train-main-2"])
    old = {pod["metadata"]["uid"] for pod in pods.values()}
    eventually(lambda: status().get("retryCount") == 1 and status().get("pending") == 5)
    assert old.isdisjoint(pod["metadata"]["uid"] for pod in ns.pods().values())


def test_a_task_whose_pods_were_refused_is_retried_with_one(ns, stepper):
    batches, create_all = [], stepper.kube.create_all

    def noted(resource, pods, **options):
        batches.extend([len(pods)] if pods else [])
        return create_all(resource, pods, **options)

    stepper.kube.create_all = noted
    ns.create(JOB, job(task("bad", 20, pod={"restartPolicy": "Sometimes"}), task("good", 2)))

    def has_retried():
        stepper.skip(1)
        stepper.wake_ups += ring_timers(stepper)
        stepper.catch_up()
        return len(batches) > 1

    eventually(has_retried)
    assert batches[:2] == [22, 1]
    assert sorted(ns.pods()) == ["train-good-0", "train-good-1"]
