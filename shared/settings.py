"""Settings, read from `BATCHYARD_*` environment variables and from Kueue's Configuration file."""

import re
from functools import cache, cached_property
from pathlib import Path
from typing import Literal

from pydantic import Field, FilePath, SecretStr, ValidationError, ValidationInfo, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict
from urllib3.util import parse_url

from shared.api.kueue.configuration import WITHOUT_A_FILE, ConfigurationFile, whole_seconds
from shared.api.managed import unknown_frameworks
from shared.api.registrations import check_disabled, with_their_parts
from shared.api.scope import Scope, check_namespaces, names_in
from shared.errors import Problem
from shared.job_kinds_file import read_job_kinds
from shared.kueue_config import read_configuration

_PREFIX = "BATCHYARD_"
_SENTINEL = re.compile(r"\s*(?:([\w.-]+)|\[([0-9a-fA-F:]+)\]):([0-9]{1,5})\s*")


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=_PREFIX, env_ignore_empty=True, frozen=True)

    redis_url: SecretStr = SecretStr("redis://127.0.0.1:6379/0")
    api_requests_per_second: int = Field(default=0, ge=0, le=100_000)
    redis_ca_file: FilePath | None = None
    redis_cert_file: FilePath | None = None
    redis_key_file: FilePath | None = None
    redis_sentinels: str = ""
    """With these, the host in `redis_url` is the name under which they know the primary."""
    redis_sentinel_password: SecretStr | None = None
    health_port: int | None = Field(default=None, ge=1, le=65535)
    health_stall_seconds: int = Field(default=120, ge=5)
    volcano_scheduler: bool = False
    disabled_controllers: str = ""
    namespaces: str = ""
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    metrics_port: int | None = Field(default=None, ge=1, le=65535)
    job_kinds: Path | None = None
    kueue_config: Path | None = None
    fair_sharing: bool = False
    pods_ready_timeout_seconds: int = Field(default=1800, ge=0, lt=2**31)
    requeue_backoff_seconds: int = Field(default=60, ge=0, le=3600)
    requeue_limit: int | None = Field(default=None, ge=0)
    ray_auth_mode: Literal["token", "disabled"] = "token"
    ray_wait_for_head: bool = True
    ray_use_kubernetes_proxy: bool = False
    cluster_domain: str = ""

    @property
    def sentinel_addresses(self) -> list[tuple[str, int]]:
        found = _SENTINEL.findall(self.redis_sentinels)
        return [(name or ipv6, int(port)) for name, ipv6, port in found]

    @cached_property
    def scope(self) -> Scope:
        disabled = _disabled(self.disabled_controllers, self.volcano_scheduler)
        job_kinds = read_job_kinds(self.job_kinds) if self.job_kinds else ()
        return Scope(disabled, names_in(self.namespaces), job_kinds, self.kueue)

    @cached_property
    def kueue(self) -> ConfigurationFile:
        """Where a variable says the same as a field of this, read the variable."""
        return read_configuration(self.kueue_config) if self.kueue_config else WITHOUT_A_FILE

    @field_validator("disabled_controllers")
    @classmethod
    def _check_disabled_controllers(cls, text: str, info: ValidationInfo) -> str:
        check_disabled(_disabled(text, info.data.get("volcano_scheduler", False)))
        return text

    @field_validator("namespaces")
    @classmethod
    def _check_namespaces(cls, text: str) -> str:
        check_namespaces(text)
        return text

    @field_validator("redis_url")
    @classmethod
    def _check_redis_url(cls, url: SecretStr) -> SecretStr:
        try:
            parts = parse_url(url.get_secret_value())
        except ValueError:  # Its message would quote the password.
            parts = None
        if (
            parts is None
            or parts.scheme not in ("redis", "rediss")
            or not parts.host
            or not re.fullmatch("(/[0-9]*)?", parts.request_uri)
            or parts.fragment is not None
        ):
            raise ValueError("write it as redis[s]://[[USER]:PASSWORD@]HOST[:PORT][/DB]")
        return url

    @field_validator("redis_ca_file", "redis_cert_file", "redis_key_file")
    @classmethod
    def _need_tls(cls, path: FilePath | None, info: ValidationInfo) -> FilePath | None:
        url = info.data.get("redis_url")
        if path and url and not url.get_secret_value().startswith("rediss:"):
            raise ValueError(f"it has no effect unless {_PREFIX}REDIS_URL starts with rediss://")
        return path

    @field_validator("redis_sentinels")
    @classmethod
    def _check_sentinels(cls, text: str) -> str:
        if text and not all(map(_SENTINEL.fullmatch, text.split(","))):
            raise ValueError("write it as HOST:PORT,HOST:PORT")
        return text

    @field_validator("cluster_domain")
    @classmethod
    def _check_cluster_domain(cls, text: str) -> str:
        if text and not re.fullmatch(r"([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.|$))+", text):
            raise ValueError("write a DNS name in lower case, such as cluster.local")
        return text

    @field_validator("log_level", mode="before")
    @classmethod
    def _ignore_case(cls, level: str) -> str:
        return level.lower()


def _disabled(text: str, volcano_scheduler: bool) -> frozenset[str]:
    """Where Volcano's scheduler runs, Queues are its own."""
    return with_their_parts(names_in(text) | ({"volcano-queues"} if volcano_scheduler else set()))


@cache
def settings() -> Settings:
    try:
        given = Settings()
    except ValidationError as error:
        first = error.errors()[0]
        variable = f"{_PREFIX}{first['loc'][0]}".upper()
        reason = first["msg"].removeprefix("Value error, ")
        raise Problem(f"{variable} is not valid: {reason}") from None
    _ = given.scope  # This reads the descriptions, so that a bad one stops a process at its start.
    from_file = _variables_in(given.kueue) if given.kueue_config else {}
    unset = from_file.keys() - given.model_fields_set
    return given.model_copy(update={name: from_file[name] for name in unset})


def describe_unserved(given: Settings) -> str:
    """Empty if all that the Configuration file asks for has an effect."""
    unknown = unknown_frameworks(given.kueue, given.scope)
    names = [*given.kueue.unserved, *(f"integrations.frameworks[{name}]" for name in unknown)]
    return f"{given.kueue_config}: batchyard does not serve {', '.join(names)}" if names else ""


def _variables_in(file: ConfigurationFile) -> dict[str, object]:
    pods_ready = file.wait_for_pods_ready
    return {
        "fair_sharing": file.fair_sharing is not None,
        "pods_ready_timeout_seconds": whole_seconds(pods_ready.timeout),
        "requeue_backoff_seconds": pods_ready.requeuing_strategy.backoff_base_seconds,
        "requeue_limit": pods_ready.requeuing_strategy.backoff_limit_count,
    }
