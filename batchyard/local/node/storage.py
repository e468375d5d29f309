"""Persistent volumes: each is a folder of the cluster's state, which lasts as long as its claim.

This is only the provisioner. Kubernetes' own controllers bind, protect and release the volumes.
"""

import asyncio
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from batchyard.local.node.informer import start_informer
from shared.api.objects import is_being_deleted
from shared.api.resources import VOLUME_CLAIM, Json, Resource
from shared.errors import Problem
from shared.kube.client import Kube
from shared.kube.errors import AlreadyExists
from shared.logs import log

_VOLUME = Resource("v1", "PersistentVolume", "persistentvolumes", namespaced=False)
_CLASS = Resource("storage.k8s.io/v1", "StorageClass", "storageclasses", namespaced=False)

_PROVISIONER = "batchyard.io/embedded"
_STORAGE_PROVISIONER = "volume.kubernetes.io/storage-provisioner"
_PROVISIONED_BY = "pv.kubernetes.io/provisioned-by"
_DEFAULT_CLASS = {
    "metadata": {
        "name": "standard",
        "annotations": {"storageclass.kubernetes.io/is-default-class": "true"},
    },
    "provisioner": _PROVISIONER,
}


class Storage:
    def __init__(self, kube: Kube, folder: Path) -> None:
        self._kube = kube
        self._folder = folder
        self._stale = asyncio.Event()

    async def start(self, tasks: asyncio.TaskGroup) -> None:
        self._claims = await start_informer(self._kube, VOLUME_CLAIM, lambda _: self._stale.set())
        self._volumes = await start_informer(self._kube, _VOLUME, lambda _: self._stale.set())
        with suppress(AlreadyExists):
            await asyncio.to_thread(self._kube.create, _CLASS, _DEFAULT_CLASS)
        tasks.create_task(self._follow())

    def folder_of(self, namespace: str, claim_name: str) -> Path:
        claim = self._kube.get(VOLUME_CLAIM, namespace, claim_name) or {"spec": {}}
        name = claim["spec"].get("volumeName")
        if not (volume := name and self._kube.get(_VOLUME, None, name)):
            raise Problem(f"the claim {claim_name} has no volume")
        if not _is_ours(volume, _PROVISIONED_BY):
            raise Problem(
                f"the embedded cluster did not make the volume of claim {claim_name}, and cannot"
                " mount it: leave out the claim's volumeName, or give the pod a hostPath volume"
            )
        folder: Path = self._folder / name
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    async def _follow(self) -> None:
        while await self._stale.wait():
            self._stale.clear()
            for claim in list(filter(_needs_volume, self._claims.values())):
                await self._attempt(self._provision, claim)
            for volume in list(filter(_can_be_deleted, self._volumes.values())):
                await self._attempt(self._remove, volume)

    async def _attempt(self, action: Callable[[Json], None], obj: Json) -> None:
        try:
            await asyncio.to_thread(action, obj)
        except Problem as error:
            log.warning("cannot manage a volume", name=obj["metadata"]["name"], error=str(error))
            asyncio.get_running_loop().call_later(1, self._stale.set)

    def _provision(self, claim: Json) -> None:
        metadata, asked = claim["metadata"], claim["spec"]
        name = f"pvc-{metadata['uid']}"
        spec = {
            "accessModes": asked["accessModes"],
            "capacity": {"storage": asked["resources"]["requests"]["storage"]},
            "storageClassName": asked.get("storageClassName"),
            "claimRef": {field: metadata[field] for field in ("namespace", "name", "uid")},
            "persistentVolumeReclaimPolicy": "Delete",
            "hostPath": {"path": str(self._folder / name)},
        }
        own = {"name": name, "annotations": {_PROVISIONED_BY: _PROVISIONER}}
        with suppress(AlreadyExists):
            self._kube.create(_VOLUME, {"metadata": own, "spec": spec})

    def _remove(self, volume: Json) -> None:
        # By name, and never by its hostPath, which anyone who writes a volume can choose.
        shutil.rmtree(self._folder / volume["metadata"]["name"], ignore_errors=True)
        self._kube.delete(_VOLUME, volume)


def _needs_volume(claim: Json) -> bool:
    """A claim for more than an empty folder stays Pending."""
    spec = claim["spec"]
    is_plain = spec["volumeMode"] == "Filesystem" and "dataSourceRef" not in spec
    is_unbound = not spec.get("volumeName") and not is_being_deleted(claim)
    return is_plain and is_unbound and _is_ours(claim, _STORAGE_PROVISIONER)


def _can_be_deleted(volume: Json) -> bool:
    is_released = volume["status"].get("phase") == "Released"
    is_kept = volume["spec"]["persistentVolumeReclaimPolicy"] != "Delete"
    return is_released and not is_kept and _is_ours(volume, _PROVISIONED_BY)


def _is_ours(obj: Json, annotation: str) -> bool:
    return bool(obj["metadata"].get("annotations", {}).get(annotation) == _PROVISIONER)
