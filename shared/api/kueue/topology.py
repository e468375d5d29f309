"""Kueue's Topology, and how a pod set asks for a place in one."""

from typing import Annotated

from pydantic import Field

from shared.api.kueue.common import API_VERSION, define
from shared.api.model import CelRule, Metadata, Model
from shared.api.resources import Resource

TOPOLOGY = Resource(API_VERSION, "Topology", "topologies", namespaced=False)

HOSTNAME_LABEL = "kubernetes.io/hostname"
TIER_PREFIX = "tier:"
"""A level may be given as `tier:N`, which is N levels above the host. No label has a colon."""

_LABEL_KEY = (
    r"^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?"
    r"[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$"
)
_ENDS_WITH_HOST = "{0}[size({0}) - 1].nodeLabel == '" + HOSTNAME_LABEL + "'"


class Level(Model):
    node_label: Annotated[str, Field(max_length=316, pattern=_LABEL_KEY)]
    """Nodes that share its value, and those of the levels above, form one domain."""


class TopologySpec(Model):
    """How nodes are grouped."""

    levels: Annotated[
        list[Level],
        Field(min_length=1, max_length=16),
        CelRule(
            "self.all(a, self.exists_one(b, a.nodeLabel == b.nodeLabel))",
            "a nodeLabel is listed twice",
        ),
        CelRule(
            f"""self.all(a, a.nodeLabel != '{HOSTNAME_LABEL}')
                || {_ENDS_WITH_HOST.format("self")}""",
            f"{HOSTNAME_LABEL} can only be the last level",
        ),
        CelRule(
            f"""self == oldSelf
                || {_ENDS_WITH_HOST.format("self")} && {_ENDS_WITH_HOST.format("oldSelf")}""",
            f"can be changed only if the last level is {HOSTNAME_LABEL}, before and after",
        ),
    ]
    """The widest first, such as a block, a rack and kubernetes.io/hostname."""


class Topology(Model):
    """The levels of a data centre. A ResourceFlavor that names it admits only what nodes hold."""

    metadata: Metadata
    spec: TopologySpec


class SliceConstraint(Model):
    topology: str
    size: int


class TopologyRequest(Model):
    """A pod set's `topologyRequest`. The CRD takes any, so that status can say what is wrong."""

    required: str = ""
    preferred: str = ""
    unconstrained: bool | None = None
    pod_set_group_name: str = ""
    pod_set_slice_required_topology: str = ""
    pod_set_slice_size: int | None = None
    podset_slice_required_topology_constraints: list[SliceConstraint] = []
    pod_index_label: str = ""
    sub_group_index_label: str = ""
    sub_group_count: int | None = None


DEFINITION = define(TOPOLOGY, Topology, ("topo",))
