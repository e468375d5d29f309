"""Writes what a cluster owns besides its pods."""

import secrets
from contextlib import suppress

from shared.api.objects import owner_of, pick
from shared.api.ray.access import TOKEN_KEY
from shared.api.ray.cluster import CLUSTER_LABEL, RAY_CLUSTER
from shared.api.resources import SECRET, SERVICE, Json, Resource
from shared.kube.errors import AlreadyExists, ApiError
from workers.controllers.ray_cluster.services import must_be_recreated, service_patch
from workers.runtime.owner import CreateError, NameTaken, Owner


def create_owned(owner: Owner, resource: Resource, manifest: Json) -> bool:
    """False if its name is taken for good, so that it needs another. Raises CreateError."""
    if resource == SERVICE:  # Clients know a Service by its name, so that name is waited for.
        owner.create(SERVICE, manifest, pick(manifest["metadata"]["labels"], CLUSTER_LABEL))
        return True
    token = {"stringData": {TOKEN_KEY: secrets.token_hex(32)}} if resource == SECRET else {}
    try:
        created = owner.create(resource, manifest | token)
    except NameTaken:
        key = owner.ctx.key
        occupant = owner.ctx.kube.get(resource, key.namespace, manifest["metadata"]["name"])
        other = owner_of(occupant, RAY_CLUSTER) if occupant else {}
        if occupant is None or other.get("name") == key.name:
            raise  # It belongs to a deleted cluster of this name, and is about to go too.
        # As under KubeRay, a user may provide the token in a Secret of the usual name.
        return not other and TOKEN_KEY in occupant.get("data", {})
    # A RoleBinding that was made for an earlier head may name another ServiceAccount.
    return pick(created, "subjects", "roleRef") == pick(manifest, "subjects", "roleRef")


def update_service(owner: Owner, live: Json, manifest: Json) -> None:
    """Raises CreateError."""
    name, patch = live["metadata"]["name"], service_patch(live, manifest)
    try:
        if must_be_recreated(live, manifest, patch):
            _validate(owner, manifest)
            owner.delete(SERVICE, name, live["metadata"]["uid"])
            owner.create(SERVICE, manifest)
        elif patch:
            owner.ctx.kube.patch(SERVICE, live, patch)
    except ApiError as error:
        raise CreateError(f"cannot update Service {name}: {error}", "FailedUpdate") from None


def _validate(owner: Owner, service: Json) -> None:
    """A Service is not deleted for a replacement that the API server would refuse."""
    path = SERVICE.path(owner.ctx.key.namespace)
    with suppress(AlreadyExists):  # The name is checked last.
        owner.ctx.kube.transport.request("POST", path, service, query={"dryRun": "All"})
