"""Has the cluster controller decide on a manifest, with no API server."""

from shared.api.ray.cluster import RayCluster
from workers.controllers.ray_cluster.decide import decide
from workers.controllers.ray_cluster.observation import Observation

NOW = 1_800_000_000


def read(manifest, status=None):
    metadata = manifest["metadata"] | {"name": "ray", "namespace": "default", "uid": "u"}
    return RayCluster.read(manifest | {"metadata": metadata, "status": status or {}})


def first_plan(manifest, **seen):
    return decide(Observation(read(manifest), **seen), NOW)


def container(pod, position=0):
    return pod["spec"]["containers"][position]


def env(container):
    return {each["name"]: each.get("value", each.get("valueFrom")) for each in container["env"]}
