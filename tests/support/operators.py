"""Stands in for the operators of JobSets and PyTorchJobs. They act only when a test calls them."""

from contextlib import contextmanager, suppress

from shared.api.batch import BATCH_JOB
from shared.api.described.fields import is_suspended
from shared.api.objects import controller_reference, is_being_deleted, owner_of
from shared.api.resources import CRD, POD
from shared.kube.errors import AlreadyExists, ApiError, Conflict, NotFound
from tests.support.described import JOB_SET, KINDS, PYTORCH_JOB, crd_of, job_set, pytorch_job
from tests.support.waiting import eventually

_DRY_RUN = {"dryRun": "All"}


@contextmanager
def crds_installed(kube):
    def is_served(resource, job):
        """The API server needs a moment before it can apply policies to a new kind."""
        with suppress(ApiError):
            return kube.transport.request("POST", resource.path("default"), job, query=_DRY_RUN)

    examples = {JOB_SET: job_set(), PYTORCH_JOB: pytorch_job()}
    for resource in examples:
        eventually(lambda resource=resource: not kube.get(CRD, None, resource.name))
        kube.create(CRD, crd_of(resource))
    eventually(lambda: all(is_served(*each) for each in examples.items()))
    yield
    for resource in examples:
        kube.transport.request("DELETE", CRD.path(None, resource.name))


def operate(ns):
    """A job is reported active before it gets children, and until they are deleted."""
    for resource, of_children in ((JOB_SET, BATCH_JOB), (PYTORCH_JOB, POD)):
        kind = KINDS[resource.kind]
        for job in ns.kube.list(resource, ns.name):
            if is_being_deleted(job):
                continue
            present = [
                each
                for each in ns.kube.list(of_children, ns.name)
                if owner_of(each, resource).get("uid") == job["metadata"]["uid"]
                and not is_being_deleted(each)
            ]
            wanted = [] if is_suspended(kind, job) else list(_children(kind, job))
            with suppress(Conflict, NotFound):
                _report(ns, resource, job, active=len(wanted or present))
                for child in [] if wanted else present:
                    ns.kube.delete(of_children, child, propagation="Foreground")
                for child in wanted:
                    with suppress(AlreadyExists):
                        ns.create(of_children, child)


def _report(ns, resource, job, active):
    counts = dict.fromkeys(("ready", "succeeded", "failed", "suspended"), 0)
    status = {"replicaStatuses": {"Worker": {"active": active}}}
    if resource == JOB_SET:
        status = {"replicatedJobsStatus": [counts | {"name": "workers", "active": active}]}
    version = {"resourceVersion": job["metadata"]["resourceVersion"]}
    ns.kube.patch(resource, job, {"metadata": version, "status": status}, "status")


def _children(kind, job):
    name, spec = job["metadata"]["name"], job["spec"]
    owners = [controller_reference(kind.resource, name, job["metadata"]["uid"])]

    def labelled(template):
        metadata = template.get("metadata", {})
        labels = metadata.get("labels", {}) | {kind.job_name_label: name}
        return template | {"metadata": metadata | {"labels": labels}}

    parts = {each["name"]: each for each in spec.get("replicatedJobs", ())}
    for role, part in (parts or spec["pytorchReplicaSpecs"]).items():
        child = labelled(part["template"])
        if parts:
            child["spec"] = child["spec"] | {"template": labelled(child["spec"]["template"])}
        for index in range(part["replicas"]):
            own = {"name": f"{name}-{role.lower()}-{index}", "ownerReferences": owners}
            yield child | {"metadata": child["metadata"] | own}
