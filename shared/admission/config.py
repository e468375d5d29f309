"""The queues, cohorts and flavors that administrators set up, checked and linked into trees."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple, TypeVar

import orjson
from pydantic import with_config
from pydantic.alias_generators import to_camel

from shared.admission.min_runtime import read_min_runtime
from shared.admission.quota import (
    FlavorResource,
    Quota,
    QuotaNode,
    flavor_resource,
    split_flavor_resource,
)
from shared.api.kueue.admission_check import ADMISSION_CHECK
from shared.api.kueue.backfill import read_backfill
from shared.api.kueue.cluster_queue import CLUSTER_QUEUE, ClusterQueueSpec, LabelSelector
from shared.api.kueue.cohort import COHORT, CohortSpec
from shared.api.kueue.common import GROUP, IN_USE_FINALIZER, FairSharing, ResourceGroup
from shared.api.kueue.configuration import (
    BOTH_STRATEGIES,
    AdmissionFairSharing,
    PreemptionStrategy,
    Resources,
)
from shared.api.kueue.local_queue import LOCAL_QUEUE
from shared.api.kueue.priority_class import WORKLOAD_PRIORITY_CLASS
from shared.api.kueue.resource_flavor import RESOURCE_FLAVOR, ResourceFlavorSpec
from shared.api.kueue.topology import HOSTNAME_LABEL, TOPOLOGY, TopologySpec
from shared.api.objects import full_name, is_being_deleted
from shared.api.quantities import parse_amount, parse_quantity
from shared.api.resources import LIMIT_RANGE, RUNTIME_CLASS, Json, Resource
from shared.errors import Problem

CONFIG_RESOURCES = (
    *(CLUSTER_QUEUE, LOCAL_QUEUE, COHORT, RESOURCE_FLAVOR, ADMISSION_CHECK),
    *(WORKLOAD_PRIORITY_CLASS, LIMIT_RANGE, RUNTIME_CLASS, TOPOLOGY),
)
DEEPEST_COHORT = 32

READ_ERRORS = (Problem, ValueError, OverflowError)
"""What reading an object raises if its CRD let a bad value through, such as the year 99999."""

_UNREADABLE = "has a spec that cannot be read: its Events say why"

Spec = TypeVar("Spec")


@with_config({"alias_generator": to_camel})
@dataclass(frozen=True)
class AdmissionSettings:
    """The deployment's settings. Each ClusterQueue's status reports them to the command line."""

    fair_sharing: bool = False
    preemption_strategies: tuple[PreemptionStrategy, ...] = BOTH_STRATEGIES
    admission_fair_sharing: AdmissionFairSharing | None = None
    pods_ready_timeout_seconds: int = 1800
    recovery_timeout_seconds: int | None = None
    """For pods that were ready once. None means the same as the first timeout."""
    block_admission: bool = False
    requeue_by_creation: bool = False
    requeue_backoff_seconds: int = 60
    requeue_backoff_max_seconds: int = 3600
    requeue_limit: int | None = None
    resources: Resources = field(default_factory=Resources)
    namespaces: tuple[str, ...] = ()
    """Those that are served. None are named if all are."""


class Cause(NamedTuple):
    """A condition's reason and message."""

    reason: str
    message: str


class LocalQueueInfo(NamedTuple):
    cluster_queue: str
    stop_policy: str


@dataclass(eq=False)
class ClusterQueueInfo:
    spec: ClusterQueueSpec = field(repr=False)
    node: QuotaNode
    inactive: Cause | None
    """Why it is not active."""
    is_deleted: bool
    has_finalizer: bool
    local_queues: list[str] = field(default_factory=list)
    min_runtime: float = 0
    backfills: bool = False
    invalid_annotations: list[str] = field(default_factory=list)
    """A sentence for each that has no effect. The queue stays active, and its status says them."""

    @property
    def name(self) -> str:
        return self.node.name

    @property
    def is_strict(self) -> bool:
        """Nobody passes a Workload that does not fit. Backfill replaces either strategy."""
        return self.spec.queueing_strategy == "StrictFIFO" and not self.backfills

    @property
    def flavors(self) -> list[str]:
        return _flavors_of(self.spec.resource_groups)

    def checks_for(self, flavors: Set[str] | None) -> list[str]:
        """Before flavors are chosen, only the checks that apply whichever they will be."""

        def applies(on_flavors: Set[str]) -> bool:
            return (
                on_flavors >= set(self.flavors) if flavors is None else bool(on_flavors & flavors)
            )

        rules = self.spec.check_rules
        return sorted({r.name for r in rules if not r.on_flavors or applies(set(r.on_flavors))})

    @property
    def asks_by_usage(self) -> bool:
        scope = self.spec.admission_scope
        return scope is not None and scope.admission_mode == "UsageBasedAdmissionFairSharing"

    @property
    def selects_by_label(self) -> bool:
        return self.spec.namespace_selector not in (None, LabelSelector())


