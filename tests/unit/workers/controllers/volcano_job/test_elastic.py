"""An elastic job's Workloads, with the test in the place of admission."""

import random

import pytest

from shared.api.indexes import format_indexes
from shared.api.kueue.annotations import PART_ANNOTATION
from shared.api.volcano.job import Job
from tests.support.jobs import cpus, job, on, task
from workers.controllers.volcano_job.quota import quota_request
from workers.jobframework import patches
from workers.jobframework.decide import Action, admitted_pods, changes, next_workload
from workers.jobframework.job_workload import JobWorkload

TRUE = {"status": "True", "reason": "Why", "message": "", "lastTransitionTime": "t"}


class Queued:
    """Applies the job framework's writes to Workloads in memory, until it has none left."""

    def __init__(self, *tasks, **spec):
        self.manifest, self.objects = job(*tasks, **spec), []
        self.ended = {"succeeded": set(), "failed": set()}
        self.settle()

    @property
    def request(self):
        records = {
            each["name"]: {"initialReplicas": each["replicas"]}
            | {
                outcome: format_indexes(i for name, i in pods if name == each["name"])
                for outcome, pods in self.ended.items()
            }
            for each in self.manifest["spec"]["tasks"]
        }
        read = Job.read(self.manifest | {"status": {"batchyard": {"tasks": records}}})
        return quota_request(read, read.status)

    @property
    def workloads(self):
        return [JobWorkload.read(each) for each in self.objects]

    @property
    def running(self):
        request = self.request
        return admitted_pods(self.workloads, request).pods & request.wanted

    @property
    def waiting(self):
        return next((each for each in self.objects if "admission" not in each["status"]), None)

    @property
    def asks(self):
        return [(s["name"], s.get("minCount"), s["count"]) for s in self.waiting["spec"]["podSets"]]

    def admit(self, count=None, settle=True):
        """`count` is for the pod set that has a minCount."""
        assignments = [
            {"name": name, "count": count if least and count else most}
            for name, least, most in self.asks
        ]
        self.waiting["status"] = {
            "admission": {"clusterQueue": "cq", "podSetAssignments": assignments},
            "conditions": [TRUE | {"type": "Admitted"}],
        }
        if settle:
            self.settle()

    def evict(self, position):
        self.objects[position]["status"]["conditions"].append(TRUE | {"type": "Evicted"})

    def end(self, *pods, outcome="succeeded"):
        self.ended[outcome].update(pods)
        self.settle()

    def settle(self):
        request = self.request
        for _ in range(20):
            workloads = self.workloads
            found, ask = list(changes(workloads, request)), next_workload(workloads, request)
            for change in found:
                self._apply(change, request)
            if ask:
                part = workloads[-1].part + 1 if workloads else 0
                self.objects.append(new := patches.workload_fields(request, *ask) | {"status": {}})
                new["metadata"]["name"] = f"part-{part}"
                new["metadata"]["annotations"][PART_ANNOTATION] = str(part)
            if not (found or ask):
                return
        raise AssertionError("its Workloads never stop changing")

    def _apply(self, change, request):
        if change.action is Action.DELETE:
            self.objects.remove(change.workload.obj)
        else:
            merge(change.workload.obj, patches.patch_for(change, request, 0))


def merge(obj, patch):
    for name, value in patch.items():
        if isinstance(value, dict):
            merge(obj.setdefault(name, {}), value)
        elif value is None:
            obj.pop(name, None)
        else:
            obj[name] = value


def of(name, *indexes):
    return {(name, index) for index in indexes}


def after(name):
    return {"dependsOn": {"name": [name]}}


HALVES = {"partitionPolicy": {"totalPartitions": 4, "partitionSize": 2, "minPartitions": 1}}


@pytest.mark.parametrize(
    ("tasks", "least", "asks", "gang"),
    [
        ([task("w", 4)], None, [("w", None, 4)], of("w", 0, 1, 2, 3)),
        ([task("w", 20)], 1, [("w", 1, 20)], of("w", 0)),
        ([task("w", 8, minAvailable=2)], None, [("w", 2, 8)], of("w", 0, 1)),
        ([task("w", 8, **HALVES)], None, [("w", 2, 8)], of("w", 0, 1)),
        # Each task's minimum comes first.
        (
            [task("w", 9, minAvailable=1), task("ps", 2)],
            None,
            [("w", 3, 11)],
            of("w", 0) | of("ps", 0, 1),
        ),
        # Below their sum the tasks take turns, the smallest first.
        ([task("w", 9), task("z", 1)], 3, [("w", 3, 10)], of("z", 0) | of("w", 0, 1)),
        ([task("w", 9), task("z", 1)], 1, [("w", 1, 10)], of("z", 0)),
        (
            [task("z", 1, cpus(2)), task("w", 9)],
            3,
            [("z", None, 1), ("w", 2, 9)],
            of("z", 0) | of("w", 0, 1),
        ),
        # A task does not take the quota of one that it waits for.
        ([task("a", 1, **after("b")), task("b", 3)], 2, [("a", 2, 4)], of("b", 0, 1)),
    ],
)
def test_a_job_asks_for_all_its_pods_and_settles_for_its_gang(tasks, least, asks, gang):
    queued = Queued(*tasks, minAvailable=least)
    assert queued.asks == asks

    queued.admit(next((least for _, least, _ in asks if least), None))

    assert queued.running == gang


