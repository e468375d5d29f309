"""Small random clusters, on which the scheduler's answers are compared with brute force."""

import itertools
import random
from collections import Counter

from shared.admission.config import AdmissionSettings
from shared.admission.placement.nodes import trim_node
from shared.admission.scheduler import schedule
from shared.admission.snapshot import Snapshot
from shared.admission.workloads import WorkloadInfo, entry_of, trim_workload
from shared.api.kueue.common import IN_USE_FINALIZER
from shared.api.kueue.topology_assignment import TopologyAssignment, write_assignment
from shared.api.objects import full_name
from shared.api.resources import NODE, POD
from tests.support.placement import GPU, HOST, gang, gpu_queue, node, pods, pool, topology
from tests.support.placement_scenario import can_be_placed, keeps_its_domains, random_request
from tests.support.queues import local_queue


def snapshot_of(nodes, **queue):
    snapshot = Snapshot(AdmissionSettings())
    resources = {resource.kind: resource for resource in snapshot.objects}
    for obj in (topology(), pool(), gpu_queue(**queue), local_queue("q")):
        obj["metadata"]["finalizers"] = [IN_USE_FINALIZER]
        snapshot.put_object(resources[obj["kind"]], full_name(obj), obj)
    for each in nodes:
        snapshot.inventory.put(NODE, full_name(each), trim_node(each))
    snapshot.inventory.listed |= {NODE, POD}
    return snapshot


def put(snapshot, name, pod_set, priority, hosts=()):
    """With `hosts`, it has been admitted there."""
    obj = gang(name, pod_set, priority=priority)
    obj["metadata"] |= {"uid": name, "resourceVersion": "1"}
    obj["metadata"]["creationTimestamp"] = "2026-01-01T00:00:00Z"
    if hosts:
        nodes = write_assignment(TopologyAssignment([HOST], [((host,), 1) for host in hosts]))
        given = {"name": "main", "flavors": {GPU: "gpu"}, "topologyAssignment": nodes}
        obj["status"] = {"admission": {"clusterQueue": "q", "podSetAssignments": [given]}}
    snapshot.put_workload(*entry_of(WorkloadInfo.read(trim_workload(obj))))


def compare_with_brute_force(seed):
    """One pod set meets running Workloads. Returns what became of it."""
    rng = random.Random(seed)
    places = [(b, r, n) for b, r in itertools.product("xy", "pq") for n in range(rng.randint(0, 2))]
    free = Counter({f"{b}.{r}.{n}": rng.randint(1, 5) for b, r, n in places})
    nodes = [node(name, name[2], name[0], gpus) for name, gpus in free.items()]
    snapshot = snapshot_of(nodes, preemption={"withinClusterQueue": "LowerPriority"})
    running = {}
    for name in map(str, range(rng.randint(0, 9))):
        gpus, priority = rng.randint(1, 3), rng.randint(0, 3)
        with_room = [host for host in free if free[host] >= gpus]
        if hosts := rng.sample(with_room, min(len(with_room), rng.randint(1, 2))):
            running[name] = priority, dict.fromkeys(hosts, gpus)
            free.subtract(running[name][1])
            put(snapshot, name, pods(len(hosts), gpus), priority, hosts)
    count, gpus = rng.choice((1, 2, 3, 4, 4)), rng.randint(1, 3)
    request = random_request(rng, count)
    put(snapshot, "new", pods(count, gpus, **request), priority=3)

    def room_without(victims):
        return {h: (free[h] + sum(running[v][1].get(h, 0) for v in victims)) // gpus for h in free}

    def fits_without(victims):
        return can_be_placed(room_without(victims), count, request)

    def up_to(priority):
        return [name for name, (its, _) in running.items() if its <= priority]

    decisions = schedule(snapshot, 0)

    decided = decisions.admissions.get("new") or decisions.nominations.get("new")
    assert ("new" in decisions.admissions) == fits_without([])
    assert bool(decided) == fits_without(up_to(2))
    if not decided:
        return "waits"
    victims, hosts = set(getattr(decided, "victims", ())), decided.reservation.nodes[0].ranks
    assert len(hosts) == count
    assert keeps_its_domains(hosts, request)
    assert all(hosts.count(host) <= room_without(victims)[host] for host in hosts)
    if not victims:
        return "placed"
    assert not fits_without(up_to(max(running[each][0] for each in victims) - 1)), "too high"
    assert not any(fits_without(victims - {spared}) for spared in victims), "one is not needed"
    return "preempts"
