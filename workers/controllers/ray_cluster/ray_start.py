"""Works out a group's `ray start` command."""

import math
import re
import shlex

import orjson

from shared.api.quantities import parse_quantity
from shared.api.ray.access import METRICS_PORT
from shared.api.ray.cluster import RayClusterSpec
from shared.api.ray.groups import Group, HeadGroup
from workers.controllers.ray_cluster.containers import resources_of

_TAKE_A_BOOLEAN = ("log-color", "include-dashboard", "include-log-monitor")
_ACCELERATORS = {"aws.amazon.com/neuroncore": "neuron_cores", "google.com/tpu": "TPU"}
_GPU = re.compile(r".*gpu|nvidia\.com/mig-\d+g\.\d+gb")


def gcs_port(spec: RayClusterSpec) -> str:
    return spec.head_group_spec.ray_start_params.get("port", "6379")


def is_gpu(resource: str) -> bool:
    return _GPU.fullmatch(resource) is not None


def start_params(spec: RayClusterSpec, group: Group, head_host: str) -> dict[str, str]:
    """Values are shell words. The user's stay as written, since manifests quote them already."""
    params = {"metrics-export-port": str(METRICS_PORT), "dashboard-agent-listen-port": "52365"}
    forced = {"block": "true"}
    if isinstance(group, HeadGroup):
        params["dashboard-host"] = "0.0.0.0"
        if spec.enable_in_tree_autoscaling:
            forced["no-monitor"] = "true"
    else:
        params["address"] = shlex.quote(f"{head_host}:{gcs_port(spec)}")
    if group.labels:
        pairs = (f"{name}={value}" for name, value in sorted(group.labels.items()))
        forced["labels"] = shlex.quote(",".join(pairs))

    offered, custom = _offered_resources(group)
    written = group.ray_start_params.get("resources")
    if custom and (merged := _with_custom_resources(written, custom)):
        forced["resources"] = merged
    return params | offered | group.ray_start_params | forced


def start_command(group: Group, params: dict[str, str]) -> str:
    words = ["ray", "start", *(["--head"] if isinstance(group, HeadGroup) else [])]
    for name, value in sorted(params.items()):
        if name in _TAKE_A_BOOLEAN or value.lower() not in ("true", "false"):
            words.append(f"--{name}={value}")
        elif value.lower() == "true":
            words.append(f"--{name}")
    return " ".join(words)


def _offered_resources(group: Group) -> tuple[dict[str, str], dict[str, float]]:
    """Those that have a flag of their own, and the custom ones."""
    limits = resources_of(group.ray_container, "limits")
    cpu = limits.get("cpu") or resources_of(group.ray_container, "requests").get("cpu")
    used = {name: value for name, value in sorted(limits.items()) if parse_quantity(value)}
    flagged = {
        "num-cpus": cpu if cpu and parse_quantity(cpu) else None,
        "memory": used.get("memory"),
        "num-gpus": next((value for name, value in used.items() if is_gpu(name)), None),
    }
    accelerators = [(_ACCELERATORS[name], used[name]) for name in used if name in _ACCELERATORS]
    custom = dict(accelerators[:1])
    for name, value in group.resources.items():
        flag = {"cpu": "num-cpus", "memory": "memory"}.get(name.lower())
        if flag or is_gpu(name.lower()):
            flagged[flag or "num-gpus"] = value
        else:
            custom[name] = value
    amounts = {flag: parse_quantity(value) for flag, value in flagged.items() if value is not None}
    return (
        {flag: str(math.ceil(amount)) for flag, amount in amounts.items()},
        {name: _number(value) for name, value in custom.items()},
    )


def _number(quantity: object) -> float:
    amount = parse_quantity(quantity)
    return int(amount) if amount.denominator == 1 and amount < 2**53 else float(amount)


def _with_custom_resources(written: str | None, custom: dict[str, float]) -> str | None:
    """None if what the user wrote is more than we can read, and so must be left alone."""
    try:
        (word,) = shlex.split(written or "{}")
        merged = custom | orjson.loads(word)
    except (ValueError, TypeError):
        return None
    return shlex.quote(orjson.dumps(merged, option=orjson.OPT_SORT_KEYS).decode())
