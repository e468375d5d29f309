"""What admission watches. All of it belongs to one key."""

from collections.abc import Callable

from shared.admission.workloads import is_finished, trim_unserved, trim_workload
from shared.api.kueue.admission_check import ADMISSION_CHECK
from shared.api.kueue.cluster_queue import CLUSTER_QUEUE
from shared.api.kueue.cohort import COHORT
from shared.api.kueue.local_queue import LOCAL_QUEUE
from shared.api.kueue.priority_class import WORKLOAD_PRIORITY_CLASS
from shared.api.kueue.resource_flavor import RESOURCE_FLAVOR
from shared.api.kueue.workload import WORKLOAD
from shared.api.objects import pick
from shared.api.resources import LIMIT_RANGE, NAMESPACE, RUNTIME_CLASS, Json, Resource
from shared.settings import settings
from shared.store.keys import Key
from workers.runtime.controller import Watch

NAME = "quota"
KEY = Key(NAME)

_WRITABLE = ("resourceVersion", "generation", "deletionTimestamp", "finalizers")


def _keep(*fields: str, metadata: tuple[str, ...] = ()) -> Callable[[Json], Json]:
    names = ("name", "namespace", "uid", *metadata)
    return lambda obj: {"metadata": pick(obj["metadata"], *names)} | pick(obj, *fields)


def _watch(resource: Resource, trim: Callable[[Json], Json]) -> Watch:
    return Watch(f"{NAME}/{resource.plural}", resource, trim, lambda _: [KEY])


def _trim_workload(obj: Json) -> Json:
    is_served = settings().scope.covers(obj["metadata"]["namespace"])
    return trim_workload(obj) if is_served else trim_unserved(obj)


# ClusterQueues are in no namespace, so quota that is held outside ours counts too.
WORKLOADS = Watch(
    f"{NAME}/workloads",
    WORKLOAD,
    _trim_workload,
    lambda obj: [] if is_finished(obj) else [KEY],
    in_every_namespace=True,
)
CONFIG_WATCHES = (
    _watch(CLUSTER_QUEUE, _keep("spec", "status", metadata=_WRITABLE)),
    _watch(LOCAL_QUEUE, _keep("spec", "status", metadata=_WRITABLE)),
    _watch(COHORT, _keep("spec", "status", metadata=_WRITABLE)),
    _watch(RESOURCE_FLAVOR, _keep("spec", metadata=_WRITABLE)),
    _watch(ADMISSION_CHECK, _keep("spec", "status")),
    _watch(WORKLOAD_PRIORITY_CLASS, _keep("value")),
    _watch(LIMIT_RANGE, _keep("spec")),
    _watch(RUNTIME_CLASS, _keep("overhead")),
    _watch(NAMESPACE, _keep(metadata=("labels",))),
)
