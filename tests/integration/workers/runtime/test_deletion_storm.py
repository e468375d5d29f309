"""Many jobs at once, on two workers: the order of their mail, and their deletion."""

import random
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import pairwise

import pytest

from shared.api.resources import POD
from shared.api.times import parse_time
from shared.api.volcano.job import JOB
from shared.kube.errors import ApiError
from tests.support.jobs import job, on, task
from tests.support.kubelet import running
from tests.support.redis_scan import mentions
from tests.support.waiting import eventually

JOBS = 500


@pytest.mark.timeout(900)
def test_500_running_jobs_are_deleted_while_their_pods_change(ns, deployment, redis_client):
    for role in ("watch", "worker", "worker"):
        deployment.start(role)
    _, beginning = next(ns.kube.pages(POD, ns.name))

    with ThreadPoolExecutor(12) as pool, ThreadPoolExecutor(1) as background:
        births = background.submit(pods_created_before_the_marker, ns, beginning)
        manifest = {"policies": [on("PodEvicted", "RestartJob")]}
        manifests = (job(task(replicas=2), name=f"j{n}", **manifest) for n in range(JOBS))
        try:
            jobs = list(pool.map(lambda each: ns.create(JOB, each), manifests))
            eventually(lambda: len(ns.pods()) == 2 * JOBS, seconds=300, every=1)
            pods = list(ns.pods().values())
            list(pool.map(lambda pod: ns.set_pod_status(pod, running()), pods))
            eventually(lambda: phases(ns) == {"Running"}, seconds=300, every=1)
            delete_while_updating(ns, jobs, pods, pool)
            eventually(lambda: not ns.pods(), seconds=300, every=1)
            # Admission caches the namespace itself, so look for names within it.
            eventually(lambda: not mentions(redis_client, f"{ns.name}/"), seconds=300, every=1)
            assert ns.pods() == {}
        finally:
            ns.create(POD, {"metadata": {"name": "marker"}} | task()["template"])
        assert len(births.result()) == 2 * JOBS

    turns = [turn for turn in deployment.records("turn") if ns.name in turn["key"]]
    check_trace(turns)
    assert all(worker.records("turn") for worker in deployment.processes[1:])
    assert deployment.records("a turn failed") == []


def phases(ns):
    return {each["status"]["state"]["phase"] for each in ns.kube.list(JOB, ns.name)}


def pods_created_before_the_marker(ns, version):
    names = []
    while True:
        for batch in ns.kube.watch(POD, version, ns.name):
            version = batch[-1]["object"]["metadata"]["resourceVersion"]
            names += [e["object"]["metadata"]["name"] for e in batch if e["type"] == "ADDED"]
            if "marker" in names:
                return names[: names.index("marker")]


def delete_while_updating(ns, jobs, pods, pool):
    """Each job's pods change just before and after its deletion, in ways that need a write."""
    by_job = defaultdict(list)
    for pod in pods:
        by_job[pod["metadata"]["ownerReferences"][0]["uid"]].append(pod)
    ways = random.Random(0).choices(["Background", "Foreground"], [3, 1], k=len(jobs))

    def update(pod):
        with suppress(ApiError):  # The garbage collector got there first.
            ns.set_pod_status(pod, {"phase": "Unknown"})

    def delete(each, propagation):
        first, second = by_job[each["metadata"]["uid"]]
        update(first)
        ns.kube.delete(JOB, each, propagation=propagation)
        update(second)

    list(pool.map(delete, jobs, ways))


def check_trace(turns):
    """A turn lasts from its claim, by Redis's clock, until its log line, on the same machine."""
    by_key = defaultdict(list)
    for turn in sorted(turns, key=lambda turn: turn["claimed_at"]):
        by_key[turn["key"]].append(turn)
    assert len(by_key) == JOBS

    for own in by_key.values():
        for earlier, later in pairwise(own):
            assert parse_time(earlier["timestamp"]) <= later["claimed_at"], (earlier, later)
        handled = [number for turn in own if turn["handled"] for number in turn["mail"]]
        assert handled == sorted(set(handled))

    in_time = sorted(turns, key=lambda turn: turn["claimed_at"])
    overlaps = (parse_time(a["timestamp"]) > b["claimed_at"] for a, b in pairwise(in_time))
    assert any(overlaps)
    assert any(len({turn["worker"] for turn in own}) > 1 for own in by_key.values())
