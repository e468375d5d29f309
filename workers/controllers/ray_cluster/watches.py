"""What the cluster controller watches."""

from functools import partial

from shared.api.objects import owner_of, pick
from shared.api.ray.cluster import CLUSTER_LABEL, RAY_CLUSTER
from shared.api.resources import POD, SERVICE, Json
from workers.controllers.ray_cluster.pod_states import Pod, trim_pod
from workers.controllers.ray_cluster.services import LAST_APPLIED_ANNOTATION
from workers.jobframework.pods import PodControl
from workers.runtime.controller import Watch
from workers.runtime.objects import key_of_object, key_of_owner, trim_without_secrets

NAME = "rayclusters"


def _trim_service(service: Json) -> Json:
    metadata = service["metadata"]
    annotations = pick(metadata.get("annotations", {}), LAST_APPLIED_ANNOTATION)
    return {
        "metadata": pick(metadata, "name", "namespace", "uid") | {"annotations": annotations},
        "owner": owner_of(service, RAY_CLUSTER),
        "spec": pick(service["spec"], "type", "clusterIP", "ports", "selector"),
    }


_key_of_owner = partial(key_of_owner, NAME)

CLUSTER_WATCH = Watch(
    f"{NAME}/clusters", RAY_CLUSTER, trim_without_secrets, partial(key_of_object, NAME)
)
POD_WATCH = Watch(f"{NAME}/pods", POD, trim_pod, _key_of_owner, labels=CLUSTER_LABEL)
SERVICE_WATCH = Watch(
    f"{NAME}/services", SERVICE, _trim_service, _key_of_owner, labels=CLUSTER_LABEL
)
WATCHES = (CLUSTER_WATCH, POD_WATCH, SERVICE_WATCH)
PODS = PodControl(RAY_CLUSTER, POD_WATCH, Pod)
