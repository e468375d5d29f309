"""A random tree of queues over random nodes, which come, go and fill up.

Nodes and domains are checked on the API's objects at every write, by arithmetic of this file's own.
"""

import itertools
from collections import Counter, defaultdict

from shared.api.resources import POD
from tests.support.placement import BLOCK, HOST, RACK, bound_pod, gang, hosts_of, node, topology
from tests.support.queues import is_true, pod_set
from tests.support.quota_scenario import FLAVORS, RESOURCES, Scenario

LEVELS = (BLOCK, RACK, HOST)
WHOLE = "batchyard.io/required-topology"


def requests_of(pod):
    return Counter({k: int(n) for k, n in pod["containers"][0]["resources"]["requests"].items()})


def in_one_domain(hosts, level):
    """A host is named BLOCK.RACK.NUMBER, so names alone say where it is."""
    depth = LEVELS.index(level) + 1 if level else 0
    return len({tuple(host.split(".")[:depth]) for host in hosts}) <= 1


def keeps_its_domains(hosts, request):
    layers = request.get("podsetSliceRequiredTopologyConstraints", ())
    return in_one_domain(hosts, request.get("required")) and all(
        in_one_domain(hosts[start : start + each["size"]], each["topology"])
        for each in layers
        for start in range(0, len(hosts), each["size"])
    )


def can_be_placed(room, count, request):
    """By brute force. `room` says how many of the pods each host holds."""
    slots = {host: pods for host, pods in sorted(room.items()) if pods > 0}
    return any(
        keeps_its_domains(hosts, request) and all(hosts.count(h) <= slots[h] for h in set(hosts))
        for hosts in itertools.combinations_with_replacement(slots, count)
    )


def random_request(random, count):
    request = random.choice([{}, {"preferred": RACK}, *({"required": level} for level in LEVELS)])
    if count % 2 == 0 and random.random() < 0.4:
        layers = [{"topology": random.choice((RACK, HOST)), "size": 2}]
        if count % 4 == 0 and random.random() < 0.5:
            layers.insert(0, {"topology": BLOCK, "size": 4})
        request |= {"podsetSliceRequiredTopologyConstraints": layers}
    return request


def random_nodes(random):
    """Racks of different blocks have the same names."""
    nodes = {}
    for block, rack in itertools.product("xy", "pq"):
        for number in range(random.randint(0, 2)):
            name, flavors = f"{block}.{rack}.{number}", random.choice(("ab", "ab", "a", "b"))
            nodes[name] = node(name, rack, block, labels=dict.fromkeys(flavors, "true"))
            sizes = {resource: str(random.randint(2, 5)) for resource in RESOURCES}
            nodes[name]["status"]["allocatable"] = sizes | {"pods": str(random.choice((2, 9, 9)))}
    return nodes


