"""Chooses a context from kubeconfig files, by kubectl's rules.

The kubernetes package has other rules: there the last file's current-context wins, for example.
"""

import os
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import (
    AfterValidator,
    Base64Bytes,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from shared.errors import Problem

_DEFAULT = "~/.kube/config"
_IN_CLUSTER = "in-cluster"
_SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")

# A relative path starts at the folder of the kubeconfig that has it.
_File = Annotated[Path, AfterValidator(lambda path, info: info.context / path)]
_Command = Annotated[
    str, AfterValidator(lambda name, info: str(info.context / name) if "/" in name else name)
]


class _Section(BaseModel):
    """Unknown fields are ignored, as in kubectl."""

    model_config = ConfigDict(
        alias_generator=lambda name: name.replace("_", "-"),
        coerce_numbers_to_str=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _treat_empty_as_unset(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {name: value for name, value in given.items() if value not in (None, "")}


class Cluster(_Section):
    server: str = ""
    certificate_authority: _File | None = None
    certificate_authority_data: Base64Bytes | None = None
    insecure_skip_tls_verify: bool = False
    tls_server_name: str | None = None
    proxy_url: str | None = None
    extensions: list[dict[str, Any]] = []


class _Variable(_Section):
    name: str
    value: str = ""


class Exec(_Section):
    api_version: str = Field(alias="apiVersion")
    command: _Command
    args: list[str] = []
    env: list[_Variable] = []
    install_hint: str = Field("", alias="installHint")
    provide_cluster_info: bool = Field(False, alias="provideClusterInfo")
    interactive_mode: Literal["Never", "IfAvailable", "Always"] = Field(
        "IfAvailable", alias="interactiveMode"
    )


class User(_Section):
    client_certificate: _File | None = None
    client_certificate_data: Base64Bytes | None = None
    client_key: _File | None = None
    client_key_data: Base64Bytes | None = None
    token: str | None = None
    token_file: _File | None = Field(None, alias="tokenFile")
    username: str = ""
    password: str = ""
    exec: Exec | None = None
    auth_provider: dict[str, Any] | None = None
    as_user: str | None = Field(None, alias="as")
    as_uid: str | None = None
    as_groups: list[str] = []
    as_user_extra: dict[str, list[str]] = {}


class _ContextEntry(_Section):
    cluster: str = ""
    user: str = ""
    namespace: str = "default"


class _Named(_Section):
    """An item of `clusters`, `users` or `contexts`, which has the field for its list."""

    name: str = ""
    cluster: Cluster | None = None
    user: User | None = None
    context: _ContextEntry | None = None


class Kubeconfig(_Section):
    current_context: str = ""
    clusters: list[_Named] = []
    users: list[_Named] = []
    contexts: list[_Named] = []


@dataclass(frozen=True)
class Context:
    name: str
    namespace: str
    cluster: Cluster = field(repr=False)
    user: User = field(repr=False)
    source: str
    """Where it is from, for messages."""
    kubeconfig: str | None = None
    """The file that was asked for, if any."""
    in_cluster: bool = False
    """It is a pod's service account, so this process is on the cluster's network."""

    def reread(self) -> "Context":
        """Goes by name, so that a `kubectl config use-context` never moves a running command."""
        try:
            return load_context(self.kubeconfig, self.name)
        except Problem:  # A temporary file may be gone, and a pipe can be read only once.
            return self


def load_context(kubeconfig: str | None = None, name: str | None = None) -> Context:
    """Reads the given kubeconfig, else KUBECONFIG, else ~/.kube/config, else the pod's account."""
    named = kubeconfig or os.environ.get("KUBECONFIG")
    config, source = read_kubeconfig(kubeconfig), f"the kubeconfig {named or _DEFAULT}"
    if not named and not config.clusters:
        return _in_cluster(name)
    if not (name := name or config.current_context):
        raise Problem(
            f"{source} has no current-context: choose one with --context or"
            " `kubectl config use-context`"
        )
    if not (entry := _first(config.contexts, name).context):
        raise Problem(f"{source} has no context {name}: `kubectl config get-contexts` lists them")
    cluster = _first(config.clusters, entry.cluster).cluster
    if not cluster or not cluster.server:
        raise Problem(f"{source} has no server for context {name}: check its cluster's name")
    user = _first(config.users, entry.user).user or User()
    return Context(name, entry.namespace, cluster, user, source, kubeconfig)


def read_kubeconfig(kubeconfig: str | None) -> Kubeconfig:
    """Merges the files so that the first one to set a value, or to use a name, wins."""
    named = kubeconfig or os.environ.get("KUBECONFIG")
    listed = [kubeconfig] if kubeconfig else (named or _DEFAULT).split(os.pathsep)
    files = [file for path in listed if path and (file := _read(path))]
    if named and not files:
        raise Problem(f"the kubeconfig {named} does not exist")
    return Kubeconfig.model_construct(
        current_context=next(filter(None, (file.current_context for file in files)), ""),
        clusters=[each for file in files for each in file.clusters],
        users=[each for file in files for each in file.users],
        contexts=[each for file in files for each in file.contexts],
    )


def _read(name: str) -> Kubeconfig | None:
    """Returns None if there is no such file. An error never quotes it, since it holds keys."""
    path = Path(name).expanduser()
    fix = "check it with `kubectl config view`"
    try:
        document = next(yaml.load_all(path.read_bytes(), yaml.CSafeLoader), None)
        config = Kubeconfig.model_validate(document or {}, context=path.absolute().parent)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise Problem(f"cannot read the kubeconfig {path}: {error.strerror}") from None
    except ValidationError as error:
        part = ".".join(map(str, error.errors()[0]["loc"])) or "content"
        raise Problem(f"the {part} of the kubeconfig {path} is not valid: {fix}") from None
    except (yaml.YAMLError, ValueError):
        raise Problem(f"the kubeconfig {path} is not valid YAML: {fix}") from None
    for entries in (config.clusters, config.users, config.contexts):
        for each, uses in Counter(entry.name for entry in entries).items():
            if uses > 1:
                raise Problem(f"the kubeconfig {path} has {uses} entries named {each}: keep one")
    return config


def _first(entries: list[_Named], name: str) -> _Named:
    return next((each for each in entries if each.name == name), _Named())


def _in_cluster(name: str | None) -> Context:
    host, port = (os.environ.get(f"KUBERNETES_SERVICE_{part}") for part in ("HOST", "PORT"))
    if not (host and port):
        raise Problem("no cluster is configured: set KUBECONFIG, or start one with `batchyard up`")
    if name and name != _IN_CLUSTER:
        raise Problem(f"no kubeconfig has the context {name}: set KUBECONFIG, or drop --context")
    source = "the pod's service account"
    try:
        namespace = os.environ.get("POD_NAMESPACE") or (_SERVICE_ACCOUNT / "namespace").read_text()
    except OSError as error:
        raise Problem(f"cannot use {source}: {error}") from None
    server = f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"
    cluster = Cluster.model_construct(
        server=server, certificate_authority=_SERVICE_ACCOUNT / "ca.crt"
    )
    user = User.model_construct(token_file=_SERVICE_ACCOUNT / "token")
    return Context(_IN_CLUSTER, namespace.strip(), cluster, user, source, in_cluster=True)
