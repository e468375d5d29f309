"""Creates and deletes what a job owns beside its pods. The caller has confirmed the job first."""

import re
from collections.abc import Sequence
from contextlib import suppress

from shared.api.objects import controller_reference, is_being_deleted
from shared.api.resources import CONFIG_MAP, VOLUME_CLAIM, Json
from shared.api.volcano.job import CONFIG_MAPS_ANNOTATION, JOB_NAME_LABEL
from shared.api.volcano.pod_group import POD_GROUP
from shared.kube.errors import ApiError, NotFound
from workers.controllers.volcano_job.owned_resources import OwnedResource
from workers.runtime.owner import CreateError, Owner

_REASONS = {VOLUME_CLAIM: "PVCError", POD_GROUP: "PodGroupError"}
_MAX_ADOPTED = 64


def ensure_all(job: Owner, resources: Sequence[OwnedResource]) -> None:
    def ensure(owned: OwnedResource) -> None:
        try:
            problem = _ensure(job, owned)
        except ApiError as error:
            problem = f"was refused: {error}"
        if problem:
            reason = _REASONS.get(owned.resource, "PluginError")
            raise CreateError(f"the {owned.resource.kind} {owned.name} {problem}", reason)

    job.ctx.in_parallel(ensure, resources)


def delete_all(job: Owner, resources: Sequence[OwnedResource]) -> None:
    """Claims hold the job's data, and last until the job is deleted."""

    def delete(owned: OwnedResource) -> None:
        if found := job.find(owned.resource, owned.name):
            job.ctx.kube.delete(owned.resource, found)

    job.ctx.in_parallel(delete, (each for each in resources if each.resource != VOLUME_CLAIM))


def adopt_config_maps(job: Owner) -> None:
    """A manifest cannot hold the uid of the job that it creates, so it cannot name an owner.

    A ConfigMap must have the job's name in its label, so a job takes none that is another's.
    """
    key, kube = job.ctx.key, job.ctx.kube
    listed = job.obj["metadata"].get("annotations", {}).get(CONFIG_MAPS_ANNOTATION, "")
    names = re.findall(r"[a-z0-9][-.a-z0-9]*", listed)[:_MAX_ADOPTED]
    owner = controller_reference(job.resource, key.name, key.uid)

    def adopt(name: str) -> None:
        found = kube.get(CONFIG_MAP, key.namespace, name)
        if found is None or found["metadata"].get("ownerReferences"):
            return
        if found["metadata"].get("labels", {}).get(JOB_NAME_LABEL) == key.name:
            with suppress(NotFound):
                kube.patch(CONFIG_MAP, found, {"metadata": {"ownerReferences": [owner]}})

    job.ctx.in_parallel(adopt, names)


def _ensure(job: Owner, owned: OwnedResource) -> str | None:
    kube, resource = job.ctx.kube, owned.resource
    found = kube.get(resource, job.ctx.key.namespace, owned.name)
    if found is None:
        if owned.must_exist:
            return "does not exist: create it"
        kube.create(resource, _manifest(job, owned))
    elif is_being_deleted(found):
        return "is being deleted"
    elif resource != VOLUME_CLAIM and not job.owns(found):
        return "exists, and is not this job's"
    elif _merged(found, owned.updated) != found:
        kube.patch(resource, found, owned.updated)
    return None


def _manifest(job: Owner, owned: OwnedResource) -> Json:
    key, resource = job.ctx.key, owned.resource
    owner = controller_reference(job.resource, key.name, key.uid)
    metadata = {"name": owned.name, "namespace": key.namespace, "ownerReferences": [owner]}
    body = _merged(owned.fixed | owned.updated, owned.generate())
    return resource.manifest(**_merged(body, {"metadata": metadata}))


def _merged(obj: Json, changes: Json) -> Json:
    return obj | {section: obj.get(section, {}) | fields for section, fields in changes.items()}