def test_no_pod_starts_before_the_workload_says_which_were_admitted():
    queued = Queued(task("w", 20), minAvailable=1)

    queued.admit(4, settle=False)

    assert queued.running == set()
    queued.settle()
    assert queued.running == of("w", 0, 1, 2, 3)
    assert queued.objects[0]["status"]["reclaimablePods"] == [{"name": "w", "count": 16}]
    assert queued.asks == [("w", 1, 16)]


@pytest.mark.parametrize("outcome", ["succeeded", "failed"])
def test_ended_pods_make_room_even_if_a_policy_could_restart_them(outcome):
    queued = Queued(task("w", 6), minAvailable=1, policies=[on("PodEvicted", "RestartJob")])
    queued.admit(2)
    queued.admit(1)

    queued.end(*of("w", 0, 1), outcome=outcome)

    assert [each.pods for each in queued.workloads] == [of("w", 2), of("w", 3, 4, 5)]
    assert queued.running == of("w", 2)


def test_a_workload_whose_pods_are_done_is_not_why_the_job_waits():
    queued = Queued(task("w", 3), minAvailable=1, queue="q")
    queued.admit(1)

    queued.ended["succeeded"] |= of("w", 0)
    queued.objects[0]["metadata"]["deletionTimestamp"] = "now"

    waiting = admitted_pods(queued.workloads, queued.request).waiting
    assert waiting == "waiting to be admitted to queue q"


def test_only_whole_partitions_start():
    queued = Queued(task("w", 8, **HALVES))

    queued.admit(5)

    assert (queued.running, queued.asks) == (of("w", 0, 1, 2, 3), [("w", 2, 4)])


def test_tasks_of_other_shapes_ask_one_after_another():
    queued = Queued(task("a", 3), task("b", 4, cpus(2)), minAvailable=1)
    assert queued.asks == [("a", 1, 3)]

    queued.admit()

    assert queued.asks == [("b", 1, 4)]


@pytest.mark.parametrize(
    ("added", "active", "left"),
    [(2, True, of("w", 2, 3)), (1, True, set()), (2, False, set())],
)
def test_the_rest_outlive_an_evicted_first_workload_if_they_are_a_gang(added, active, left):
    queued = Queued(task("w", 6), minAvailable=2)
    queued.admit(2)
    queued.admit(added)

    queued.objects[0]["spec"]["active"] = active
    queued.evict(0)

    assert queued.running == left
    queued.settle()
    assert queued.asks == [("w", 1, 2) if left else ("w", 2, 6)]


def test_a_job_that_comes_to_need_all_its_pods_asks_for_them_together():
    queued = Queued(task("w", 6), minAvailable=2)
    queued.admit(4, settle=False)

    queued.manifest["spec"]["minAvailable"] = 6
    queued.settle()

    assert (queued.running, queued.asks) == (set(), [("w", None, 6)])


def test_added_pods_run_on_when_all_the_first_ones_have_succeeded():
    queued = Queued(task("w", 2), minAvailable=2)
    queued.admit()
    queued.manifest = job(task("w", 3), minAvailable=3)
    queued.settle()
    queued.admit()

    queued.end(*of("w", 0, 1))

    assert (queued.running, len(queued.objects)) == (of("w", 2), 1)


@pytest.mark.parametrize("seed", range(15))
def test_every_pod_gets_to_run_and_none_runs_uncharged(seed):
    pick = random.Random(seed)
    tasks = [task(name, pick.randint(1, 4), cpus(pick.randint(1, 2))) for name in "abc"]
    total = sum(each["replicas"] for each in tasks)
    least = pick.randint(1, total - 1)
    queued = Queued(*tasks, minAvailable=least)

    while (done := len(queued.ended["succeeded"])) < total:
        running, admitted = sorted(queued.running), [w for w in queued.workloads if w.is_admitted]
        charged = sum(
            sum(each.count for each in w.model.spec.pod_sets)
            - sum(each.count for each in w.model.status.reclaimable_pods)
            for w in admitted
        )
        assert len(running) == charged
        assert not running or len(running) + done >= least
        if running and pick.random() < 0.15:
            queued.evict(queued.objects.index(pick.choice(admitted).obj))
            queued.settle()
        elif running and (not queued.waiting or pick.random() < 0.5):
            queued.end(pick.choice(running))
        else:
            queued.admit(next((pick.randint(a, b) for _, a, b in queued.asks if a), None))

    assert queued.objects == []
