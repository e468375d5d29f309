"""Which version of Ray a cluster runs, and which version of the autoscaler."""

import re

from shared.api.ray.cluster import RayClusterSpec

AUTOSCALER_V2_VARIABLE = "RAY_enable_autoscaler_v2"
_FIRST_WITH_V2_BY_DEFAULT = (2, 48)


def ray_version(spec: RayClusterSpec) -> tuple[int, ...]:
    """The major and minor numbers, or nothing if rayVersion has none."""
    return tuple(map(int, re.findall(r"\d+", spec.ray_version)[:2]))


def autoscaler_version(spec: RayClusterSpec) -> str:
    """Chooses as Ray does. A Ray whose version is not given is taken to be recent."""
    for variable in spec.head_group_spec.ray_container.get("env") or []:
        if variable["name"] == AUTOSCALER_V2_VARIABLE and "value" in variable:
            return "v2" if str(variable["value"]).lower() in ("1", "true") else "v1"
    is_old = () < ray_version(spec) < _FIRST_WITH_V2_BY_DEFAULT
    return spec.autoscaler_options.version or ("v1" if is_old else "v2")
