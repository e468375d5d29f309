"""What a RayJob asks of Ray's Jobs API."""

import orjson
import yaml

from shared.api.ray.job import RunSpec
from shared.api.resources import Json
from shared.api.schedule import SCHEDULED_TIME_VARIABLE
from shared.errors import Problem

_LONGEST_YAML = 64 * 1024
_MAX_ALIASES = 8
"""Each can double the size of what is read."""


def submission_request(spec: RunSpec, submission_id: str, scheduled_time: str = "") -> Json:
    """The body of `POST /api/jobs/`. Errors quote nothing of the spec, which may hold secrets."""
    runtime_env = _runtime_env(spec.runtime_env_yaml)
    if scheduled_time:
        variables = runtime_env.get("env_vars") or {}
        runtime_env["env_vars"] = variables | {SCHEDULED_TIME_VARIABLE: scheduled_time}
    optional = {
        "runtime_env": runtime_env,
        "metadata": spec.metadata,
        "entrypoint_num_cpus": spec.entrypoint_num_cpus,
        "entrypoint_num_gpus": spec.entrypoint_num_gpus,
        "entrypoint_resources": _resources(spec.entrypoint_resources),
    }
    given = {name: value for name, value in optional.items() if value}
    return {"entrypoint": spec.entrypoint, "submission_id": submission_id} | given


def _runtime_env(text: str) -> Json:
    if not text:
        return {}
    if len(text) > _LONGEST_YAML:
        raise Problem(f"runtimeEnvYAML is longer than {_LONGEST_YAML} characters: shorten it")
    try:
        if sum(isinstance(token, yaml.AliasToken) for token in yaml.scan(text)) > _MAX_ALIASES:
            raise Problem(f"runtimeEnvYAML has more than {_MAX_ALIASES} aliases: write them out")
        parsed = orjson.loads(orjson.dumps(yaml.safe_load(text) or {}))
    except (yaml.YAMLError, RecursionError, TypeError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f": see its line {mark.line + 1}" if mark else ""
        raise Problem(f"runtimeEnvYAML is not YAML that can be sent as JSON{where}") from None
    if not isinstance(parsed, dict) or not isinstance(parsed.get("env_vars") or {}, dict):
        raise Problem("runtimeEnvYAML and its env_vars must be mappings")
    return parsed


def _resources(text: str) -> Json:
    try:
        parsed = orjson.loads(text or "{}")
    except orjson.JSONDecodeError:
        parsed = None
    if not isinstance(parsed, dict) or not all(isinstance(n, int | float) for n in parsed.values()):
        raise Problem('write entrypointResources as a JSON object of numbers, such as {"TPU": 1}')
    return parsed