class QueueConfig:
    def __init__(
        self, objects: Mapping[Resource, Mapping[str, Json]], resources: Resources
    ) -> None:
        """Takes the objects of each of `CONFIG_RESOURCES`, by `namespace/name` or by name."""
        self.resources = resources
        self.unreadable: list[tuple[Resource, Json, Exception]] = []
        """Each of these stops only the queues that need it, and evicts nothing."""
        self.flavors = {
            name: spec
            for name, obj in objects[RESOURCE_FLAVOR].items()
            if (spec := self._read(RESOURCE_FLAVOR, obj, _read_flavor))
        }
        self.levels: dict[str, tuple[str, ...]] = {}
        """By flavor, for those whose Topology exists. The last level is always the host."""
        self.above_hosts: set[str] = set()
        """The flavors whose Topology itself does not end with the host."""
        self._link_topologies(objects[TOPOLOGY])
        self.priorities: dict[str, int] = {
            name: obj["value"] for name, obj in objects[WORKLOAD_PRIORITY_CLASS].items()
        }
        self.overheads: dict[str, Json] = {
            name: obj.get("overhead", {}).get("podFixed", {})
            for name, obj in objects[RUNTIME_CLASS].items()
        }
        self.limit_ranges: dict[str, list[Json]] = defaultdict(list)
        for _, obj in sorted(objects[LIMIT_RANGE].items()):
            self.limit_ranges[obj["metadata"]["namespace"]] += obj["spec"].get("limits") or []
        self.cohorts: dict[str, QuotaNode] = {}
        self.broken_cohorts: dict[str, Cause] = {}
        self._link_cohorts(objects[COHORT])
        self._checks = objects[ADMISSION_CHECK]
        self.queues = {
            name: self._queue(obj) for name, obj in sorted(objects[CLUSTER_QUEUE].items())
        }
        self.trees: dict[QuotaNode, list[ClusterQueueInfo]] = defaultdict(list)
        """The ClusterQueues under each root."""
        for queue in self.queues.values():
            self.trees[queue.node.root].append(queue)
        self.local_queues: dict[str, LocalQueueInfo] = {}
        for name, obj in sorted(objects[LOCAL_QUEUE].items()):
            self._link_local_queue(name, obj.get("spec", {}))
        self.finalizer_changes = [
            (resource, name)
            for resource in (CLUSTER_QUEUE, RESOURCE_FLAVOR, ADMISSION_CHECK, TOPOLOGY)
            for name, obj in sorted(objects[resource].items())
            if has_finalizer(obj) == is_being_deleted(obj)
        ]
        """The objects that need our finalizer, and the deleted ones that it still holds."""

    def cluster_queue_of(self, local_queue: str) -> ClusterQueueInfo | None:
        found = self.local_queues.get(local_queue)
        return self.queues.get(found.cluster_queue) if found else None

    def places(self, queue: ClusterQueueInfo) -> bool:
        """Whether one of its flavors has a Topology."""
        return bool(self.levels and self.levels.keys() & queue.flavors)

    def _link_local_queue(self, name: str, spec: Json) -> None:
        info = LocalQueueInfo(spec.get("clusterQueue", ""), spec.get("stopPolicy", "None"))
        self.local_queues[name] = info
        if queue := self.queues.get(info.cluster_queue):
            queue.local_queues.append(name)

    def _read(self, resource: Resource, obj: Json, read: Callable[[bytes], Spec]) -> Spec | None:
        try:
            return read(_spec_of(obj))
        except READ_ERRORS as error:
            self.unreadable.append((resource, obj, error))
            return None

    def _link_topologies(self, topologies: Mapping[str, Json]) -> None:
        read = {name: self._read(TOPOLOGY, obj, _read_levels) for name, obj in topologies.items()}
        for name, flavor in self.flavors.items():
            if levels := read.get(flavor.topology_name or ""):
                self.levels[name] = tuple(dict.fromkeys([*levels, HOSTNAME_LABEL]))
                self.above_hosts.update([] if HOSTNAME_LABEL in levels else [name])

    def _link_cohorts(self, cohorts: Mapping[str, Json]) -> None:
        parents: dict[str, str] = {}
        for name, obj in cohorts.items():
            read = self._read(COHORT, obj, _read_cohort)
            if read is None:
                self.broken_cohorts[name] = Cause("InvalidSpec", _UNREADABLE)
            spec, quotas, weight = read or (CohortSpec(), {}, 1)
            self.cohorts[name] = QuotaNode(name, quotas, weight)
            if spec.parent_name:
                parents[name] = spec.parent_name
        for name in sorted(parents):
            if fault := _fault_above(name, parents):
                self.broken_cohorts[name] = fault
            else:
                self.cohorts[name].join(self._cohort(parents[name]))

    def _cohort(self, name: str) -> QuotaNode:
        return self.cohorts.setdefault(name, QuotaNode(name))

    def _queue(self, obj: Json) -> ClusterQueueInfo:
        read = self._read(CLUSTER_QUEUE, obj, _read_queue)
        spec, quotas, weight, flaw = read or (ClusterQueueSpec(), {}, 1, _UNREADABLE)
        node = QuotaNode(full_name(obj), quotas, weight)
        if spec.parent_name:
            node.join(self._cohort(spec.parent_name))
        inactive = next(self._why_inactive(obj, spec, flaw), None)
        queue = ClusterQueueInfo(spec, node, inactive, is_being_deleted(obj), has_finalizer(obj))
        annotations = obj["metadata"].get("annotations", {})
        try:
            queue.min_runtime = read_min_runtime(annotations)
        except Problem as problem:
            queue.invalid_annotations.append(str(problem))
        try:
            queue.backfills = read_backfill(annotations)
        except Problem as problem:
            queue.invalid_annotations.append(str(problem))
        return queue

    def _why_inactive(self, obj: Json, spec: ClusterQueueSpec, flaw: str | None) -> Iterator[Cause]:
        """In order of precedence. Each message is worded to follow the queue's name."""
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
        yield from self._inactive_checks([rule.name for rule in spec.check_rules])
        if fault := self.broken_cohorts.get(spec.parent_name or ""):
            yield Cause(fault.reason, f"is in cohort {spec.parent_name}, which {fault.message}")

    def _inactive_checks(self, names: list[str]) -> Iterator[Cause]:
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


