"""Finds the cluster, and how to authenticate to it.

The kubernetes package reads kubeconfigs, runs credential plugins and refreshes tokens. Its
request path costs too much CPU, so it is used for nothing else.
"""

import os
import ssl
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from kubernetes import config
from kubernetes.client import Configuration
from kubernetes.client.rest import should_bypass_proxies

from shared.errors import Problem

_IN_CLUSTER_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")


@dataclass(frozen=True)
class Credentials:
    server: str
    context: str
    namespace: str
    tls: ssl.SSLContext
    tls_server_name: str | None
    proxy: str | None
    authorization: Callable[[], str | None]
    """Gives the header's current value. Tokens rotate, so call it for every request."""


def load_credentials(kubeconfig: str | None = None, context: str | None = None) -> Credentials:
    """Reads the given kubeconfig, else KUBECONFIG, else ~/.kube/config, else the pod's account."""
    named = kubeconfig or os.environ.get("KUBECONFIG")
    paths = named or "~/.kube/config"
    found = any(Path(path).expanduser().is_file() for path in paths.split(os.pathsep))
    if named and not found:
        raise Problem(f"the kubeconfig {named} does not exist")
    if not found and "KUBERNETES_SERVICE_HOST" not in os.environ:
        raise Problem("no cluster is configured: set KUBECONFIG, or start one with `batchyard up`")
    source = f"the kubeconfig {paths}" if found else "the pod's service account"
    try:
        return _from_kubeconfig(paths, context) if found else _from_service_account()
    except (config.ConfigException, OSError) as error:
        raise Problem(f"cannot use {source}: {error}") from None
    except Exception:  # A parser's message would quote the file, and so perhaps a key.
        raise Problem(f"cannot read {source}: check it with `kubectl config view`") from None


def _from_kubeconfig(paths: str, context: str | None) -> Credentials:
    configuration = Configuration()
    # The loader writes embedded keys to files. This way they are gone once they are in memory.
    with tempfile.TemporaryDirectory() as scratch:
        loader = config.kube_config.KubeConfigLoader(
            config.kube_config.KubeConfigMerger(paths).config,
            active_context=context,
            config_base_path=None,
            temp_file_path=scratch,
        )
        loader.load_and_set(configuration)
        chosen = loader.current_context
        namespace = chosen["context"].get("namespace") or "default"
        return _credentials(configuration, chosen["name"], namespace)


def _from_service_account() -> Credentials:
    configuration = Configuration()
    config.load_incluster_config(configuration)
    return _credentials(configuration, "in-cluster", _IN_CLUSTER_NAMESPACE.read_text().strip())


def _credentials(configuration: Any, context: str, namespace: str) -> Credentials:
    tls = ssl.create_default_context(cafile=configuration.ssl_ca_cert)
    tls.verify_flags &= ~ssl.VERIFY_X509_STRICT  # Many clusters' CAs predate these rules.
    if not configuration.verify_ssl:
        tls.check_hostname = False
        tls.verify_mode = ssl.CERT_NONE
    if configuration.cert_file:
        tls.load_cert_chain(configuration.cert_file, configuration.key_file)
    direct = should_bypass_proxies(
        configuration.host, f"localhost,127.0.0.0/8,::1,{configuration.no_proxy or ''}"
    )

    # The package's refresh hook costs a fifth of a request's CPU, so it runs once a second.
    @lru_cache(maxsize=1)
    def authorization(_second: int) -> str | None:
        header: str | None = configuration.get_api_key_with_prefix("BearerToken", "authorization")
        return header

    return Credentials(
        server=configuration.host,
        context=context,
        namespace=namespace,
        tls=tls,
        tls_server_name=configuration.tls_server_name,
        proxy=None if direct else configuration.proxy,
        authorization=lambda: authorization(int(time.monotonic())),
    )
