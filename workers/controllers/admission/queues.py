"""What administrators have set up: queues, cohorts and flavors, checked and linked into trees."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple, TypeVar

import orjson

from shared.api.kueue.cluster_queue import CLUSTER_QUEUE, ClusterQueueSpec
from shared.api.kueue.cohort import COHORT, CohortSpec
from shared.api.kueue.common import GROUP, IN_USE_FINALIZER, FairSharing, ResourceGroup
from shared.api.kueue.resource_flavor import RESOURCE_FLAVOR, ResourceFlavorSpec
from shared.api.objects import full_name, is_being_deleted
from shared.api.quantities import parse_amount, parse_quantity
from shared.api.resources import Json, Resource
from shared.errors import Problem
from workers.controllers.admission.tree import Node, Pair, Quota, pair_of, split_pair

DEEPEST_COHORT = 32

NONSENSE = (Problem, ValueError, OverflowError)
"""What reading an object raises if its CRD let nonsense through, such as the year 99999."""

_UNREADABLE = "has a spec that cannot be read: its Events say why"

Spec = TypeVar("Spec")


@dataclass(frozen=True)
class Policy:
    """The deployment's settings."""

    fair_sharing: bool = False
    pods_ready_timeout_seconds: int = 1800
    requeue_backoff_seconds: int = 60
    requeue_limit: int | None = None


@dataclass(frozen=True)
class Objects:
    """Everything that admission reads, except Workloads and namespaces."""

    cluster_queues: Sequence[Json] = ()
    local_queues: Sequence[Json] = ()
    cohorts: Sequence[Json] = ()
    flavors: Sequence[Json] = ()
    checks: Sequence[Json] = ()
    priority_classes: Sequence[Json] = ()
    limit_ranges: Sequence[Json] = ()
    runtime_classes: Sequence[Json] = ()


class Cause(NamedTuple):
    """A condition's reason and message."""

    reason: str
    message: str


class Route(NamedTuple):
    """Where a LocalQueue leads."""

    cluster_queue: str
    stop_policy: str


@dataclass(eq=False)
class Queue:
    """A ClusterQueue."""

    obj: Json = field(repr=False)
    spec: ClusterQueueSpec = field(repr=False)
    node: Node
    obstacle: Cause | None
    """Why it is not active."""

    @property
    def name(self) -> str:
        return self.node.name

    @property
    def flavors(self) -> list[str]:
        return _flavors_of(self.spec.resource_groups)


class Setup:
    def __init__(self, objects: Objects, policy: Policy) -> None:
        self.objects = objects
        self.policy = policy
        self.unreadable: list[tuple[Resource, Json, Exception]] = []
        """Each stops only the queues that need it, and evicts nothing."""
        self.flavors = {
            full_name(obj): spec
            for obj in objects.flavors
            if (spec := self._read(RESOURCE_FLAVOR, obj, _read_flavor))
        }
        self.priorities: dict[str, int] = {
            full_name(obj): obj["value"] for obj in objects.priority_classes
        }
        self.overheads: dict[str, Json] = {
            full_name(obj): obj.get("overhead", {}).get("podFixed", {})
            for obj in objects.runtime_classes
        }
        self.limit_ranges: dict[str, list[Json]] = defaultdict(list)
        for obj in sorted(objects.limit_ranges, key=full_name):
            self.limit_ranges[obj["metadata"]["namespace"]] += obj["spec"].get("limits") or []
        self.routes = {
            full_name(obj): Route(spec.get("clusterQueue", ""), spec.get("stopPolicy", "None"))
            for obj in objects.local_queues
            for spec in [obj.get("spec", {})]
        }
        self.cohorts: dict[str, Node] = {}
        self.broken_cohorts: dict[str, Cause] = {}
        self._link_cohorts()
        self._checks = {full_name(obj): obj for obj in objects.checks}
        self.queues = {
            full_name(obj): self._queue(obj)
            for obj in sorted(objects.cluster_queues, key=full_name)
        }

    def queue_behind(self, local_queue: str) -> Queue | None:
        route = self.routes.get(local_queue)
        return self.queues.get(route.cluster_queue) if route else None

    def queues_under(self, root: Node) -> list[Queue]:
        return [queue for queue in self.queues.values() if queue.node.root is root]

    def _read(self, resource: Resource, obj: Json, read: Callable[[bytes], Spec]) -> Spec | None:
        try:
            return read(_spec_of(obj))
        except NONSENSE as error:
            self.unreadable.append((resource, obj, error))
            return None

    def _link_cohorts(self) -> None:
        parents: dict[str, str] = {}
        for obj in self.objects.cohorts:
            name, read = full_name(obj), self._read(COHORT, obj, _read_cohort)
            if read is None:
                self.broken_cohorts[name] = Cause("InvalidSpec", _UNREADABLE)
            spec, quotas, weight = read or (CohortSpec(), {}, 1)
            self.cohorts[name] = Node(name, quotas, weight)
            if spec.parent_name:
                parents[name] = spec.parent_name
        for name in sorted(parents):
            if fault := _fault_above(name, parents):
                self.broken_cohorts[name] = fault
            else:
                self.cohorts[name].join(self._cohort(parents[name]))

    def _cohort(self, name: str) -> Node:
        return self.cohorts.setdefault(name, Node(name))

    def _queue(self, obj: Json) -> Queue:
        read = self._read(CLUSTER_QUEUE, obj, _read_queue)
        spec, quotas, weight, flaw = read or (ClusterQueueSpec(), {}, 1, _UNREADABLE)
        node = Node(full_name(obj), quotas, weight)
        if spec.parent_name:
            node.join(self._cohort(spec.parent_name))
        return Queue(obj, spec, node, next(self._obstacles(obj, spec, flaw), None))

    def _obstacles(self, obj: Json, spec: ClusterQueueSpec, flaw: str | None) -> Iterator[Cause]:
        """In order of precedence. A message follows the queue's name."""
        if is_being_deleted(obj):
            yield Cause("Terminating", "is being deleted")
        if spec.stop_policy != "None":
            yield Cause("Stopped", f"is stopped by its stopPolicy, {spec.stop_policy}")
        if flaw:
            yield Cause("InvalidSpec", flaw)
        for flavor in _flavors_of(spec.resource_groups):
            if flavor not in self.flavors:
                yield Cause(
                    "FlavorNotFound", f"lists ResourceFlavor {flavor}, which does not exist"
                )
        yield from self._check_obstacles([rule.name for rule in spec.check_rules])
        if fault := self.broken_cohorts.get(spec.parent_name or ""):
            yield Cause(fault.reason, f"is in cohort {spec.parent_name}, which {fault.message}")

    def _check_obstacles(self, names: list[str]) -> Iterator[Cause]:
        for name in names:
            if name not in self._checks:
                message = f"lists AdmissionCheck {name}, which does not exist"
                yield Cause("AdmissionCheckNotFound", message)
        for name in names:
            conditions = self._checks[name].get("status", {}).get("conditions", [])
            if not any((each["type"], each["status"]) == ("Active", "True") for each in conditions):
                controller = self._checks[name]["spec"]["controllerName"]
                message = f"lists AdmissionCheck {name}, which {controller} has not set Active"
                if controller.startswith(f"{GROUP}/"):
                    message += " (batchyard does not serve MultiKueue or ProvisioningRequests)"
                yield Cause("AdmissionCheckInactive", message)


