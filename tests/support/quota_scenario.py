"""A random tree of queues, and random things that happen to it.

Limits are checked on the API's objects at every write, by arithmetic of this file's own.
"""

import copy
import itertools
import json
import random
from collections import Counter
from contextlib import suppress

from shared.errors import Problem, Unreachable
from shared.kube.errors import ApiError
from tests.support.queues import (
    cluster_queue,
    cohort,
    flavor,
    group,
    is_true,
    local_queue,
    pod_set,
    workload,
)
from tests.support.quota_world import WATCHES, Store, World

FLAVORS, RESOURCES = ("a", "b"), ("gpu", "disk")


class Scenario:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.parents, self.quotas, self.queues = {}, {}, {}
        self.world = World(
            *map(flavor, FLAVORS), fair_sharing=seed % 3 == 0, pods_ready_timeout_seconds=0
        )
        self.world.api.on_change = self.check_change
        self.names = (f"w{number}" for number in itertools.count())
        self.late, self.snapshot, self.slow = [], None, False
        self.plant_tree()

    def plant_tree(self):
        pick = self.random.choice
        cohorts = [f"c{number}" for number in range(pick((1, 1, 2, 3)))]
        for index, name in enumerate(cohorts):
            parent = pick(cohorts[:index]) if index else None
            spec = {"parentName": parent} if parent else {}
            self.world.add(cohort(name, self.quota(name, parent, pick((0, 0, 3))), **spec))
        for name in (f"q{number}" for number in range(self.random.randint(2, 4))):
            parent, reclaim = (
                pick([*cohorts * 4, None]),
                pick(("Never", "LowerPriority", "Any", "Any")),
            )
            borrow = "Never" if reclaim == "Never" else pick(("Never", "LowerPriority"))
            self.queues[name] = cluster_queue(
                name,
                self.quota(name, parent, 6),
                cohortName=parent,
                queueingStrategy=pick(("BestEffortFIFO", "BestEffortFIFO", "StrictFIFO")),
                fairSharing={"weight": pick((1, 1, 2, 0))},
                flavorFungibility={
                    when: pick(("MayStopSearch", "TryNextFlavor"))
                    for when in ("whenCanBorrow", "whenCanPreempt")
                },
                preemption={
                    "withinClusterQueue": pick(
                        ("Never", "LowerPriority", "LowerOrNewerEqualPriority")
                    ),
                    "reclaimWithinCohort": reclaim,
                    "borrowWithinCohort": {"policy": borrow},
                },
            )
            self.world.add(self.queues[name])
            self.world.add(local_queue(name))

    def quota(self, name, parent, most):
        def limit(most):
            return self.random.randint(0, most) if parent and self.random.random() < 0.2 else None

        self.parents[name] = parent
        for pair in itertools.product(FLAVORS, RESOURCES):
            nominal = self.random.randint(0, most)
            self.quotas[name, pair] = (nominal, limit(4), limit(nominal))
        return group(**{f: {r: self.quotas[name, (f, r)] for r in RESOURCES} for f in FLAVORS})

    # The independent count.

    def usage(self):
        used = Counter()
        for each in self.world.workloads().values():
            admission = each.get("status", {}).get("admission", {})
            for assignment in admission.get("podSetAssignments", ()):
                for resource, amount in assignment["resourceUsage"].items():
                    pair = assignment["flavors"][resource], resource
                    used[admission["clusterQueue"], pair] += int(amount)
        return used

    def within_limits(self, used):
        def spare(name, pair):
            """What the subtree offers its parent. Negative, it is what it borrows."""
            nominal, borrowing, lending = self.quotas[name, pair]
            children = [child for child, parent in self.parents.items() if parent == name]
            balance = nominal - used[name, pair] + sum(spare(child, pair) for child in children)
            if -balance > (
                0 if self.parents[name] is None else 99 if borrowing is None else borrowing
            ):
                raise OverflowError
            return balance if lending is None else min(balance, lending)

        try:
            for name, pair in self.quotas:
                if self.parents[name] is None:
                    spare(name, pair)
        except OverflowError:
            return False
        return True

    def check_change(self, kind, old, new):
        if kind == "Workload" and new and "admission" in new.get("status", {}):
            assert self.within_limits(self.usage()), "a limit is exceeded"
            queue = new["status"]["admission"]["clusterQueue"]
            assert is_true(new, "Finished") or self.world.get(queue, "ClusterQueue"), "no queue"
        if kind == "ClusterQueue" and new is None:
            held = {queue for queue, _ in self.usage()}
            assert old["metadata"]["name"] not in held, "a queue went with its work"

    def fits(self, pending):
        queue, sets = pending["spec"]["queueName"], pending["spec"]["podSets"]
        for choice in itertools.product(FLAVORS, repeat=len(sets)):
            used = self.usage()
            for each, chosen in zip(sets, choice, strict=True):
                for name, amount in each["template"]["spec"]["containers"][0]["resources"][
                    "requests"
                ].items():
                    used[queue, (chosen, name)] += amount * each.get("minCount", each["count"])
            if self.within_limits(used):
                return True
        return False

    # What happens.

    def arrive(self):
        def pods(name):
            names = self.random.choice((RESOURCES[:1], RESOURCES[:1], RESOURCES))
            requests = {resource: self.random.randint(1, 3) for resource in names}
            return pod_set(requests, self.random.randint(1, 2), name)

        sets = [pods(name) for name in self.random.choice(("x", "x", "x", "xy"))]
        if self.random.random() < 0.1:
            sets[0] |= {"count": 4, "minCount": 1}
        name, queue = next(self.names), self.random.choice(list(self.queues))
        owner = self.random.choice((name, name, None))
        self.world.add(
            workload(name, queue, *sets, priority=self.random.randint(0, 2), owner=owner)
        )
        self.world.api.now += self.random.choice((0, 1))

    def evicted(self):
        return [n for n in self.world.having("Evicted") if n in self.world.having("QuotaReserved")]

    def act(self):
        world, pick = self.world, self.random.choice
        match pick("aaaaaffdrrq"):
            case "a":
                self.arrive()
            case "f" if admitted := world.having("Admitted"):
                world.finish(pick(admitted))
            case "d" if everyone := list(world.workloads()):
                world.delete(pick(everyone))
            case "r" if evicted := self.evicted():
                world.release(pick(evicted))
            case "q":
                self.delete_or_restore(pick(list(self.queues)))

    def delete_or_restore(self, name):
        # A queue that leaves takes its quota along, so only a lone one keeps the limits still.
        if self.world.get(name, "ClusterQueue") is None:
            self.world.add(self.queues[name])
        elif self.parents[name] is None:
            self.world.delete(name, "ClusterQueue")

    def unreliably(self, kind, write):
        fault = self.random.choice(["refuse", "lose", "land", "delay", *[None] * 12])
        if kind == "Workload" and self.slow:
            fault = "delay"
        if fault == "refuse":
            raise ApiError(403, "refused")
        if fault is None:
            return write()
        if fault == "land":
            write()
        if fault == "delay":
            self.late.append(write)
        raise Unreachable("timed out")

    def disturb(self):
        world = self.world
        self.slow = self.random.random() < 0.2
        match self.random.randrange(20):
            case 0:
                world.store = Store()
                world.relist()
            case 1:
                self.snapshot = copy.deepcopy(world.store)
            case 2 if self.snapshot:
                world.store, self.snapshot = self.snapshot, None
                with suppress(Problem):
                    world.turn()  # Before any watcher has noticed.
                world.relist()
            case 3 | 4 | 5 if self.late:
                for write in self.random.sample(self.late, (len(self.late) + 1) // 2):
                    self.late.remove(write)
                    with suppress(Problem):
                        write()

    def storm(self, steps=60):
        world = self.world
        world.settle()
        world.api.intercept = self.unreliably
        for _ in range(steps):
            self.act()
            self.disturb()
            for kind in WATCHES:
                world.deliver(kind, self.random.choice((0, 1, None, None)))
            with suppress(Problem):
                world.turn(commit=self.random.random() > 0.05)
        world.api.intercept = lambda kind, write: write()
        world.again = True  # As after any failed turn.

    def calm(self):
        """Nobody arrives or finishes, and every victim stops. Preemption must come to an end."""
        for _ in range(40):
            self.world.settle(31)
            if not (evicted := self.evicted()):
                return
            for name in self.random.sample(evicted, self.random.randint(1, len(evicted))):
                self.world.release(name)
        raise AssertionError("preemption goes round in circles")

    def check_nothing_that_fits_waits(self):
        world = self.world
        waiting = [w for w in world.workloads().values() if not is_true(w, "QuotaReserved")]
        waiting.sort(
            key=lambda w: (
                -w["spec"]["priority"],
                w["metadata"]["creationTimestamp"],
                w["metadata"]["name"],
            )
        )
        strict = {
            n for n, q in self.queues.items() if q["spec"]["queueingStrategy"] == "StrictFIFO"
        }
        held_up = set()
        for each in waiting:
            name = each["spec"]["queueName"]
            queue = world.get(name, "ClusterQueue")
            if queue and "deletionTimestamp" not in queue["metadata"] and name not in held_up:
                # While work runs, a strict head may keep its quota from borrowers.
                withheld = self.usage() and any(
                    w["spec"]["queueName"] in strict - {name} for w in waiting
                )
                assert withheld or not self.fits(each), (
                    f"{each['metadata']['name']} fits, and waits"
                )
            held_up |= strict & {name}

    def check_against_a_recount(self):
        def contents(store):
            return {
                (table, name): json.loads(text)
                for table, rows in store.tables.items()
                for name, text in rows.items()
                if table not in ("progress", "metrics", "spans")
            }

        world = self.world
        kept, world.store = world.store, Store()
        world.api.writes.clear()
        world.relist()
        world.settle(2)
        assert contents(world.store) == contents(kept)
        assert world.api.writes == [], "a rebuild found something left undone"
        world.store = kept

    def drain(self):
        for _ in range(100):
            self.calm()
            self.check_nothing_that_fits_waits()
            if not (running := self.world.having("QuotaReserved")):
                return
            for name in self.random.sample(running, (len(running) + 1) // 2):
                self.world.finish(name)