class PlacementScenario(Scenario):
    def __init__(self, seed):
        super().__init__(seed)
        self.pod_names = (f"p{number}" for number in itertools.count())
        self.world.add(topology())
        for name in FLAVORS:
            spec = {"topologyName": "racks", "nodeLabels": {name: "true"}}
            self.world.edit(name, "ResourceFlavor", spec=spec)
        if seed % 4 == 1:
            metadata = {"annotations": {"batchyard.io/backfill": "true"}}
            self.world.edit("q0", "ClusterQueue", metadata=metadata)
        self.backfills = seed % 4 == 1
        self.nodes = random_nodes(self.random)
        for name in self.nodes:
            self.restore(name)
            if self.random.random() < 0.3:
                self.run_pod(name, {"gpu": 1})
        self.world.settle()

    def quota(self, name, parent, most):
        return super().quota(name, parent, 3 * most)

    # The independent count.

    def pods(self):
        return list(self.world.api.objects["Pod"].values())

    def free(self):
        booked, running = defaultdict(Counter), defaultdict(Counter)
        for name, each in self.world.workloads().items():
            templates = {s["name"]: s["template"]["spec"] for s in each["spec"]["podSets"]}
            for set_name, hosts in hosts_of(each).items():
                for host in hosts:
                    booked[host, name] += requests_of(templates[set_name]) + Counter(pods=1)
        for pod in self.pods():
            owner = next(iter(pod["metadata"].get("annotations", {}).values()), "")
            running[pod["spec"]["nodeName"], owner] += requests_of(pod["spec"]) + Counter(pods=1)
        free = {
            name: Counter({k: int(n) for k, n in each["status"]["allocatable"].items()})
            for name, each in self.nodes.items()
        }
        for host, owner in {*booked, *running}:
            free[host].subtract(booked[host, owner] | running[host, owner])
        return free

    def check_change(self, kind, old, new):
        super().check_change(kind, old, new)
        if kind != "Workload" or not new or "admission" not in new.get("status", {}):
            return
        assert all(n >= 0 for free in self.free().values() for n in free.values()), "overbooked"
        placed, given = hosts_of(new), new["status"]["admission"]["podSetAssignments"]
        for each, assignment in zip(new["spec"]["podSets"], given, strict=True):
            hosts, [flavor] = placed.get(each["name"], []), set(assignment["flavors"].values())
            assert len(hosts) == assignment["count"]
            assert all(flavor in self.nodes[host]["metadata"]["labels"] for host in hosts)
            assert keeps_its_domains(hosts, each.get("topologyRequest", {})), "a domain is broken"
        everywhere = [host for hosts in placed.values() for host in hosts]
        whole = new["metadata"].get("annotations", {}).get(WHOLE)
        assert in_one_domain(everywhere, whole), "the job's domain is broken"

    def is_usable(self, host):
        found = self.world.get(host, "Node")
        return found and not found["spec"].get("unschedulable")

    def fits(self, pending):
        """It says no for several pod sets, as there is no promise that those are placed."""
        first, *others = pending["spec"]["podSets"]
        name, request = pending["metadata"]["name"], first.get("topologyRequest", {})
        if others or self.backfills or WHOLE in pending["metadata"].get("annotations", {}):
            return False
        needs, count = requests_of(first["template"]["spec"]), first.get("minCount", first["count"])
        for flavor in FLAVORS:
            used = self.usage()
            used.update(
                {(pending["spec"]["queueName"], (flavor, r)): n * count for r, n in needs.items()}
            )
            room = {
                host: min(free[r] // n for r, n in (needs + Counter(pods=1)).items())
                for host, free in self.free().items()
                if self.is_usable(host) and flavor in self.nodes[host]["metadata"]["labels"]
            }
            if self.within_limits(used) and can_be_placed(room, count, request):
                return name
        return False

    def check_no_node_is_lost(self):
        for name, each in self.world.workloads().items():
            for hosts in () if is_true(each, "Evicted") else hosts_of(each).values():
                assert all(map(self.is_usable, hosts)), f"{name} stays on a lost node"

    # What happens.

    def arrive(self):
        def pods(name):
            count, names = (
                self.random.choice((1, 1, 2, 2, 3, 4)),
                RESOURCES[: self.random.randint(1, 2)],
            )
            requests = {resource: self.random.randint(1, 2) for resource in names}
            return pod_set(
                requests, count, name, topologyRequest=random_request(self.random, count)
            )

        pick, name = self.random.choice, next(self.names)
        whole = {"required_topology": pick((BLOCK, RACK))} if self.random.random() < 0.2 else {}
        fields = {"queue": pick(list(self.queues)), "priority": self.random.randint(0, 2)}
        sets = map(pods, pick(("x", "x", "x", "xy")))
        self.world.add(gang(name, *sets, annotations=whole, owner=pick((name, None)), **fields))
        self.world.api.now += pick((0, 1))

    def act(self):
        world, pick = self.world, self.random.choice
        match pick("sssssssnnpe"):
            case "s":
                super().act()
            case "n" if self.nodes:
                self.change_node(pick(list(self.nodes)))
            case "p" if admitted := world.having("Admitted"):
                self.run_pods_of(pick(admitted))
            case "e" if pods := self.pods():
                world.api.kube.delete(POD, pick(pods), grace_seconds=0)

    def change_node(self, name):
        if (found := self.world.get(name, "Node")) is None:
            self.restore(name)
        elif self.random.random() < 0.5:
            self.world.delete(name, "Node")
        else:
            self.world.edit(
                name, "Node", spec={"unschedulable": not found["spec"].get("unschedulable")}
            )

    def restore(self, name):
        self.world.add(self.nodes[name])
        self.world.edit(name, "Node", status=self.nodes[name]["status"])

    def run_pods_of(self, name):
        """Nothing ends them with their Workload, so they often outlast it."""
        found = self.world.get(name)
        if not any(name in pod["metadata"].get("annotations", {}).values() for pod in self.pods()):
            for each in found["spec"]["podSets"]:
                for host in hosts_of(found)[each["name"]]:
                    self.run_pod(host, requests_of(each["template"]["spec"]), name)

    def run_pod(self, host, requests, workload=None):
        pod = bound_pod(next(self.pod_names), host, workload=workload)
        pod["spec"]["containers"][0]["resources"] = {"requests": dict(requests)}
        self.world.add(pod)
        self.world.deliver("Pod")  # No scheduler can count a pod of which it has not heard.

    def calm(self):
        for pod in self.pods():
            if "annotations" in pod["metadata"]:
                self.world.api.kube.delete(POD, pod, grace_seconds=0)
        super().calm()
        self.check_no_node_is_lost()


def play(seed):
    scenario = PlacementScenario(seed)
    scenario.storm()
    scenario.calm()
    scenario.check_against_a_recount()
    scenario.drain()
