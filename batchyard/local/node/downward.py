"""The downward API: what a pod may learn about itself."""

import json
import math
import re
from dataclasses import dataclass

from shared.api.quantities import parse_quantity
from shared.api.resources import Json
from shared.errors import Problem


@dataclass(frozen=True)
class Downward:
    pod: Json
    pod_address: str
    node_address: str
    node_capacity: dict[str, str]

    def value(self, selector: Json, container: str = "") -> str:
        """Reads the `fieldRef` or `resourceFieldRef` of a variable or of a volume's item."""
        if "fieldRef" in selector:
            return self._field(selector["fieldRef"]["fieldPath"])
        if "resourceFieldRef" in selector:
            return self._resource(selector["resourceFieldRef"], container)
        raise Problem(f"the embedded cluster cannot read a value from {', '.join(selector)}")

    def _field(self, path: str) -> str:
        if path in ("status.podIP", "status.podIPs"):
            return self.pod_address
        if path in ("status.hostIP", "status.hostIPs"):
            return self.node_address
        if entry := re.fullmatch(r"metadata\.(labels|annotations)\['(.*)'\]", path):
            return str(self.pod["metadata"].get(entry[1], {}).get(entry[2], ""))
        section, _, name = path.partition(".")
        value = self.pod[section].get(name, "")
        if isinstance(value, dict):
            return "\n".join(
                f"{key}={json.dumps(value[key], ensure_ascii=False)}" for key in sorted(value)
            )
        return str(value)

    def _resource(self, selector: Json, own_name: str) -> str:
        spec, name = self.pod["spec"], selector.get("containerName") or own_name
        containers = {c["name"]: c for c in [*spec.get("initContainers", []), *spec["containers"]]}
        if name not in containers:
            raise Problem(f"resourceFieldRef names container {name}, which the pod does not have")
        side, _, resource = selector["resource"].partition(".")
        declared = containers[name].get("resources", {}).get(side, {})
        amount = parse_quantity(declared.get(resource, 0))
        if side == "limits" and not amount:
            amount = parse_quantity(self.node_capacity.get(resource, 0))
        return str(math.ceil(amount / (parse_quantity(selector.get("divisor", 0)) or 1)))