def configured_part(resource: Resource, obj: Json | None) -> Json | None:
    """Leaves out the status that batchyard itself reports, so that a report changes nothing."""
    if obj is None:
        return None
    status = obj.get("status") if resource == ADMISSION_CHECK else None
    return obj | {"metadata": obj["metadata"] | {"resourceVersion": ""}, "status": status}


def has_finalizer(obj: Json) -> bool:
    return IN_USE_FINALIZER in obj["metadata"].get("finalizers", ())


def finalizer_patch(obj: Json, *, wanted: bool) -> Json:
    others = [each for each in obj["metadata"].get("finalizers", ()) if each != IN_USE_FINALIZER]
    return {"metadata": {"finalizers": [*others, IN_USE_FINALIZER] if wanted else others}}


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
    """As a key for the caches below, so that a change to one object parses no other again."""
    return orjson.dumps(obj.get("spec", {}))


@lru_cache(maxsize=4096)
def _read_flavor(spec: bytes) -> ResourceFlavorSpec:
    return ResourceFlavorSpec.read(orjson.loads(spec))


def _read_levels(spec: bytes) -> list[str]:
    return [level.node_label for level in TopologySpec.read(orjson.loads(spec)).levels]


@lru_cache(maxsize=4096)
def _read_cohort(text: bytes) -> tuple[CohortSpec, Mapping[FlavorResource, Quota], float]:
    spec = CohortSpec.read(orjson.loads(text))
    return spec, _quotas(spec.resource_groups), _weight(spec.fair_sharing)


@lru_cache(maxsize=4096)
def _read_queue(
    text: bytes,
) -> tuple[ClusterQueueSpec, Mapping[FlavorResource, Quota], float, str | None]:
    spec = ClusterQueueSpec.read(orjson.loads(text))
    quotas = _quotas(spec.resource_groups)
    return spec, quotas, _weight(spec.fair_sharing), next(_flaws(spec, quotas), None)


def _quotas(groups: Sequence[ResourceGroup]) -> dict[FlavorResource, Quota]:
    def limit(resource: str, quantity: int | str | None) -> int | None:
        return None if quantity is None else parse_amount(resource, quantity)

    return {
        flavor_resource(flavor.name, each.name): Quota(
            parse_amount(each.name, each.nominal_quota),
            limit(each.name, each.borrowing_limit),
            limit(each.name, each.lending_limit),
        )
        for group in groups
        for flavor in group.flavors
        for each in flavor.resources
    }


def _flaws(spec: ClusterQueueSpec, quotas: Mapping[FlavorResource, Quota]) -> Iterator[str]:
    """The mistakes that would cost too much for the CRD's CEL rules to find."""
    flavors = _flavors_of(spec.resource_groups)
    resources = [name for group in spec.resource_groups for name in group.covered_resources]
    for kind, names in (("flavor", flavors), ("resource", resources)):
        for name, times in Counter(names).items():
            if times > 1:
                yield f"lists the {kind} {name} more than once in its resourceGroups"
    for pair, quota in quotas.items():
        if (quota.lending_limit or 0) > quota.nominal:
            flavor, resource = split_flavor_resource(pair)
            yield f"has a lendingLimit above its nominalQuota, for {resource} in flavor {flavor}"
    for rule in spec.check_rules:
        for flavor in rule.on_flavors:
            if flavor not in flavors:
                yield f"has no flavor {flavor}, which onFlavors names for the check {rule.name}"


def _flavors_of(groups: Sequence[ResourceGroup]) -> list[str]:
    return [flavor.name for group in groups for flavor in group.flavors]


def _weight(sharing: FairSharing | None) -> float:
    return float(parse_quantity(sharing.weight)) if sharing else 1
