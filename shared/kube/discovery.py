"""Notices a CRD's arrival. Discovery is open to every account, so this needs no permission."""

import threading
import time
from contextlib import suppress

from shared.api.resources import Json, Resource
from shared.kube.client import Kube
from shared.kube.errors import NotFound

_FRESH_SECONDS = 15


def is_served(kube: Kube, resource: Resource) -> bool:
    with suppress(NotFound):
        return _lists(kube.transport.request("GET", f"/apis/{resource.api_version}"), resource)
    return False


class Discovery:
    """Shares each answer among threads, so that all absent groups together cost one request."""

    def __init__(self, kube: Kube) -> None:
        self._kube = kube
        self._lock = threading.Lock()
        self._answers: dict[str, tuple[float, Json]] = {}

    def was_served(self, resource: Resource) -> bool:
        """The answer may be some seconds old."""
        groups = self._get("/apis").get("groups") or ()
        versions = {version["groupVersion"] for group in groups for version in group["versions"]}
        return resource.api_version in versions and _lists(
            self._get(f"/apis/{resource.api_version}"), resource
        )

    def _get(self, path: str) -> Json:
        with self._lock:
            expires, answer = self._answers.get(path, (0, {}))
            if time.monotonic() >= expires:
                answer = {}
                with suppress(NotFound):
                    answer = self._kube.transport.request("GET", path)
                self._answers[path] = time.monotonic() + _FRESH_SECONDS, answer
            return answer


def _lists(group_version: Json, resource: Resource) -> bool:
    return any(each["name"] == resource.plural for each in group_version.get("resources") or ())
