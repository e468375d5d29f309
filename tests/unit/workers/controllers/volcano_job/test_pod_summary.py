"""A turn that leaves pods unread decides what it would on all of them."""

from dataclasses import replace
from random import Random

import pytest

from shared.api.volcano.array import MAX_RUNNING_ANNOTATION
from shared.api.volcano.job import Job
from tests.support.job_world import World
from tests.support.jobs import job, on, task
from tests.support.kubelet import running
from tests.support.pod_cache import Turn
from workers.controllers.volcano_job.allowed_pods import GangTimeout
from workers.controllers.volcano_job.decide import Observation, decide
from workers.controllers.volcano_job.observe import read_pods
from workers.controllers.volcano_job.pod_states import trim_pod
from workers.controllers.volcano_job.pod_summary import PodSummary
from workers.controllers.volcano_job.quota import held_pods
from workers.controllers.volcano_job.unread_pods import UnreadPods
from workers.controllers.volcano_job.watches import POD_WATCH, PODS
from workers.jobframework import pod_status

UNSCHEDULABLE = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
DRAINED = {"type": "DisruptionTarget", "status": "True"}
NOT_READY = {"phase": "Running", "containerStatuses": [{"name": "app", "ready": False}]}


class SummarizedWorld(World):
    """Makes each decision twice."""

    def __init__(self, manifest, **options):
        self.summary, self.cache, self.late, self.pods_read = None, [], set(), []
        super().__init__(manifest, **options)

    def plan(self):
        model, pods = Job.read(self.manifest), list(map(trim_pod, self.pods.values()))
        turn = Turn(POD_WATCH, self.cache, pods, map(trim_pod, self._gone), self.late)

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
    world.late = {f"train-{name}" for name in names if random.random() < 0.2}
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
    monkeypatch.setattr(pod_status, "FEWEST_PODS_TO_SUMMARIZE", 1)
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
    world.cache.remove(trim_pod(world.pods["main-70"]))

    assert world.lose("main-70").recreated() == ["main-70"]


def test_a_summary_is_not_used_under_records_that_another_worker_wrote():
    world = SummarizedWorld(job(task(replicas=150)))
    world.status["batchyard"]["tasks"]["main"]["attempt"] = 1

    assert world.most_read_for(world.settle) == 150
