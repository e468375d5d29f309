"""A change to each field of Kueue's kinds."""

from pathlib import Path

from tests.simulation.fields.scenario import Scenario
from tests.support.placement import HOST, RACK, pods, pool, topology
from tests.support.queues import (
    admission_check,
    cluster_queue,
    cohort,
    flavor,
    group,
    local_queue,
    pod_set,
    priority_class,
    with_conditions,
    workload,
)

_FLAVORS = [flavor(), flavor("spot")]
_LOCAL_QUEUES = [local_queue("ours"), local_queue("theirs")]
_QUEUE = [flavor(), cluster_queue("ours", cpu=2), local_queue("ours")]
_FAIR_SHARING = {"BATCHYARD_FAIR_SHARING": "true"}
_BY_USAGE = {"admissionMode": "UsageBasedAdmissionFairSharing"}
_WITH_HISTORY = {"BATCHYARD_KUEUE_CONFIG": str(Path(__file__).with_name("by_usage.yaml"))}
_TAINT = {"key": "spot", "value": "yes", "effect": "NoSchedule"}
_TAINT_PARTS = {"key": "other", "value": "no", "effect": "NoExecute"}
_QUOTA_CHANGES = {
    "spec.resourceGroups[].flavors[].name": "spot",
    "spec.resourceGroups[].flavors[].resources[].name": "memory",
    "spec.resourceGroups[].flavors[].resources[].nominalQuota": 0,
    "spec.resourceGroups[].flavors[].resources[].borrowingLimit": 0,
    "spec.resourceGroups[].flavors[].resources[].lendingLimit": 0,
}
_PREEMPTS = {"withinClusterQueue": "LowerPriority"}
_BORROWS = {"reclaimWithinCohort": "Any", "borrowWithinCohort": {"policy": "LowerPriority"}}
_ACTIVE_CHECK = admission_check("check") | {
    "status": {"conditions": with_conditions({}, Active=(True, "Active"))}
}
_BY_NAME = {"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": ["other"]}
_HIGH = {"group": "kueue.x-k8s.io", "kind": "WorkloadPriorityClass", "name": "high"}
_HIGH_IN_V1BETA1 = {
    "priorityClassName": "high",
    "priorityClassSource": "kueue.x-k8s.io/workloadpriorityclass",
}


def _ours(cpu=1, name="ours", **spec):
    return workload(name, "ours", cpu=cpu, **spec)


def _theirs(cpu):
    return workload("theirs", "theirs", cpu=cpu)


def _member(name, cpu=None, spot=None, **spec):
    flavors = {"default": {"cpu": cpu}} | ({} if spot is None else {"spot": {"cpu": spot}})
    return cluster_queue(name, group(**flavors), cohortName="all", **spec)


def _in_a_cohort(name, subject, changes, *later, theirs=2, **options):
    """The subject shares a cohort with the ClusterQueue `theirs`."""
    before = [*_FLAVORS, *_LOCAL_QUEUES, _member("theirs", theirs, spot=0)]
    return Scenario(name, subject, changes, before, list(later), **options)


