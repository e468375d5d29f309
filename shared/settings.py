"""Settings, read from `BATCHYARD_*` environment variables."""

from functools import cache
from typing import Literal

from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict
from urllib3.util import parse_url

from shared.errors import Problem

_PREFIX = "BATCHYARD_"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=_PREFIX, env_ignore_empty=True, frozen=True)

    redis_url: SecretStr = SecretStr("redis://127.0.0.1:6379/0")
    api_requests_per_second: int = Field(default=0, ge=0, le=100_000)
    volcano_scheduler: bool = False
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    metrics_port: int | None = Field(default=None, ge=1, le=65535)
    fair_sharing: bool = False
    pods_ready_timeout_seconds: int = Field(default=1800, ge=0, lt=2**31)
    requeue_backoff_seconds: int = Field(default=60, ge=0, le=3600)
    requeue_limit: int | None = Field(default=None, ge=0)
    ray_auth_mode: Literal["token", "disabled"] = "token"

    @field_validator("redis_url")
    @classmethod
    def _check_redis_url(cls, url: SecretStr) -> SecretStr:
        try:
            parts = parse_url(url.get_secret_value())
        except ValueError:  # Its message would quote the password.
            parts = None
        if parts is None or parts.scheme not in ("redis", "rediss") or not parts.host:
            raise ValueError("write it as redis://[:PASSWORD@]HOST[:PORT][/DB]")
        return url

    @field_validator("log_level", mode="before")
    @classmethod
    def _ignore_case(cls, level: str) -> str:
        return level.lower()


@cache
def settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        first = error.errors()[0]
        variable = f"{_PREFIX}{first['loc'][0]}".upper()
        reason = first["msg"].removeprefix("Value error, ")
        raise Problem(f"{variable} is not valid: {reason}") from None
