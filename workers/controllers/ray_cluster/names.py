"""The names and labels that KubeRay's tools expect."""

import hashlib

from shared.api.ray.cluster import CLUSTER_LABEL, GROUP_LABEL, NODE_TYPE_LABEL
from shared.api.ray.groups import HEAD_GROUP, Group, WorkerGroup

MADE_BY = {"app.kubernetes.io/name": "kuberay", "app.kubernetes.io/created-by": "kuberay-operator"}

_ALPHABET = "bcdfghjklmnpqrstvwxz2456789"  # Without vowels, it spells no words.


def suffix(*parts: object) -> str:
    """Five characters that look random, and are the same whenever a turn is repeated."""
    digest = hashlib.sha256("/".join(map(str, parts)).encode()).digest()
    return "".join(_ALPHABET[byte % len(_ALPHABET)] for byte in digest[:5])


def group_name(group: Group) -> str:
    return group.group_name if isinstance(group, WorkerGroup) else HEAD_GROUP


def pod_labels(cluster: str, group: Group) -> dict[str, str]:
    node_type = "worker" if isinstance(group, WorkerGroup) else "head"
    defaults = {"ray.io/is-ray-node": "yes", "ray.io/identifier": f"{cluster}-{node_type}"}
    fixed = {CLUSTER_LABEL: cluster, NODE_TYPE_LABEL: node_type, GROUP_LABEL: group_name(group)}
    return MADE_BY | defaults | group.template.metadata.labels | group.labels | fixed
