"""Pods and pod groups whose makers replace them, as a workflow engine does. A pod takes one CPU."""

from itertools import count

from shared.api.kueue.cluster_queue import CLUSTER_QUEUE
from shared.api.kueue.local_queue import LOCAL_QUEUE
from shared.api.kueue.priority_class import WORKLOAD_PRIORITY_CLASS
from shared.api.kueue.resource_flavor import RESOURCE_FLAVOR
from shared.api.pods.metadata import ADMISSION_GATE
from shared.api.resources import POD
from tests.support import queues
from tests.support.fates import FATES, HANG
from tests.support.queued_pods import PRIORITY_LABEL, member, pod

_QUOTA = 4
MAKER_LABEL = "test.batchyard.io/maker"


class PodJudge:
    """Starting a pod is a conditional write, so not even a paused worker may be late with it."""

    def __init__(self, require):
        self._require = require
        self._running = set()

    def see(self, plural, old, new, time, turn_began):
        metadata = (new or old)["metadata"]
        if plural != "pods" or MAKER_LABEL not in metadata.get("labels", {}):
            return
        name = metadata["name"]
        if new and _runs(new):
            self._running.add(name)
            self._require(len(self._running) <= _QUOTA, f"with {name}, running pods exceed quota")
            is_stopped = "deletionTimestamp" in metadata and PRIORITY_LABEL in metadata["labels"]
            self._require(not is_stopped, f"{name} was stopped, though nothing can preempt it")
        else:
            self._running.discard(name)


def _runs(pod):
    has_ended = pod["status"]["phase"] in ("Succeeded", "Failed")
    return not has_ended and not pod["spec"].get("schedulingGates")


def pod_groups_compete(world):
    kube, random = world.kube, world.random
    kube.create(RESOURCE_FLAVOR, queues.flavor())
    kube.create(WORKLOAD_PRIORITY_CLASS, queues.priority_class("high", 100))
    preemption = {"withinClusterQueue": "LowerPriority"}
    kube.create(CLUSTER_QUEUE, queues.cluster_queue("main", cpu=_QUOTA, preemption=preemption))
    kube.create(LOCAL_QUEUE, queues.local_queue("main"))

    def urgent():
        while not any(map(_runs, kube.list(POD))):
            world.clock.wait(POD.path(), 3600)
        _Maker(world, "urgent", random.randint(3, 4), {PRIORITY_LABEL: "high"}).run(tidies=True)

    world.act(_Maker(world, "big", 3).run)
    world.act(_Maker(world, "small", 2).run)
    world.act(_Maker(world, "alone", 1).run)
    world.act(_Maker(world, "doomed", 2).give_up)
    world.act(urgent)
    return list


class _Maker:
    def __init__(self, world, name, size, labels=None):
        self._world, self._kube, self._random = world, world.kube, world.random
        self._name, self._size, self._numbers = name, size, count()
        self._labels = {MAKER_LABEL: name} | (labels or {})

    def run(self, tidies=False):
        """Until as many pods have succeeded as the group has. It may make one too many."""
        succeeded = set()
        if self._size > 1 and self._random.random() < 0.3:
            for _ in range(self._size + 1):
                self._create()
        while len(succeeded) < self._size:
            pods = self._pods()
            done = [each for each in pods if each["status"]["phase"] == "Succeeded"]
            succeeded |= {each["metadata"]["name"] for each in done}
            under_way = [
                each
                for each in pods
                if each["status"]["phase"] in ("Pending", "Running")
                and "deletionTimestamp" not in each["metadata"]
            ]
            for _ in range(self._size - len(succeeded) - len(under_way)):
                self._create(self._random.choice([0, 0, 1]))
            for each in done if tidies else ():
                self._kube.delete(POD, each)
            self._world.clock.sleep(self._random.expovariate(1))
        if tidies:
            self._delete_all()

    def give_up(self):
        for _ in range(self._size):
            self._create(HANG)
        self._world.clock.sleep(self._random.expovariate(0.3))
        self._delete_all()

    def _pods(self):
        return self._kube.list(POD, labels=f"{MAKER_LABEL}={self._name}")

    def _delete_all(self):
        for each in self._pods():
            self._kube.delete(POD, each)

    def _create(self, fate=0):
        """The server in memory has no admission policies, so the pod brings its gate."""
        name = f"{self._name}-{next(self._numbers)}-0"
        fields = {
            "labels": self._labels,
            "annotations": {FATES: str(fate)},
            "metadata": {"namespace": "default"},
            "schedulingGates": [{"name": ADMISSION_GATE}],
        }
        in_a_group = member(name, self._size, group=self._name, **fields)
        self._kube.create(POD, in_a_group if self._size > 1 else pod(name, **fields))