SCENARIOS = [
    Scenario(
        "with a tolerated taint",
        flavor(nodeTaints=[_TAINT], tolerations=[_TAINT]),
        {
            "spec.nodeLabels": {"zone": "b"},
            **{f"spec.nodeTaints[].{part}": value for part, value in _TAINT_PARTS.items()},
            **{f"spec.tolerations[].{part}": value for part, value in _TAINT_PARTS.items()},
        },
        before=_QUEUE[1:],
        later=[workload("ours", "ours", pod_set({"cpu": 1}, pod={"nodeSelector": {"zone": "a"}}))],
    ),
    Scenario(
        "with a taint that is not tolerated",
        flavor(nodeTaints=[_TAINT], tolerations=[{"key": "spot"}]),
        {"spec.tolerations[].operator": "Exists"},
        before=_QUEUE[1:],
        later=[_ours()],
    ),
    _in_a_cohort(
        "that borrows and lends",
        _member("ours", 2),
        {
            **_QUOTA_CHANGES,
            "spec.resourceGroups[].coveredResources": ["memory"],
            "spec.cohortName": "other",
            "spec.stopPolicy": "Hold",
        },
        _ours(5),
        _theirs(3),
    ),
    Scenario(
        "from v1beta1",
        cluster_queue("ours", cpu=1),
        {"spec.cohort": "all", "spec.admissionChecks": ["check"]},
        before=[flavor(), local_queue("ours"), _member("theirs", 2), _ACTIVE_CHECK],
        later=[_ours(1, "within"), _ours(1, "borrows")],
    ),
    Scenario(
        "with a selector",
        cluster_queue("ours", cpu=2, namespaceSelector={"matchExpressions": [_BY_NAME]}),
        {
            "spec.namespaceSelector.matchLabels": {"team": "a"},
            "spec.namespaceSelector.matchExpressions[].operator": "In",
            "spec.namespaceSelector.matchExpressions[].values": ["default"],
            "spec.queueingStrategy": "StrictFIFO",
        },
        before=[flavor(), local_queue("ours")],
        later=[_ours(1, "first"), _ours(2, "large"), _ours(1, "small")],
    ),
    Scenario(
        "that needs a label",
        cluster_queue(
            "ours",
            cpu=2,
            namespaceSelector={"matchExpressions": [{"key": "team", "operator": "Exists"}]},
        ),
        {"spec.namespaceSelector.matchExpressions[].key": _BY_NAME["key"]},
        before=[flavor(), local_queue("ours")],
        later=[_ours()],
    ),
    Scenario(
        "with a check",
        cluster_queue(
            "ours",
            group(default={"cpu": 1}, spot={"cpu": 1}),
            admissionChecksStrategy={"admissionChecks": [{"name": "check"}]},
        ),
        {
            "spec.admissionChecksStrategy.admissionChecks[].name": "other",
            "spec.admissionChecksStrategy.admissionChecks[].onFlavors": ["spot"],
        },
        before=[*_FLAVORS, local_queue("ours"), _ACTIVE_CHECK],
        later=[_ours()],
    ),
    _in_a_cohort(
        "that may borrow or use another flavor",
        _member("ours", 1, spot=2),
        {"spec.flavorFungibility.whenCanBorrow": "TryNextFlavor"},
        _ours(2),
    ),
    _in_a_cohort(
        "that may preempt or use another flavor",
        _member("ours", 2, spot=2, preemption=_PREEMPTS),
        {"spec.flavorFungibility.whenCanPreempt": "MayStopSearch"},
        _ours(2),
        _ours(2, "urgent", priority=1),
        theirs=0,
    ),
    _in_a_cohort(
        "that may preempt or borrow",
        _member(
            "ours",
            0,
            spot=2,
            preemption=_PREEMPTS,
            flavorFungibility={"whenCanBorrow": "TryNextFlavor"},
        ),
        {"spec.flavorFungibility.preference": "PreemptionOverBorrowing"},
        _ours(2),
        _ours(2, "urgent", priority=1),
    ),
    _in_a_cohort(
        "that is full",
        _member("ours", 2),
        {"spec.preemption.withinClusterQueue": "LowerPriority"},
        _ours(2),
        _ours(2, "urgent", priority=1),
        theirs=0,
    ),
    _in_a_cohort(
        "that has lent its quota",
        _member("ours", 2),
        {"spec.preemption.reclaimWithinCohort": "Any"},
        _theirs(4),
        _ours(2),
    ),
    _in_a_cohort(
        "that preempts in order to borrow",
        _member("ours", 2, preemption=_BORROWS),
        {
            "spec.preemption.borrowWithinCohort.policy": "Never",
            "spec.preemption.borrowWithinCohort.maxPriorityThreshold": -1,
        },
        _theirs(4),
        _ours(3, priority=1),
    ),
    Scenario(
        "that has borrowed",
        _member("ours", 0),
        {"spec.preemption.reclaimable": False},
        before=[
            flavor(),
            *_LOCAL_QUEUES,
            _member("theirs", 2, preemption={"reclaimWithinCohort": "Any"}),
        ],
        later=[_ours(2), _theirs(2)],
    ),
    _in_a_cohort(
        "with fair sharing",
        _member("ours", 0),
        {"spec.fairSharing.weight": 2},
        _ours(2),
        settings=_FAIR_SHARING,
    ),
    Scenario(
        "that borrows and lends",
        cohort("all", group(default={"cpu": 2}), parentName="top"),
        {**_QUOTA_CHANGES, "spec.parentName": "other", "spec.fairSharing.weight": 2},
        before=[
            *_FLAVORS,
            *_LOCAL_QUEUES,
            _member("ours", 0),
            cluster_queue("theirs", cpu=2, cohortName="top"),
        ],
        later=[_ours(3), _theirs(5)],
        settings=_FAIR_SHARING,
    ),
    Scenario(
        "with a Workload",
        local_queue("ours"),
        {"spec.clusterQueue": "other", "spec.stopPolicy": "Hold"},
        before=_QUEUE[:2],
        later=[_ours()],
    ),
    Scenario(
        "that admits by usage",
        cluster_queue("ours", cpu=1, admissionScope=_BY_USAGE),
        {"spec.admissionScope.admissionMode": "NoAdmissionFairSharing"},
        before=[flavor(), local_queue("ours")],
        later=[_ours()],
        settings=_WITH_HISTORY,
    ),
    Scenario(
        "that competes by usage",
        local_queue("ours"),
        {"spec.fairSharing.weight": 0},
        before=[flavor(), local_queue("theirs", "ours"), _ours(), _theirs(1)],
        later=[cluster_queue("ours", cpu=1, admissionScope=_BY_USAGE)],
        settings=_WITH_HISTORY,
    ),
    Scenario(
        "with a Workload",
        priority_class("high", 1),
        {"value": 2},
        before=[*_QUEUE, _ours(3, priority=1, priorityClassRef=_HIGH)],
    ),
    Scenario(
        "with a level that is asked for",
        topology(RACK, HOST),
        {"spec.levels[].nodeLabel": "other"},
        before=[pool("default"), *_QUEUE[1:]],
        later=[workload("ours", "ours", pods(1, gpus=0, required=RACK))],
    ),
    Scenario(
        "with a Topology",
        pool("default"),
        {"spec.topologyName": "other"},
        before=[topology(), *_QUEUE[1:]],
        later=[_ours()],
    ),
    Scenario(
        "that is not active",
        admission_check("check"),
        {"spec.controllerName": "kueue.x-k8s.io/multikueue"},
        before=[flavor(), cluster_queue("ours", cpu=1, admissionChecks=["check"])],
    ),
    Scenario(
        "that fits",
        _ours(),
        {
            "spec.podSets[].name": "other",
            "spec.podSets[].template": pod_set({"cpu": 2})["template"],
            "spec.podSets[].count": 2,
            "spec.podSets[].topologyRequest": {"required": RACK},
            "spec.queueName": "other",
            "spec.active": False,
            "spec.maximumExecutionTimeSeconds": 5,
        },
        before=_QUEUE,
    ),
    Scenario(
        "that is too large",
        workload("ours", "ours", pod_set({"cpu": 1}, count=3)),
        {"spec.podSets[].minCount": 1},
        before=_QUEUE,
    ),
    Scenario(
        "that is preempted",
        _ours(2),
        {"spec.priority": 2},
        before=[flavor(), local_queue("ours"), cluster_queue("ours", cpu=2, preemption=_PREEMPTS)],
        later=[_ours(2, "urgent", priority=1)],
    ),
    Scenario(
        "whose class has another value",
        _ours(3, priority=1, priorityClassRef=_HIGH),
        {"spec.priorityClassRef.group": "scheduling.k8s.io", "spec.priorityClassRef.name": "other"},
        before=_QUEUE,
        later=[priority_class("high", 2)],
    ),
    Scenario(
        "from v1beta1",
        _ours(3, priority=1, **_HIGH_IN_V1BETA1),
        {
            "spec.priorityClassName": "other",
            "spec.priorityClassSource": "scheduling.k8s.io/priorityclass",
        },
        before=_QUEUE,
        later=[priority_class("high", 2)],
    ),
]
