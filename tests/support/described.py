"""Jobs of described kinds, a made-up kind, and CRDs for them all."""

import pytest
import yaml

from shared.api.described.kinds import built_in
from shared.api.kueue.common import QUEUE_LABEL
from shared.api.resources import CRD, Resource
from tests.support import jobs
from tests.support.upstream import upstream_file

KINDS = {each.kind: each for each in built_in()}
JOB_SET, PYTORCH_JOB, MPI_JOB = (KINDS[k].resource for k in ("JobSet", "PyTorchJob", "MPIJob"))

RENDER = Resource("studio.example.com/v1", "Render", "renders")
RENDER_DESCRIPTION = {
    "apiVersion": RENDER.api_version,
    "kind": RENDER.kind,
    "plural": RENDER.plural,
    "suspend": "spec.control.paused",
    "podSets": [{"path": "spec.farm", "podTemplate": "pod", "replicas": "size"}],
    "jobNameLabel": "studio.example.com/render",
    "active": {"field": "status.busy"},
    "succeeded": {"field": "status.phase", "values": ["Done"]},
    "failed": {"field": "status.phase", "values": ["Broken", "Lost"]},
}


def template(**pod):
    return jobs.task(pod=jobs.cpus(1) | pod)["template"]


def queued(resource, spec, name="train"):
    metadata = {"name": name, "uid": "uid", "labels": {QUEUE_LABEL: "main"}}
    return resource.manifest(metadata, spec=spec)


def replicated_job(name, replicas=1, pod=None, **job):
    spec = {"template": template(**pod or {})} | job
    return {"name": name, "replicas": replicas, "template": {"spec": spec}}


def job_set(*replicated, name="train", **spec):
    replicated = list(replicated) or [replicated_job("workers", 2)]
    return queued(JOB_SET, {"replicatedJobs": replicated} | spec, name)


def pytorch_job(name="train", **replicas):
    specs = {
        role: {"replicas": count, "template": template()}
        for role, count in (replicas or {"Master": 1, "Worker": 1}).items()
    }
    return queued(PYTORCH_JOB, {"pytorchReplicaSpecs": specs}, name)


def render(size, name="train"):
    return queued(RENDER, {"farm": {"size": size, "pod": template()}}, name)


def crd_of(resource):
    """Upstream's if it is at hand, and otherwise one that takes any fields."""
    try:
        text = upstream_file(f"manifests/crds/{resource.plural}.yaml").read_text()
        return yaml.load(text, yaml.CSafeLoader)
    except pytest.skip.Exception:
        schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    version = {"name": resource.version, "served": True, "storage": True}
    spec = {
        "group": resource.group,
        "names": {"kind": resource.kind, "plural": resource.plural},
        "scope": "Namespaced" if resource.namespaced else "Cluster",
        "versions": [
            version | {"schema": {"openAPIV3Schema": schema}, "subresources": {"status": {}}}
        ],
    }
    return CRD.manifest({"name": resource.name}, spec=spec)
