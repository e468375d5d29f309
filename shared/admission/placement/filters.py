"""Which nodes a pod may run on: the part of the cluster's scheduler that placement repeats."""

from collections.abc import Mapping
from functools import lru_cache

import orjson

from shared.admission.placement.demand import NodeFilter
from shared.admission.placement.nodes import NodeInfo
from shared.admission.pods import Pod, meets
from shared.api.kueue.resource_flavor import ResourceFlavorSpec
from shared.api.objects import pick
from shared.api.resources import Json


def node_filter(template: Json, flavors: Mapping[str, ResourceFlavorSpec]) -> NodeFilter:
    """Takes a trimmed template that can be read."""
    spec = pick(template["spec"], "nodeSelector", "affinity", "tolerations")
    given = {name: flavor.to_json() for name, flavor in flavors.items()}
    return _read(orjson.dumps([spec, given], option=orjson.OPT_SORT_KEYS).decode())


@lru_cache(maxsize=1024)
def _read(key: str) -> NodeFilter:
    spec, given = orjson.loads(key)
    added = [each for flavor in given.values() for each in flavor.get("tolerations", ())]
    pod = Pod.read(spec | {"tolerations": [*spec.get("tolerations", ()), *added]})
    return NodeFilter(key, pod, {name: ResourceFlavorSpec.read(f) for name, f in given.items()})


def is_of_flavors(node: NodeInfo, wanted: NodeFilter) -> bool:
    return all(each.node_labels.items() <= node.labels.items() for each in wanted.flavors.values())


def suits(node: NodeInfo, wanted: NodeFilter) -> bool:
    """Whether or not the node is ready, and has room."""
    return is_of_flavors(node, wanted) and not objection(node, wanted)


def objection(node: NodeInfo, wanted: NodeFilter) -> str:
    """Why one of the flavors' nodes does not suit the pod, worded to follow the node's name."""
    if untolerated := untolerated_taint(node, wanted):
        return untolerated
    pod = wanted.pod
    if not pod.node_selector.items() <= node.labels.items():
        return "does not match the nodeSelector"
    required = pod.affinity.node_affinity.required_during_scheduling_ignored_during_execution
    fields = {"metadata.name": node.name}
    if required.node_selector_terms and not any(
        (term.match_expressions or term.match_fields)
        and all(meets(node.labels, e.key, e.operator, e.values) for e in term.match_expressions)
        and all(meets(fields, e.key, e.operator, e.values) for e in term.match_fields)
        for term in required.node_selector_terms
    ):
        return "does not meet the node affinity"
    return ""


def untolerated_taint(node: NodeInfo, wanted: NodeFilter) -> str:
    for taint in node.taints:
        if not any(each.tolerates_for_ever(taint) for each in wanted.pod.tolerations):
            return f"has the taint {taint.key}"
    return ""
