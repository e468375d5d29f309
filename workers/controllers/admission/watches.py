"""What admission watches. All of it belongs to one key."""

from collections.abc import Callable

from shared.admission.config import CONFIG_RESOURCES
from shared.admission.placement.nodes import takes_room, trim_node, trim_pod
from shared.admission.workloads import is_finished, trim_unserved, trim_workload
from shared.api.kueue.workload import WORKLOAD
from shared.api.objects import pick
from shared.api.resources import NODE, POD, Json, Resource
from shared.settings import settings
from shared.store.keys import Key
from workers.controllers.admission.usage.runs import trim_run
from workers.runtime.controller import Watch
from workers.runtime.namespaces import NAMESPACES
from workers.runtime.topologies import TopologyWatch

NAME = "quota"
KEY = Key(NAME)

_METADATA = ("name", "namespace", "uid", "generation", "deletionTimestamp", "finalizers")


def _trim_config(obj: Json) -> Json:
    metadata = pick(obj["metadata"], *_METADATA, "resourceVersion")
    annotations = obj["metadata"].get("annotations", {})
    if ours := {key: text for key, text in annotations.items() if key.startswith("batchyard.io/")}:
        metadata["annotations"] = ours
    return {"metadata": metadata} | pick(obj, "spec", "status", "value", "overhead")


def _watch(resource: Resource, trim: Callable[[Json], Json]) -> Watch:
    return Watch(f"{NAME}/{resource.plural}", resource, trim, lambda _: [KEY])


def _trim_workload(obj: Json) -> Json:
    is_served = settings().scope.covers(obj["metadata"]["namespace"])
    return trim_workload(obj) | trim_run(obj) if is_served else trim_unserved(obj)


# ClusterQueues are in no namespace, so quota that is held outside ours counts too.
WORKLOADS = Watch(
    f"{NAME}/workloads",
    WORKLOAD,
    _trim_workload,
    lambda obj: [] if is_finished(obj) else [KEY],
    in_every_namespace=True,
)
CONFIG_WATCHES = (
    *(_watch(resource, _trim_config) for resource in CONFIG_RESOURCES),
    NAMESPACES,
)
# Every pod takes room on its node, whoever it belongs to.
NODE_WATCHES = (
    TopologyWatch(f"{NAME}/nodes", NODE, trim_node, lambda _: [KEY], listed_for=KEY),
    TopologyWatch(
        f"{NAME}/pods",
        POD,
        trim_pod,
        lambda obj: [KEY] if takes_room(obj) else [],
        in_every_namespace=True,
        listed_for=KEY,
    ),
)
