"""What a pod reads from the API: ConfigMaps, Secrets and its service account's tokens."""

import base64
import time

from shared.api.resources import CONFIG_MAP, SECRET, SERVICE_ACCOUNT, Json
from shared.kube.client import Kube


class Sources:
    def __init__(self, kube: Kube, pod: Json) -> None:
        self._kube = kube
        self._pod = pod
        self._namespace = pod["metadata"]["namespace"]
        self._tokens: dict[tuple[str, int], tuple[str, float]] = {}

    def lookup(self, kind: str, name: str) -> dict[str, bytes] | None:
        found = self._kube.get(SECRET if kind == "Secret" else CONFIG_MAP, self._namespace, name)
        if found is None:
            return None
        text = {} if kind == "Secret" else found.get("data", {})
        encoded = found.get("data" if kind == "Secret" else "binaryData", {})
        data = {key: value.encode() for key, value in text.items()}
        return data | {key: base64.b64decode(value or "") for key, value in encoded.items()}

    def token(self, projection: Json) -> str:
        """A token that dies with the pod. It is replaced halfway through its life."""
        wanted = projection.get("audience", ""), projection.get("expirationSeconds", 3600)
        token, renew_at = self._tokens.get(wanted, ("", 0.0))
        if time.time() >= renew_at:
            token = self._request_token(*wanted)
            self._tokens[wanted] = token, time.time() + wanted[1] / 2
        return token

    def _request_token(self, audience: str, seconds: int) -> str:
        metadata, account = self._pod["metadata"], self._pod["spec"]["serviceAccountName"]
        spec = {
            "audiences": [audience] if audience else [],
            "expirationSeconds": seconds,
            "boundObjectRef": {"kind": "Pod", "name": metadata["name"], "uid": metadata["uid"]},
        }
        path = SERVICE_ACCOUNT.path(self._namespace, account) + "/token"
        return str(self._kube.transport.request("POST", path, {"spec": spec})["status"]["token"])