def has_finalizer(obj: Json) -> bool:
    return IN_USE_FINALIZER in obj["metadata"].get("finalizers", ())


def _fault_above(cohort: str, parents: Mapping[str, str]) -> Cause | None:
    chain = [cohort]
    while chain[-1] in parents:
        chain.append(parents[chain[-1]])
        if chain[-1] in chain[:-1]:
            return Cause("CohortCycle", f"has a cycle of parents: {' > '.join(chain)}")
        if len(chain) > DEEPEST_COHORT:
            return Cause("CohortTooDeep", f"is nested more than {DEEPEST_COHORT} deep")
    return None


def _spec_of(obj: Json) -> bytes:
    """As a key for the caches below: specs are read in every turn, and seldom change."""
    return orjson.dumps(obj.get("spec", {}))


@lru_cache(maxsize=4096)
def _read_flavor(spec: bytes) -> ResourceFlavorSpec:
    return ResourceFlavorSpec.read(orjson.loads(spec))


@lru_cache(maxsize=4096)
def _read_cohort(text: bytes) -> tuple[CohortSpec, Mapping[Pair, Quota], float]:
    spec = CohortSpec.read(orjson.loads(text))
    return spec, _quotas(spec.resource_groups), _weight(spec.fair_sharing)


@lru_cache(maxsize=4096)
def _read_queue(text: bytes) -> tuple[ClusterQueueSpec, Mapping[Pair, Quota], float, str | None]:
    spec = ClusterQueueSpec.read(orjson.loads(text))
    quotas = _quotas(spec.resource_groups)
    return spec, quotas, _weight(spec.fair_sharing), next(_flaws(spec, quotas), None)


def _quotas(groups: Sequence[ResourceGroup]) -> dict[Pair, Quota]:
    def limit(resource: str, quantity: int | str | None) -> int | None:
        return None if quantity is None else parse_amount(resource, quantity)

    return {
        pair_of(flavor.name, each.name): Quota(
            parse_amount(each.name, each.nominal_quota),
            limit(each.name, each.borrowing_limit),
            limit(each.name, each.lending_limit),
        )
        for group in groups
        for flavor in group.flavors
        for each in flavor.resources
    }


def _flaws(spec: ClusterQueueSpec, quotas: Mapping[Pair, Quota]) -> Iterator[str]:
    """What would cost too much to check in CEL."""
    flavors = _flavors_of(spec.resource_groups)
    resources = [name for group in spec.resource_groups for name in group.covered_resources]
    for kind, names in (("flavor", flavors), ("resource", resources)):
        for name, times in Counter(names).items():
            if times > 1:
                yield f"lists the {kind} {name} more than once in its resourceGroups"
    for pair, quota in quotas.items():
        if (quota.lending_limit or 0) > quota.nominal:
            flavor, resource = split_pair(pair)
            yield f"has a lendingLimit above its nominalQuota, for {resource} in flavor {flavor}"
    for rule in spec.check_rules:
        for flavor in rule.on_flavors:
            if flavor not in flavors:
                yield f"has no flavor {flavor}, which onFlavors names for the check {rule.name}"


def _flavors_of(groups: Sequence[ResourceGroup]) -> list[str]:
    return [flavor.name for group in groups for flavor in group.flavors]


def _weight(sharing: FairSharing | None) -> float:
    return float(parse_quantity(sharing.weight)) if sharing else 1
