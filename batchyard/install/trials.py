"""Dry runs that show what the cluster would do with a job's objects. Nothing is stored."""

from shared.api.batch import BATCH_JOB
from shared.api.resources import POD, Json
from shared.kube.client import Kube

_AMOUNTS = {"cpu": "1m", "memory": "16Mi"}
# It meets the restricted profile and sets its resources, so that common policies accept it.
_POD_SPEC = {
    "restartPolicy": "Never",
    "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
    "containers": [
        {
            "name": "trial",
            "image": "docker.io/library/busybox:1.36.1",
            "resources": {"requests": _AMOUNTS, "limits": _AMOUNTS},
            "securityContext": {
                "allowPrivilegeEscalation": False,
                "capabilities": {"drop": ["ALL"]},
            },
        }
    ],
}


def try_job(kube: Kube, namespace: str, labels: Json) -> Json:
    return _dry_run(kube, BATCH_JOB.path(namespace), labels, {"template": {"spec": _POD_SPEC}})


def try_pod(kube: Kube, namespace: str) -> Json:
    return _dry_run(kube, POD.path(namespace), {}, _POD_SPEC)


def _dry_run(kube: Kube, path: str, labels: Json, spec: Json) -> Json:
    obj = {"metadata": {"generateName": "batchyard-trial-", "labels": labels}, "spec": spec}
    return kube.transport.request("POST", path, obj, query={"dryRun": "All"})
