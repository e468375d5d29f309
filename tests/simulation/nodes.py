"""The story in which nodes come, go and fill up, and the rules by which it is judged."""

from collections import Counter, defaultdict
from contextlib import suppress
from math import inf

from shared.api.batch import BATCH_JOB
from shared.api.kueue.cluster_queue import CLUSTER_QUEUE
from shared.api.kueue.local_queue import LOCAL_QUEUE
from shared.api.kueue.priority_class import WORKLOAD_PRIORITY_CLASS
from shared.api.kueue.resource_flavor import RESOURCE_FLAVOR
from shared.api.kueue.topology import TOPOLOGY
from shared.api.resources import NODE, POD
from shared.api.volcano.job import JOB
from shared.kube.errors import Conflict, NotFound
from tests.support import placement, queues
from tests.support.fates import FATES, HANG, fated_job, queued_batch_job
from tests.support.placement import HOST, RACK
from tests.support.queues import is_true

CPUS = 2
"""Of each node. Every pod takes one."""

_HOSTS = ("a-0", "a-1", "b-0", "b-1")
_RESIDENT = "resident-0"
_DISRUPTED = {"type": "DisruptionTarget", "status": "True"}


def nodes_come_and_go(world):
    """Two queues in no cohort have quota to spare, so only the nodes keep their jobs apart."""
    kube, random = world.kube, world.random
    kube.create(TOPOLOGY, placement.topology(RACK, HOST))
    kube.create(RESOURCE_FLAVOR, placement.pool("default"))
    kube.create(WORKLOAD_PRIORITY_CLASS, queues.priority_class("high", 100))
    for name in ("one", "other"):
        preemption = {"withinClusterQueue": "LowerPriority"}
        kube.create(CLUSTER_QUEUE, queues.cluster_queue(name, cpu=99, preemption=preemption))
        kube.create(LOCAL_QUEUE, queues.local_queue(name))
    for host in _HOSTS:
        _add_node(kube, host)
    _run_other_pod(kube, _RESIDENT, "a-0")

    for number in range(4):
        world.act(_submit, world, f"job{number}")
    world.act(_add_node, kube, "b-2")
    world.act(_fill_a_node, world)
    for host in random.sample(_HOSTS[1:], 2):
        world.act(random.choice([_lose_node, _drain_node]), world, host)
    return world.judge.unfinished


def _add_node(kube, host):
    manifest = placement.node(host, pool="default")
    manifest["status"]["allocatable"]["cpu"] = str(CPUS)
    kube.patch(NODE, kube.create(NODE, manifest), {"status": manifest["status"]}, "status")


def _run_other_pod(kube, name, host):
    pod = placement.bound_pod(name, host)
    pod["metadata"]["annotations"] = {FATES: str(HANG)}
    return kube.create(POD, pod)


def _submit(world, name):
    random = world.random
    size, queue = random.randint(2, 4), random.choice(["one", "other"])
    if random.random() < 0.5:
        resource, job = JOB, fated_job(name, size, queue=queue)
        job["spec"] |= {"policies": [], "networkTopology": {"highestTierName": RACK}}
    else:
        resource, job = BATCH_JOB, queued_batch_job(name, size, queue=queue)
        job["metadata"]["annotations"]["batchyard.io/required-topology"] = RACK
    if random.random() < 0.3:
        job["metadata"]["labels"]["kueue.x-k8s.io/priority-class"] = "high"
    world.kube.create(resource, job)


def _fill_a_node(world):
    host = world.random.choice(_HOSTS)
    pod = _run_other_pod(world.kube, "visitor-0", host)
    world.clock.sleep(world.random.uniform(0, 15))
    world.kube.delete(POD, pod)


def _lose_node(world, host):
    _once_in_use(world, host)
    world.kube.delete(NODE, world.kube.get(NODE, None, host))
    world.clock.sleep(world.random.expovariate(1))
    _evict_pods(world, host)
    world.clock.sleep(world.random.uniform(0, 15))
    _add_node(world.kube, host)


def _drain_node(world, host):
    _once_in_use(world, host)
    node = world.kube.get(NODE, None, host)
    world.kube.patch(NODE, node, {"spec": {"unschedulable": True}})
    _evict_pods(world, host)
    world.clock.sleep(world.random.uniform(0, 15))
    world.kube.patch(NODE, node, {"spec": {"unschedulable": None}})


def _once_in_use(world, host):
    deadline = world.clock.now + 10
    while world.clock.now < deadline and not pods_on(world.kube, host):
        world.clock.wait(POD.path(), deadline - world.clock.now)


def _evict_pods(world, host):
    for pod in pods_on(world.kube, host):
        with suppress(Conflict, NotFound):
            world.kube.patch(POD, pod, {"status": {"conditions": [_DISRUPTED]}}, "status")
            world.kube.delete(POD, pod)


def pods_on(kube, host):
    unfinished = kube.list(POD, fields="status.phase!=Succeeded,status.phase!=Failed")
    return [pod for pod in unfinished if pod["spec"].get("nodeName") == host]


def has_room(kube, host):
    """What the cluster's scheduler asks before it binds a pod."""
    node = kube.get(NODE, None, host)
    return node and not node["spec"].get("unschedulable") and len(pods_on(kube, host)) < CPUS


class NodeJudge:
    """No node is booked twice, a job lies in one rack, and pods go only where they are booked.

    Of other people's pods, only one that was there from the start must have been counted.
    """

    def __init__(self, require):
        self._require = require
        self._booked = {}
        self._booked_until = defaultdict(dict)

    def see(self, plural, old, new, time, turn_began):
        if plural == "workloads":
            self._see_workload((new or old)["metadata"]["name"], new, time)
        elif plural == "pods" and new:
            self._see_pod(old, new, turn_began)
        if plural == "pods" and (new or old)["metadata"]["name"] == _RESIDENT:
            self._booked[_RESIDENT] = Counter({"a-0": bool(new)})

    def _see_workload(self, name, workload, time):
        hosts = Counter() if not workload or is_true(workload, "Finished") else _hosts(workload)
        for host in self._booked.get(name, ()):
            self._booked_until[name][host] = time
        self._booked_until[name] |= dict.fromkeys(hosts, inf)
        self._booked[name] = hosts
        for host in hosts:
            users = [user for user, each in self._booked.items() if each[host]]
            pods = sum(self._booked[user][host] for user in users)
            self._require(pods <= CPUS, f"node {host} is booked twice, by {users}")
        racks = {host.partition("-")[0] for host in hosts}
        self._require(len(racks) <= 1, f"{name} lies in the racks {sorted(racks)}")

    def _see_pod(self, old, new, turn_began):
        name, host = new["metadata"]["name"], new["spec"].get("nodeSelector", {}).get(HOST)
        if host and not (old and HOST in old["spec"].get("nodeSelector", {})):
            workload = new["metadata"]["annotations"]["kueue.x-k8s.io/workload"]
            until = self._booked_until[workload].get(host, -inf)
            self._require(until >= turn_began, f"pod {name} was sent to {host}, unbooked")


def _hosts(workload):
    """It reads v1beta1's plain list, which is written beside the packed one."""
    hosts = Counter()
    for pod_set in workload.get("status", {}).get("admission", {}).get("podSetAssignments", ()):
        for domain in pod_set.get("topologyAssignment", {}).get("domains", ()):
            hosts[domain["values"][-1]] += domain["count"]
    return hosts
