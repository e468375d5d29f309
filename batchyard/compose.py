"""The first step of docker-compose.yml: copies a kubeconfig so that it works in a container."""

import ipaddress
import sys
from pathlib import Path
from urllib.parse import urlsplit

import yaml

from shared.api.resources import Json
from shared.errors import Problem

_DOCKER_HOST = "host.docker.internal"
_K3S_HOST = "k3s"
_FILE_FIELDS = {"certificate-authority", "client-certificate", "client-key", "tokenFile"}
_LARGEST_BYTES = 10 << 20


def copy_kubeconfig(given: Path, of_k3s: Path, copy: Path) -> str:
    """Returns the server's address. It never guesses which of two clusters to install into."""
    if given.is_file() and of_k3s.is_file():
        raise Problem(
            "there is both a KUBECONFIG_FILE and a k3s cluster: unset the first, or remove the"
            " second with `docker compose --profile k3s down --volumes`"
        )
    if not given.is_file() and not of_k3s.is_file():
        raise Problem("there is no cluster: set KUBECONFIG_FILE in .env, or add --profile k3s")
    source, host = (given, _DOCKER_HOST) if given.is_file() else (of_k3s, _K3S_HOST)
    if source.stat().st_size > _LARGEST_BYTES:
        raise Problem("KUBECONFIG_FILE is over 10 MiB: set it to a kubeconfig")
    try:
        kubeconfig = for_container(yaml.safe_load(source.read_bytes()), host)
    except (yaml.YAMLError, LookupError, TypeError, AttributeError, ValueError, RecursionError):
        # A parser's message would quote the file, and so perhaps a key.
        raise Problem(
            "the kubeconfig has no usable current context: check it with `kubectl config view`"
        ) from None
    copy.write_text(yaml.safe_dump(kubeconfig))
    copy.chmod(0o644)  # Its readers are another user, and only they mount its volume.
    return str(kubeconfig["clusters"][0]["cluster"]["server"])


def for_container(kubeconfig: Json, host: str) -> Json:
    """Keeps only the current context. `host` is a container's name for the file's loopback."""

    def named(section: str, name: str) -> Json:
        return dict({each["name"]: each for each in kubeconfig[section]}[name])

    context = named("contexts", kubeconfig["current-context"])
    cluster = named("clusters", context["context"]["cluster"])
    user = named("users", context["context"]["user"])
    if user["user"].keys() & {"exec", "auth-provider"}:
        raise Problem(
            "the kubeconfig signs in with a plugin, which the image does not have: give it a"
            " token or a client certificate, or install with Helm"
        )
    if (user["user"].keys() | cluster["cluster"].keys()) & _FILE_FIELDS:
        raise Problem(
            "the kubeconfig names files that no container can see: set KUBECONFIG_FILE to a copy"
            " made with `kubectl config view --minify --flatten`"
        )
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": context["name"],
        "contexts": [context],
        "clusters": [cluster | {"cluster": _redirect(cluster["cluster"], host)}],
        "users": [user],
    }


def _redirect(cluster: Json, host: str) -> Json:
    """The certificate is still checked, for the name that it was checked for before."""
    server = urlsplit(cluster["server"])
    if not _is_this_machine(server.hostname or ""):
        return cluster
    moved = server._replace(netloc=f"{host}:{server.port}" if server.port else host)
    return {"tls-server-name": server.hostname} | cluster | {"server": moved.geturl()}


def _is_this_machine(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified


if __name__ == "__main__":
    try:
        print(f"batchyard will run on {copy_kubeconfig(*map(Path, sys.argv[1:]))}")
    except (Problem, OSError) as error:
        sys.exit(f"error: {error}")
