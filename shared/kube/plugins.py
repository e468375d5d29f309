"""Gets a credential from a kubeconfig's `exec` plugin or `auth-provider`."""

import base64
import json
import os
import subprocess
from datetime import datetime

from pydantic import ValidationError

from shared.api.model import Model
from shared.api.resources import Json
from shared.errors import Problem
from shared.kube.kubeconfig import Cluster, Exec

_EXEC_EXTENSION = "client.authentication.k8s.io/exec"


class ExecStatus(Model):
    token: str | None = None
    client_certificate_data: bytes | None = None
    client_key_data: bytes | None = None
    expiration_timestamp: datetime | None = None


class _ExecCredential(Model):
    api_version: str
    status: ExecStatus


def run_exec_plugin(plugin: Exec, cluster: Cluster, authority: bytes | None) -> ExecStatus:
    """The plugin shares our standard error, so that its prompts and errors are seen."""
    title = f"the credential plugin {plugin.command}"
    interactive = plugin.interactive_mode != "Never" and os.isatty(0)
    if plugin.interactive_mode == "Always" and not interactive:
        raise Problem(f"{title} needs a terminal on standard input: run the command in one")
    spec: Json = {"interactive": interactive}
    if plugin.provide_cluster_info:
        spec["cluster"] = _cluster_info(cluster, authority)
    request = {"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": spec}
    variables = {each.name: each.value for each in plugin.env}
    try:
        done = subprocess.run(
            [plugin.command, *plugin.args],
            env=os.environ | variables | {"KUBERNETES_EXEC_INFO": json.dumps(request, default=str)},
            stdin=None if interactive else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
        )
    except OSError as error:
        fix = " ".join(plugin.install_hint.split()) or "install it"
        raise Problem(f"{title} cannot be run ({error.strerror}): {fix}") from None
    if done.returncode:
        raise Problem(f"{title} failed with exit code {done.returncode}")
    try:
        answer = _ExecCredential.model_validate_json(done.stdout)
    except ValidationError:  # Its message would quote the credential.
        raise Problem(f"{title} did not print an ExecCredential with a status") from None
    if answer.api_version != plugin.api_version:
        raise Problem(f"{title} answered in {answer.api_version}: set that as its apiVersion")
    if not (answer.status.token or answer.status.client_certificate_data):
        raise Problem(f"{title} gave neither a token nor a certificate")
    return answer.status


def _cluster_info(cluster: Cluster, authority: bytes | None) -> Json:
    shown = {"server", "tls_server_name", "insecure_skip_tls_verify", "proxy_url"}
    info = cluster.model_dump(include=shown, by_alias=True, exclude_defaults=True)
    if authority:
        info["certificate-authority-data"] = base64.b64encode(authority).decode()
    extensions = {each.get("name"): each.get("extension") for each in cluster.extensions}
    return info | {"config": extensions.get(_EXEC_EXTENSION)}


def ask_auth_provider(provider: Json) -> str:
    """Returns a token. The kubernetes package renews an expired one in place, in `provider`."""
    from kubernetes.client import Configuration  # It is slow to import, and seldom needed.
    from kubernetes.config.kube_config import KubeConfigLoader

    config = {
        "contexts": [{"name": "", "context": {"cluster": "", "user": "user"}}],
        "clusters": [{"name": "", "cluster": {}}],
        "users": [{"name": "user", "user": {"auth-provider": provider}}],
    }
    configuration = Configuration()
    try:
        KubeConfigLoader(config, active_context="").load_and_set(configuration)
        return str(configuration.api_key["BearerToken"]).removeprefix("Bearer ")
    except Exception:  # Its errors have no common base, and may quote a token.
        raise Problem(
            f"the auth-provider {provider.get('name')} gave no token: log in again, or use an"
            " exec plugin"
        ) from None
