"""Kueue's ResourceFlavor."""

from typing import Annotated, Literal

from pydantic import Field

from shared.api.kueue.common import API_VERSION, Name, Toleration, define
from shared.api.model import CelRule, Metadata, Model, Time
from shared.api.resources import Resource

RESOURCE_FLAVOR = Resource(API_VERSION, "ResourceFlavor", "resourceflavors", namespaced=False)


class Taint(Model):
    key: Annotated[str, Field(min_length=1, max_length=317)]
    value: Annotated[str, Field(max_length=63)] = ""
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"]
    time_added: Time | None = None


class ResourceFlavorSpec(Model):
    """The nodes that the flavor stands for."""

    node_labels: Annotated[dict[str, str], Field(max_length=8)] = {}
    """Pods that ask for other values cannot use the flavor. The rest get these as a selector."""
    node_taints: Annotated[list[Taint], Field(max_length=8)] = []
    """Only pods that tolerate these can use the flavor. PreferNoSchedule keeps nobody out."""
    tolerations: Annotated[
        list[Toleration],
        Field(max_length=8),
        CelRule(
            "self.all(t, has(t.key) && t.key != '' || has(t.operator) && t.operator == 'Exists')",
            "a toleration without a key needs the operator Exists",
        ),
        CelRule(
            "self.all(t, !has(t.operator) || t.operator != 'Exists' || t.?value.orValue('') == '')",
            "a toleration with the operator Exists takes no value",
        ),
        CelRule(
            "self.all(t, !has(t.tolerationSeconds) || has(t.effect) && t.effect == 'NoExecute')",
            "tolerationSeconds needs the effect NoExecute",
        ),
    ] = []
    """Added to the pods that use the flavor."""
    topology_name: Name | None = None
    """A Topology. With one, a Workload is admitted only if each pod has a node with room."""


class ResourceFlavor(Model):
    """A kind of node, such as spot machines or one model of GPU."""

    metadata: Metadata
    spec: ResourceFlavorSpec = ResourceFlavorSpec()


DEFINITION = define(RESOURCE_FLAVOR, ResourceFlavor, ("rf", "flavor", "flavors"))
