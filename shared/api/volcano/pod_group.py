"""Volcano's PodGroup: `scheduling.volcano.sh/v1beta1`."""

from shared.api.crd import AGE, Column, Definition
from shared.api.model import Metadata, Model
from shared.api.resources import Json, Resource

POD_GROUP = Resource("scheduling.volcano.sh/v1beta1", "PodGroup", "podgroups")


class PodGroup(Model):
    """Shows a job of a Queue to vcctl. batchyard writes it, and acts on nothing in it."""

    metadata: Metadata
    spec: Json = {}
    status: Json = {}


DEFINITION = Definition(
    POD_GROUP,
    PodGroup,
    short_names=("pg", "podgroup-v1beta1"),
    columns=(
        Column("Status", ".status.phase"),
        Column("minMember", ".spec.minMember", "integer"),
        AGE,
        Column("Queue", ".spec.queue", wide=True),
    ),
    only_if_absent=True,
    status_subresource=False,
)
