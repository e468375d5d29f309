"""What `plan` makes of each sort of object. tests/simulation shows that it predicts admission."""

import copy

import pytest

from batchyard.cli.plan.comparison import make_plan
from batchyard.cli.queues.snapshot import list_cluster
from shared.api.batch import BATCH_JOB
from shared.api.kueue.common import QUEUE_LABEL
from shared.api.managed import REQUIRE_QUEUE_LABEL
from shared.api.pods.serving import DEPLOYMENT, LEADER_WORKER_SET, STATEFUL_SET
from shared.api.resources import CONFIG_MAP, NAMESPACE
from shared.api.volcano.queue import QUEUE
from shared.errors import Problem
from tests.support import described, queued_pods, ray
from tests.support.backfill import limit
from tests.support.jobs import cpus, job, task
from tests.support.queues import cluster_queue, local_queue, priority_class
from tests.support.quota_world import world_of

PRIORITY = "kueue.x-k8s.io/priority-class"


def queued(*tasks, labels=(), **spec):
    manifest = job(*tasks or [task(pod=cpus(1))], **spec)
    manifest["metadata"]["labels"] = {QUEUE_LABEL: "main", **dict(labels)}
    return manifest


def planned(world, *objects):
    for obj in objects:
        if obj["kind"] not in ("ClusterQueue", "WorkloadPriorityClass", "Queue", "Namespace"):
            obj["metadata"].setdefault("namespace", "default")
    return make_plan(world.api.kube, list_cluster(world.api.kube), objects, world.api.now)


def told(world, *objects):
    effects = planned(world, *objects).effects
    return [f"{each.job} {each.outcome}: {each.message}" for each in effects]


@pytest.fixture
def world():
    return world_of(
        cluster_queue("main", cpu=3, preemption={"withinClusterQueue": "LowerPriority"})
    )


def leader_worker_set():
    group = {"size": 2, "workerTemplate": described.template()}
    return described.queued(LEADER_WORKER_SET, {"replicas": 2, "leaderWorkerTemplate": group})


@pytest.mark.parametrize(
    ("objects", "expected"),
    [
        ([described.job_set()], ["JobSet default/train starts: in flavor default"]),
        (
            [described.pytorch_job(Master=1, Worker=3)],
            ["PyTorchJob default/train blocked: it needs 4 cpu, and ClusterQueue main can never"],
        ),
        (
            [queued(task(replicas=5, pod=cpus(1), minAvailable=1), minAvailable=1)],
            ["Job default/train starts: in flavor default, with 3 of its 5 pods"],
        ),
        (
            [leader_worker_set()],
            [
                "LeaderWorkerSet default/train-0 starts",
                "LeaderWorkerSet default/train-1 waits: its start is unknown, because"
                " LeaderWorkerSet",
            ],
        ),
        ([job(suspend=True)], ["Job default/train blocked: it is suspended"]),
        ([queued(labels={"kueue.x-k8s.io/prebuilt-workload-name": "w"})], []),
        ([ray.ray_job(schedule="@daily")], []),
        (
            [described.queued(BATCH_JOB, {"template": described.template()})],
            ["Job default/train starts: in flavor default"],
        ),
        ([job()], ["Job default/train starts: it is in no queue"]),
        ([queued(suspend=True)], ["Job default/train blocked: it is suspended"]),
        (
            [queued(labels={PRIORITY: "hihg"})],
            ["Job default/train blocked: it cannot be queued, as the WorkloadPriorityClass hihg"],
        ),
        (
            [queued_pods.member("x", 2)],
            ["Pod default/x blocked: it cannot be queued, as the group ring has 1 of its pods"],
        ),
        (
            [
                queued(labels={QUEUE_LABEL: "new"}),
                cluster_queue("new", cpu=1),
                local_queue("new"),
            ],
            ["Job default/train starts"],
        ),
        (
            [
                job(task(pod=cpus(1, **{"example.com/fpga": 1})), queue="lab"),
                QUEUE.manifest({"name": "lab"}, spec={"capability": {"cpu": 1}}),
            ],
            ["Job default/train starts: in flavor volcano"],
        ),
    ],
)
def test_each_sort_of_job(world, objects, expected):
    lines = told(world, *objects)

    assert [line[: len(start)] for line, start in zip(lines, expected, strict=True)] == expected


def test_a_planned_priority_class_lets_a_planned_job_preempt(world):
    world.submit("running", "main", cpu=3, **limit(100))
    urgent = queued(labels={PRIORITY: "high"}, activeDeadlineSeconds=60)

    assert told(world, urgent, priority_class("high", 9)) == [
        "Job default/train starts: in flavor default; it preempts Workload default/running",
        "Workload default/running preempted: by Job default/train; it starts again in 1m",
    ]


def test_a_drained_queue_evicts_and_blocks(world):
    world.submit("running", "main", cpu=3, **limit(100)).submit("waiting", "main")
    queue = copy.deepcopy(world.get("main", "ClusterQueue"))
    queue["spec"]["stopPolicy"] = "HoldAndDrain"

    assert told(world, queue) == [
        "Workload default/running evicted: evicted, as ClusterQueue main was stopped",
        "Workload default/waiting blocked: ClusterQueue main is stopped by its stopPolicy,"
        " HoldAndDrain; without this: in 1m39s",
    ]


def test_an_object_that_has_no_part_is_named(world):
    plan = planned(world, CONFIG_MAP.manifest({"name": "settings"}))

    assert plan.effects == []
    assert plan.remarks == ["ConfigMap default/settings has no part in the plan"]


def test_mistakes_that_no_server_has_checked_are_named(world):
    assert (
        planned(world, cluster_queue("main", cpu="many"))
        .remarks[0]
        .startswith("ClusterQueue main cannot be read: 'many' is not a quantity")
    )
    with pytest.raises(Problem, match="needs a whole number"):
        planned(world, priority_class("high", "9"))
    with pytest.raises(Problem, match="lacks the field 'leaderWorkerTemplate'"):
        planned(world, described.queued(LEADER_WORKER_SET, {}))


@pytest.mark.parametrize(
    ("manifest", "workloads"),
    [
        (job(), 1),
        (ray.ray_job(), 1),
        (queued_pods.serving(DEPLOYMENT, 2, queue=None), 2),
        (queued_pods.serving(STATEFUL_SET, 2, queue=None), 2),
    ],
)
def test_where_a_queue_is_required_nothing_is_planned_outside_quota(world, manifest, workloads):
    namespace = NAMESPACE.manifest({"name": "default", "labels": {REQUIRE_QUEUE_LABEL: "true"}})

    effects = planned(world, namespace, manifest).effects

    assert [(each.queue, each.outcome) for each in effects] == [("default", "blocked")] * workloads
    assert "LocalQueue default does not exist" in effects[0].message
