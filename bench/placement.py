"""What placement costs, in the CPU time of admission's own turns, and in memory."""

from functools import partial
from itertools import count

from bench.report import compare, show
from bench.turns import TurnTimer, mean
from shared.api.kueue.cluster_queue import CLUSTER_QUEUE
from shared.api.kueue.local_queue import LOCAL_QUEUE
from shared.api.kueue.resource_flavor import RESOURCE_FLAVOR
from shared.api.kueue.topology import TOPOLOGY
from shared.api.kueue.workload import WORKLOAD
from shared.api.resources import NODE, POD
from tests.support.namespace import Namespace
from tests.support.placement import (
    BLOCK,
    GPU,
    RACK,
    bound_pod,
    gang,
    gpu_queue,
    hosts_of,
    node,
    pods,
    pool,
    topology,
)
from tests.support.placement_world import cluster_of
from tests.support.queues import is_true, local_queue, pod_set
from tests.support.waiting import eventually

_MB = 2**20
_RACK, _BLOCK = 20, 1100
"""Their sizes, in nodes."""
_QUEUE = {"gpus": 10**6, "preemption": {"withinClusterQueue": "LowerPriority"}}
_NAMES = (f"w{number}" for number in count())


def cost_by_nodes(rig, sizes=(100, 5000)):
    """The second pair has pods of a new size each time, whose room must be counted afresh."""
    clusters = {f"{size:,} nodes": _Bench(size) for size in sizes}
    millicores = count(1)

    def new_size():
        return pod_set(
            {GPU: 8, "cpu": f"{next(millicores)}m"}, 8, topologyRequest={"required": RACK}
        )

    for title, asked in (
        ("CPU to admit a gang of 8", lambda: pods(8, required=RACK)),
        ("CPU to admit a gang of 8 pods of a new size", new_size),
    ):
        runs = {name: partial(each.admit, asked) for name, each in clusters.items()}
        compare(title, rig.rounds, runs, next(iter(runs)), at_most=3)


def cost_by_gang(rig, nodes=5000, sizes=(8, 1024)):
    """Each pod takes a whole node."""
    cluster = _Bench(nodes)
    runs = {
        f"{size:,} pods": partial(cluster.admit, partial(pods, size, required=BLOCK))
        for size in sizes
    }
    compare("CPU to admit one gang, by its size", rig.rounds, runs, next(iter(runs)), at_most=10)


def cost_of_preemption(rig, nodes=2000, running=700):
    """Gangs of 1 to 4 nodes fill the cluster, but for a few nodes for the plain admissions."""
    cluster = _Bench(nodes)
    sizes = [1] * 60 + [2] * 160 + [3] * 308 + [4] * (running - 528)
    for number, size in enumerate(sizes):
        cluster.world.add(gang(next(_NAMES), pods(size, preferred=RACK), priority=number % 3))
    assert len(cluster.world.settle(5).having("Admitted")) == running
    runs = {
        "A preemption": partial(cluster.preempt, partial(pods, 16, required=RACK)),
        "A plain admission": partial(cluster.admit, partial(pods, 8, required=RACK)),
    }
    title = f"CPU to preempt, among {nodes:,} nodes and {running} Workloads"
    compare(title, rig.rounds, runs, "A plain admission", at_most=20)


class _Bench:
    def __init__(self, nodes):
        self.world = cluster_of(*_nodes(nodes), **_QUEUE)
        self._timer = TurnTimer(self.world)
        self.admit(partial(pods, 1), times=4)  # Each process lays the nodes out once.

    def admit(self, asked, times=20):
        """From its arrival until its admission has been read back."""

        def once():
            self.world.add(gang(name := next(_NAMES), asked()))
            spent = self._timer.settle()
            assert self.world.hosts(name)
            self.world.delete(name).settle(2)
            return spent

        return mean([once() for _ in range(times)])

    def preempt(self, asked, times=10):
        """The same, with its victims' evictions. They have no jobs, so they stop at once."""

        def once():
            self.world.add(gang(name := next(_NAMES), asked(), priority=9))
            spent = self._timer.settle()
            assert self.world.hosts(name)
            assert self.world.having("Evicted")
            self.world.delete(name).settle(2)
            return spent

        return mean([once() for _ in range(times)])


def _nodes(size):
    """With as many labels as a cloud's GPU node has."""
    features = {f"feature.node.kubernetes.io/cpu-cpuid.{n}": "true" for n in range(40)}
    return [
        node(f"gpu-{n:05}", f"r{n // _RACK}", f"b{n // _BLOCK}", labels=features)
        for n in range(size)
    ]


def memory(rig, nodes=5000, others=50_000):
    """On the real processes. Their peaks count, so also what it takes to list everything."""
    kube, ns = rig.kube, Namespace(rig.kube)
    rig.plane.stop("kube-controller-manager")  # It would take nodes without a kubelet for dead.

    def create_node(manifest):
        created = kube.create(NODE, manifest)
        kube.patch(NODE, created, {"spec": {"taints": None}})  # It is born as not ready.

    def create_pod(number):
        ns.create(POD, bound_pod(f"p{number}", f"gpu-{number % nodes:05}", namespace=ns.name))

    def admit_some():
        for name in (next(_NAMES) for _ in range(20)):
            ns.create(WORKLOAD, gang(name, pods(8, required=RACK), namespace=ns.name))
            eventually(lambda name=name: is_true(ns.get(WORKLOAD, name), "Admitted"), seconds=900)
            assert hosts_of(ns.get(WORKLOAD, name))
        redis = rig.redis.info("memory")["used_memory"]
        return [{"largest peak, MB": rig.peak_process_bytes() / _MB, "Redis, MB": redis / _MB}]

    rig.in_parallel(create_node, _nodes(nodes))
    rig.in_parallel(create_pod, range(others))
    for resource, obj in ((TOPOLOGY, topology()), (RESOURCE_FLAVOR, pool())):
        kube.create(resource, obj)
    kube.create(CLUSTER_QUEUE, gpu_queue(**_QUEUE))
    ns.create(LOCAL_QUEUE, local_queue("q", namespace=ns.name))
    results = {"once a Topology comes": admit_some()}
    rig.redis.flushall()
    results["after Redis is lost"] = admit_some()
    show(f"Memory with {nodes:,} nodes and {others:,} other pods", results, next(iter(results)))
