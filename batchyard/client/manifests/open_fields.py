"""The schemas of the fields that our CRDs leave open, so that the API server accepts anything.

Spelling a pod's spec out in each CRD would slow every write and tie the CRD to one Kubernetes
version. So those schemas come from the cluster. The rest are upstream's fields that we don't serve.
"""

from shared.api.resources import Json


def _kubernetes(name: str, group: str = "core") -> Json:
    return {"$ref": f"io.k8s.api.{group}.v1.{name}"}


def _fields(names: str = "", **nested: Json) -> Json:
    """An object, or a list of them, with scalars called `names` and with the `nested` fields."""
    return {"properties": {name: {} for name in names.split()} | nested}


_METADATA = {"$ref": "io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta"}
_SECRET = _fields("value", valueFrom=_kubernetes("EnvVarSource"))
_NODE_GROUPS = _fields(
    "preferredDuringSchedulingIgnoredDuringExecution requiredDuringSchedulingIgnoredDuringExecution"
)
_NETWORK_RULES = {
    "egressRules": _kubernetes("NetworkPolicyEgressRule", "networking"),
    "ingressRules": _kubernetes("NetworkPolicyIngressRule", "networking"),
}

# A field is found by its name, since no two open fields of one name have different schemas.
OPEN_FIELDS = {
    # Pod templates.
    "template": _kubernetes("PodTemplateSpec"),
    "metadata": _METADATA,
    "spec": _kubernetes("PodSpec"),
    # Volcano.
    "volumeClaim": _kubernetes("PersistentVolumeClaimSpec"),
    "affinity": _fields(nodeGroupAffinity=_NODE_GROUPS, nodeGroupAntiAffinity=_NODE_GROUPS),
    "extendClusters": _fields("capacity name weight"),
    # KubeRay.
    "headService": _kubernetes("Service"),
    "env": _kubernetes("EnvVar"),
    "envFrom": _kubernetes("EnvFromSource"),
    "resources": _kubernetes("ResourceRequirements"),
    "securityContext": _kubernetes("SecurityContext"),
    "volumeMounts": _kubernetes("VolumeMount"),
    "gcsFaultToleranceOptions": _fields(
        "backend externalStorageNamespace redisAddress",
        redisPassword=_SECRET,
        redisUsername=_SECRET,
        storage=_fields("accessModes claimName deletionPolicy size storageClassName subPath"),
    ),
    "historyServerOptions": _fields(
        collectorOptions=_fields(
            "image imagePullPolicy",
            env=_kubernetes("EnvVar"),
            resources=_kubernetes("ResourceRequirements"),
        )
    ),
    "ingressOptions": _fields("host path pathType", tls=_fields("hosts secretName")),
    "networkPolicy": _fields(
        "mode",
        head=_fields("", **_NETWORK_RULES),
        worker=_fields("", **_NETWORK_RULES),
        workerGroups=_fields("groupName", **_NETWORK_RULES),
    ),
    "tlsOptions": _fields("enabled"),
    "upgradeStrategy": _fields("type"),
    # Kueue.
    "concurrentAdmissionPolicy": _fields(
        migration=_fields("mode", constraints=_fields("lastAcceptableFlavorName"))
    ),
    "preemptionGates": _fields("name"),
    "topologyRequest": _fields(
        "podIndexLabel podSetGroupName podSetSliceRequiredTopology podSetSliceSize preferred"
        " required subGroupCount subGroupIndexLabel unconstrained",
        podsetSliceRequiredTopologyConstraints=_fields("size topology"),
    ),
}
