"""A turn that leaves pods unread decides what it would on all of them."""

from dataclasses import replace
from random import Random
from types import SimpleNamespace

import pytest

from shared.api.volcano.array import MAX_RUNNING_ANNOTATION
from shared.api.volcano.job import Job
from shared.store.leases import Change, Members
from tests.support.job_world import World
from tests.support.jobs import job, on, task
from tests.support.kubelet import running
from workers.controllers.volcano_job import pod_summary
from workers.controllers.volcano_job.allowed_pods import GangTimeout
from workers.controllers.volcano_job.decide import Observation, decide
from workers.controllers.volcano_job.observe import read_pods
from workers.controllers.volcano_job.pod_states import trim_pod
from workers.controllers.volcano_job.pod_summary import PodSummary
from workers.controllers.volcano_job.quota import held_pods
from workers.controllers.volcano_job.unread_pods import UnreadPods
from workers.controllers.volcano_job.watches import POD_WATCH, PODS

UNSCHEDULABLE = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
DRAINED = {"type": "DisruptionTarget", "status": "True"}
NOT_READY = {"phase": "Running", "containerStatuses": [{"name": "app", "ready": False}]}


class Turn:
    """What `read_pods` asks of a turn's context. The mail of the pods in `late` is not yet read."""

    key = SimpleNamespace(namespace="default")

    def __init__(self, pods, gone, changed, late):
        self._pods, self._gone, self._changed = pods, gone, changed
        self.member_counts = {POD_WATCH.stream: len(pods)}
        self.mail = [Change(0, POD_WATCH.stream, name) for name in changed - late]

    def members(self, _):
        return Members(list(self._pods.values()), self._gone)

    def changed_members(self, _, also):
        wanted = {*self._changed, *also}
        return Members([pod for name, pod in self._pods.items() if name in wanted], self._gone)


class SummarizedWorld(World):
    """Makes each decision twice."""

    def __init__(self, manifest, **options):
        self.summary, self.cache, self.late, self.pods_read = None, {}, set(), []
        super().__init__(manifest, **options)

    def plan(self):
        model, pods = Job.read(self.manifest), _by_name(self.pods.values())
        gone = _by_name(self._gone)
        changed = {n for n in (*pods, *self.cache) if pods.get(n) != self.cache.get(n)} | {*gone}
        turn = Turn(pods, list(gone.values()), changed, self.late)

        def seen(present, left, unread):
            present = sorted(present, key=lambda pod: pod.pod_id)
            return Observation(model, present, left, self.commands, unread=unread, **self.observed)

        everything = (*PODS.read(turn), UnreadPods())
        expected = decide(seen(*everything), self.now)
        present, left, unread = read_pods(turn, model, self.summary)
        plan = decide(seen(present, left, unread), self.now)
        if not unread.are_kept_by(plan.status):
            assert expected.delete
            plan, (present, left, unread) = expected, everything
        assert replace(plan, owned_resources=[]) == replace(expected, owned_resources=[])
        all_held = held_pods(model, everything[0], UnreadPods(), ())
        assert held_pods(model, present, unread, ()) == all_held

        summary = PodSummary.of(model.model_copy(update={"status": plan.status}), present, unread)
        self.summary = summary and PodSummary.model_validate_json(summary.model_dump_json())
        self.cache = pods
        self.pods_read.append(len(present))
        return plan

    def most_read_for(self, change, *arguments):
        self.pods_read = []
        change(*arguments)
        return max(self.pods_read)


def _by_name(pods):
    return {f"default/{pod['metadata']['name']}": trim_pod(pod) for pod in pods}


def random_job(random):
    events = ["PodFailed", "PodEvicted", "PodPending", "TaskFailed", "Unknown"]
    policies = [
        on(event, random.choice(["RestartPod", "RestartTask", "RestartJob"]))
        | random.choice([{}, {"timeout": "20s"}])
        for event in random.sample(events, random.randint(0, 3))
    ]
    after = random.choice([{}, {}, {"dependsOn": {"name": ["a"]}}])
    tasks = task("a", 12, minAvailable=random.choice([1, 5])), task("b", 4, minAvailable=1, **after)
    manifest = job(*tasks, policies=policies, maxRetry=50)
    if random.random() < 0.3:
        manifest["metadata"]["annotations"] = {MAX_RUNNING_ANNOTATION: "8"}
    return manifest


def random_step(random, world):
    live = [n for n, pod in world.pods.items() if not trim_pod(pod)["state"].get("finished_at")]
    names = random.sample(live, min(len(live), random.choice([1, 1, 6])))
    world.late = {f"default/train-{name}" for name in names if random.random() < 0.2}
    statuses = [running()] * 6 + [
        running(restarts=1),
        running() | {"conditions": [DRAINED]},
        NOT_READY,
        {"phase": "Unknown"},
        {"phase": "Pending", "conditions": [UNSCHEDULABLE]},
    ]
    steps = [
        (12, lambda: names and world.set(random.choice(statuses), *names)),
        (4, lambda: names and world.exit(random.choice([0, 0, 0, 1]), *names)),
        (2, lambda: world.delete(*random.sample(list(world.pods), min(len(world.pods), 1)))),
        (3, world.remove),
        (3, lambda: world.wait(15)),
        (1, lambda: world.scale(random.randint(5, 14))),
        (0.3, lambda: world.command("AbortJob").remove().command("ResumeJob")),
    ]
    weights, actions = zip(*steps, strict=True)
    random.choices(actions, weights)[0]()


@pytest.mark.parametrize("seed", range(25))
def test_no_decision_differs(seed, monkeypatch):
    monkeypatch.setattr(pod_summary, "FEWEST_PODS", 1)
    random = Random(seed)
    world = SummarizedWorld(random_job(random), graceful=True, gang_timeout=GangTimeout(40, 1))
    for _ in range(40):
        random_step(random, world)


def test_a_turn_reads_the_changed_pods_and_one_in_each_state():
    world = SummarizedWorld(job(task(replicas=150), policies=[on("PodFailed", "RestartJob")]))

    assert world.most_read_for(world.run, "main-7") == 2
    assert world.most_read_for(world.exit, 0, "main-8") == 3
    assert world.most_read_for(world.delete, "main-9") == 4
    assert world.counts() == {"pending": 148, "running": 1, "succeeded": 1}
    assert world.most_read_for(world.exit, 1, "main-7") == 150


def test_a_pod_that_the_cache_lost_without_mail_is_missed():
    world = SummarizedWorld(job(task(replicas=150)))
    del world.cache["default/train-main-70"]

    assert world.lose("main-70").recreated() == ["main-70"]


def test_a_summary_is_not_used_under_records_that_another_worker_wrote():
    world = SummarizedWorld(job(task(replicas=150)))
    world.status["batchyard"]["tasks"]["main"]["attempt"] = 1

    assert world.most_read_for(world.settle) == 150
