"""A turn that leaves a group's pods unread decides what it would on all of them."""

from dataclasses import replace
from itertools import count
from random import Random
from unittest.mock import Mock

import pytest

from shared.api.pods.groups import GroupId
from shared.api.pods.metadata import (
    ADMISSION_GATE,
    CHARGE_ANNOTATION,
    INDEX_LABEL,
    RETRIABLE_ANNOTATION,
    SERVING_ANNOTATION,
    Charge,
)
from shared.api.times import format_time
from tests.support import queues
from tests.support.pod_cache import Turn
from tests.support.queued_pods import member
from workers.controllers.pod import decide
from workers.controllers.pod.group import plain_group
from workers.controllers.pod.members import trim_pod
from workers.controllers.pod.observe import POD_WATCH, read_members, runs_uncached_pod
from workers.controllers.pod.pod_summary import PodSummary
from workers.controllers.pod.slots import assign
from workers.jobframework import patches, pod_status
from workers.jobframework.decide import admitted_pods
from workers.jobframework.job_workload import JobWorkload
from workers.jobframework.request import RankLabels

READY = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}


class World:
    """Makes each decision twice, and carries it out. Deleted pods stay until they are removed."""

    def __init__(self, size, random=None, annotations=None):
        self.size, self.random, self.annotations = size, random or Random(0), annotations or {}
        self.pods, self.trimmed, self.gone, self.workloads = {}, {}, [], []
        self.numbers, self.cache, self.summary = count(), [], None
        for _ in range(size):
            self.add(cpu=self.random.choice([1, 1, 1, 2]) if random else 1)
        self.turn()
        self.admit("first")
        self.turn()
        self.turn()

    def turn(self):
        """Returns how many pods it read."""
        trimmed = list(self.trimmed.values())
        turn = Turn(POD_WATCH, self.cache, trimmed, self.gone)

        def decided(summary):
            members = read_members(turn, id := GroupId(*trimmed[0]["group"]), summary)
            group = plain_group(id, members)
            slots = assign(group.members, self.workloads, group.size)
            self.request = decide.quota_request(group, slots, self.workloads)
            admitted = admitted_pods(self.workloads, self.request)
            plan = decide.plan(slots, self.workloads, self.request, admitted)
            return members, plan, (group.job, slots.vacant, self.request, _by_name(plan))

        everything, full_plan, expected = decided(None)
        members, plan, outcome = decided(self.summary)
        if plan.needs_all_pods:
            assert full_plan.stop or full_plan.record or self.request.uncharged
            members, plan, outcome = everything, full_plan, expected
        assert outcome == expected

        summary = PodSummary.of(members)
        self.summary = summary and PodSummary.model_validate_json(summary.model_dump_json())
        self.cache, self.gone = trimmed, []
        for slot, pod in {**plan.start, **plan.record}.items():
            self.start(pod.name, slot)
        self.delete(*(pod.name for pod in (*plan.stop, *plan.excess)))
        return len(members)

    def add(self, cpu=1, annotations=None, **fields):
        name = f"pod-{(number := next(self.numbers)):03}"
        annotations = self.annotations | (annotations or {})
        pod = self.pods[name] = member(name, self.size, cpu, annotations=annotations, **fields)
        pod["metadata"] |= {"namespace": "default", "uid": name, "resourceVersion": "1"}
        pod["metadata"]["creationTimestamp"] = format_time(number)
        pod["spec"]["schedulingGates"] = [{"name": ADMISSION_GATE}]
        self.set({}, name)
        return name

    def start(self, name, slot):
        uid = self.workloads[0].obj["metadata"]["uid"]
        charge = Charge(pod=name, workload_uid=uid, role=slot[0], index=slot[1])
        pod = self.pods[name]
        pod["metadata"]["annotations"][CHARGE_ANNOTATION] = charge.model_dump_json(by_alias=True)
        pod["spec"].pop("schedulingGates", None)
        self.set(pod["status"], name)

    def start_twice(self, name):
        """As a worker does on a stale cache."""
        if charge := Charge.of(self.pods[name]):
            self.start(self.add(), (charge.role, charge.index))

    def set(self, status, *names):
        for name in names:
            self.pods[name]["status"] = status
            self.trimmed[name] = trim_pod(self.pods[name])

    def delete(self, *names):
        for name in names:
            self.pods[name]["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z"
            self.set(self.pods[name]["status"], name)

    def remove(self):
        for name in [n for n, pod in self.pods.items() if "deletionTimestamp" in pod["metadata"]]:
            if len(self.pods) > 1:
                del self.pods[name]
                self.gone.append(self.trimmed.pop(name))

    def admit(self, uid, most=999):
        if not (wanted := {slot for slot in self.request.wanted if slot[1] < most}):
            return
        obj = patches.workload_fields(replace(self.request, uncharged=False), wanted)
        obj["metadata"] |= {"name": "ring", "namespace": "default", "uid": uid}
        counts = [{"name": s["name"], "count": s["count"]} for s in obj["spec"]["podSets"]]
        status = {"admission": {"clusterQueue": "main", "podSetAssignments": counts}}
        status["conditions"] = queues.with_conditions({}, Admitted=(True, "Admitted"))
        self.workloads = [JobWorkload.read(obj | {"status": status})]


def _by_name(plan):
    by_slot = ({slot: pod.name for slot, pod in each.items()} for each in (plan.start, plan.record))
    return [*by_slot, *([pod.name for pod in each] for each in (plan.stop, plan.excess))]


def random_step(random, world):
    running = [
        name
        for name, pod in world.pods.items()
        if "schedulingGates" not in pod["spec"]
        and pod["status"].get("phase") not in ("Succeeded", "Failed")
    ]
    names = random.sample(running, min(len(running), random.choice([1, 1, 4])))
    unlike = [
        {},
        {"cpu": 2},
        {"priorityClassName": "high"},
        {"labels": {INDEX_LABEL: str(random.randrange(3))}},
        {"annotations": {RETRIABLE_ANNOTATION: "false"}},
    ]
    steps = [
        (4, lambda: world.set(READY, *running)),
        (5, lambda: world.set(random.choice([READY, {"phase": "Running"}]), *names)),
        (4, lambda: world.set({"phase": "Succeeded"}, *names)),
        (0.3, lambda: world.set({"phase": "Succeeded"}, *running)),
        (3, lambda: world.set({"phase": "Failed"}, *names)),
        (2, lambda: world.delete(random.choice(list(world.pods)))),
        (3, world.remove),
        (5, lambda: [world.add(**fields) for fields in [random.choice(unlike)] * len(names)]),
        (0.5, lambda: names and world.start_twice(names[0])),
        (1, lambda: world.admit(world.workloads[0].obj["metadata"]["uid"], random.choice([9, 99]))),
        (0.3, lambda: world.admit("second")),
    ]
    weights, actions = zip(*steps, strict=True)
    random.choices(actions, weights)[0]()
    world.turn()


@pytest.mark.parametrize("seed", range(16))
def test_no_decision_differs(seed, monkeypatch):
    monkeypatch.setattr(pod_status, "FEWEST_PODS_TO_SUMMARIZE", 1)
    random = Random(seed)
    world = World(20, random, {SERVING_ANNOTATION: "true"} if seed % 4 == 0 else {})
    for _ in range(30):
        random_step(random, world)


def test_a_turn_reads_the_changed_pods_and_the_oldest_and_newest_of_those_that_are_alike():
    world = World(150)

    world.set(READY, "pod-007")
    assert world.turn() == 3
    world.set({"phase": "Succeeded"}, "pod-008", "pod-009", "pod-010")
    assert (world.turn(), world.turn()) == (5, 4)
    assert len(world.request.held) == 147
    world.set({"phase": "Failed"}, "pod-000")
    assert world.turn() == 150


def test_a_pod_that_alone_has_a_rank_label_is_read():
    world = World(150)
    world.set({"phase": "Failed"}, "pod-007", "pod-008")
    world.add(labels={INDEX_LABEL: "0"})
    world.add()

    for _ in range(3):
        read = world.turn()

    assert read < 10
    assert list(world.request.ranks.values()) == [RankLabels(INDEX_LABEL)]


def test_a_pod_that_the_cache_lost_without_mail_is_missed():
    world = World(150)
    world.cache.remove(world.trimmed.pop("pod-070"))

    assert world.turn() == 149


def test_a_pod_may_leave_for_its_parent_job_with_only_its_name():
    world = World(150)
    pod, charge = world.pods["pod-070"], Charge(pod="pod-070", parent="Job/train")
    pod["metadata"]["annotations"][CHARGE_ANNOTATION] = charge.model_dump_json(by_alias=True)
    del world.trimmed["pod-070"]
    world.gone.append(trim_pod(pod))

    assert world.turn() == 149


def test_an_unread_pod_counts_as_cached_and_a_second_pod_in_its_slot_does_not():
    world = World(150)
    id, ctx = GroupId(*world.cache[0]["group"]), Mock()
    members = read_members(Turn(POD_WATCH, world.cache, world.cache, []), id, world.summary)
    ctx.kube.list = lambda *_, **__: list(world.pods.values())
    assert (len(members), runs_uncached_pod(ctx, id, members)) == (2, False)

    world.start_twice("pod-050")

    assert runs_uncached_pod(ctx, id, members)
