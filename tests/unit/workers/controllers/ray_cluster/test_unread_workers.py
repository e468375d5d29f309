"""A turn that leaves workers unread decides what it would on all of them."""

from copy import deepcopy
from dataclasses import replace
from itertools import count
from random import Random

import pytest

from tests.support import queues
from tests.support.kubelet import exited, ready
from tests.support.pod_cache import Turn
from tests.support.ray import group, ray_cluster
from tests.support.ray_plans import NOW, read
from workers.controllers.ray_cluster import manifests
from workers.controllers.ray_cluster.cached_pods import read_pods, repeats_a_name
from workers.controllers.ray_cluster.decide import decide
from workers.controllers.ray_cluster.observation import Observation
from workers.controllers.ray_cluster.pod_states import REPLICA_LABEL, trim_pod
from workers.controllers.ray_cluster.pod_summary import PodSummary
from workers.controllers.ray_cluster.queues import NO_QUEUE, Queue
from workers.controllers.ray_cluster.watches import POD_WATCH
from workers.jobframework import patches, pod_status
from workers.jobframework.job_workload import JobWorkload

UNSCHEDULABLE = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}


class World:
    """Makes each decision twice, and carries it out. Deleted pods stay until they are removed."""

    def __init__(self, *groups, queued=False, **fields):
        self.manifest, self.status = ray_cluster(*groups, **fields), {}
        self.queue = Queue("main") if queued else NO_QUEUE
        self.pods, self.gone, self.late, self.workloads = {}, [], [], []
        self.now, self.uids, self.cache, self.summary = NOW, count(), [], None
        self.settle()

    def settle(self):
        """Returns the most pods that one turn read."""
        self.now += 1000
        return max(self.turn() for _ in range(5))

    def turn(self):
        cluster, trimmed = read(self.manifest, self.status), list(map(trim_pod, self.pods.values()))
        turn = Turn(POD_WATCH, self.cache, trimmed, map(trim_pod, self.gone), self.late)

        def decided(summary):
            cached = read_pods(turn, cluster, summary)
            pods = sorted(cached.present, key=lambda pod: pod.name)
            seen = Observation(cluster, pods, cached.left, queue=self.queue, unread=cached.unread)
            return cached, decide(replace(seen, workloads=self.workloads), self.now)

        (everything, expected), (cached, plan) = decided(None), decided(self.summary)
        if plan.needs_all_pods or repeats_a_name(turn, plan.create):
            cached, plan = everything, expected
        assert plan == expected

        deleted = {pod.uid for pod in plan.delete}
        summary = PodSummary.of(cluster, cached.present, cached.unread, deleted)
        self.summary = summary and PodSummary.model_validate_json(summary.model_dump_json())
        self.cache, self.gone, self.status, self.plan = trimmed, [], plan.status.to_json(), plan
        self.delete(*(pod.name for pod in plan.delete))
        for manifest in plan.create.values():
            self.add(manifest)
        return len(cached.present)

    def add(self, manifest):
        pod = deepcopy(manifest) | {"status": {}}
        pod["metadata"]["uid"] = str(next(self.uids))
        assert self.pods.setdefault(pod["metadata"]["name"], pod) is pod

    def add_rival(self, name):
        pod = self.pods[name]
        self.add(pod | {"metadata": pod["metadata"] | {"name": f"a-{next(self.uids)}"}})

    def set(self, status, *names):
        for name in names:
            self.pods[name]["status"] = status or ready(self.pods[name], "10.0.0.1")

    def delete(self, *names):
        for name in names:
            self.pods[name]["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z"

    def remove(self):
        leaving = [n for n, pod in self.pods.items() if "deletionTimestamp" in pod["metadata"]]
        self.gone += map(self.pods.pop, leaving)

    def edit(self, **fields):
        self.manifest["spec"]["workerGroupSpecs"][0] |= fields

    def admit(self, most=99):
        request = self.plan.quota.request
        if not (request and request.wanted and request.queue):
            return
        obj = patches.workload_fields(request, {i for i in request.wanted if i[1] < most})
        obj["metadata"] |= {"name": "first", "namespace": "default", "uid": "first"}
        counts = [{"name": s["name"], "count": s["count"]} for s in obj["spec"]["podSets"]]
        status = {"admission": {"clusterQueue": "main", "podSetAssignments": counts}}
        status["conditions"] = queues.with_conditions({}, Admitted=(True, "Admitted"))
        self.workloads = [JobWorkload.read(obj | {"status": status})]

    def worker(self, replica):
        labels = {name: pod["metadata"]["labels"] for name, pod in self.pods.items()}
        return next(name for name in labels if labels[name].get(REPLICA_LABEL) == str(replica))


def random_step(random, world):
    live = [name for name, pod in world.pods.items() if pod["status"].get("phase") != "Failed"]
    names = random.sample(live, min(len(live), random.choice([1, 1, 8])))
    world.late = [name for name in names if random.random() < 0.2]
    crashed = {"name": "ray", "restartCount": 1, "lastState": exited(1, at=world.now)}
    crashed["lastState"] = crashed["lastState"]["containerStatuses"][0]["state"]
    statuses = [None] * 6 + [
        {"phase": "Running"},
        {"phase": "Running", "containerStatuses": [crashed]},
        {"phase": "Pending", "conditions": [UNSCHEDULABLE]},
    ]
    steps = [
        (12, lambda: world.set(random.choice(statuses), *names)),
        (2, lambda: world.set({"phase": "Failed"}, *names[:1])),
        (2, lambda: world.delete(*names[:1])),
        (5, world.remove),
        (2, lambda: world.edit(replicas=random.randint(4, 14))),
        (2, lambda: world.edit(scaleStrategy={"workersToDelete": names[:1]})),
        (0.3, lambda: world.edit(numOfHosts=random.choice([1, 2]))),
        (1, lambda: names and world.add_rival(names[0])),
        (3, lambda: world.admit(random.choice([6, 99, 99]))),
        (1, lambda: world.manifest["spec"].update(suspend=random.random() < 0.3)),
    ]
    weights, actions = zip(*steps, strict=True)
    random.choices(actions, weights)[0]()
    world.now += 1000
    for _ in range(random.randint(1, 2)):
        world.turn()


@pytest.mark.parametrize("seed", range(16))
def test_no_decision_differs(seed, monkeypatch):
    monkeypatch.setattr(pod_status, "FEWEST_PODS_TO_SUMMARIZE", 1)
    random, groups = Random(seed), (group("a", 10), group("b", 2, numOfHosts=2), group("c", 3))
    world = World(*groups, queued=seed % 2, enableInTreeAutoscaling=seed % 4 > 1)
    world.admit()
    for _ in range(30):
        random_step(random, world)


def test_a_turn_reads_the_head_the_changed_workers_and_one_in_each_state():
    world = World(group(replicas=150))

    world.set(None, world.worker(7))
    assert world.settle() == 3
    world.delete(world.worker(8))
    assert world.settle() == 5
    world.remove()
    world.edit(replicas=151)
    assert world.settle() <= 6
    assert (len(world.pods), world.status["readyWorkerReplicas"]) == (152, 1)
    world.edit(replicas=140)
    assert world.settle() == 152


def test_the_status_names_the_lowest_failing_worker_even_if_mail_comes_during_the_turn():
    world = World(group(replicas=150))
    world.set({"conditions": [UNSCHEDULABLE]}, *map(world.worker, range(5)))
    world.turn()
    world.late = [world.worker(0)]
    world.set(None, *world.late)
    world.set({"conditions": [UNSCHEDULABLE]}, world.worker(9))

    world.turn()

    assert world.status["reason"] == f"pod {world.worker(1)}: Unschedulable"


def test_a_worker_that_the_cache_lost_without_mail_is_replaced():
    world = World(group(replicas=150))
    world.cache.remove(trim_pod(world.pods.pop(world.worker(70))))

    world.settle()

    assert len(world.pods) == 151


def test_a_new_worker_does_not_get_the_name_of_an_unread_one(monkeypatch):
    world, suffix = World(group(replicas=150)), manifests.suffix
    same_hash = {("u", "small", 150, 0, 0): ("u", "small", 70, 0, 0)}
    monkeypatch.setattr(manifests, "suffix", lambda *parts: suffix(*same_hash.get(parts, parts)))

    world.edit(replicas=151)
    world.settle()

    assert len(world.pods) == 152


def test_a_worker_whose_label_names_no_possible_replica_is_replaced():
    world = World(group(replicas=1, numOfHosts=2), enableInTreeAutoscaling=True)
    world.pods[name := world.worker(0)]["metadata"]["labels"][REPLICA_LABEL] = "99999"

    world.turn()

    assert name in [pod.name for pod in world.plan.delete]
