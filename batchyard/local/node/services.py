"""What Services and their EndpointSlices mean for names and for connections."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from batchyard.local.addresses import DOMAIN
from shared.api.resources import Json

Address = tuple[str, int]


@dataclass(frozen=True)
class ServiceTable:
    names: dict[str, list[str]] = field(default_factory=dict)
    """Each name's addresses. Names are in lower case, with no final dot."""
    routes: dict[Address, list[Address]] = field(default_factory=dict)
    """Where a TCP connection to a Service's address may go."""


def service_table(services: Iterable[Json], slices: Iterable[Json]) -> ServiceTable:
    slices_of = defaultdict(list)
    for each in slices:
        metadata = each["metadata"]
        if each["addressType"] == "IPv4":
            owner = metadata.get("labels", {}).get("kubernetes.io/service-name")
            slices_of[metadata["namespace"], owner].append(each)

    found = ServiceTable()
    for service in services:
        namespace, name = service["metadata"]["namespace"], service["metadata"]["name"]
        zone, address = f"{name}.{namespace}.svc.{DOMAIN}", service["spec"].get("clusterIP")
        own_slices = slices_of[namespace, name]
        for endpoint, ip in _ready(own_slices):
            host = endpoint.get("hostname") or ip.replace(".", "-")
            found.names.setdefault(f"{host}.{zone}", []).append(ip)
            if address == "None":
                found.names.setdefault(zone, []).append(ip)
        if address and address != "None":
            found.names[zone] = [address]
            for port in service["spec"].get("ports", []):
                if port["protocol"] == "TCP":
                    found.routes[address, port["port"]] = _backends(port, own_slices)
    return found


def _backends(service_port: Json, slices: list[Json]) -> list[Address]:
    return [
        (ip, port["port"])
        for each in slices
        for port in each.get("ports") or []
        if port.get("name", "") == service_port.get("name", "") and "port" in port
        for _, ip in _ready([each])
    ]


def _ready(slices: list[Json]) -> Iterator[tuple[Json, str]]:
    """With publishNotReadyAddresses, Kubernetes marks every endpoint as ready."""
    for each in slices:
        for endpoint in each.get("endpoints") or []:
            if endpoint.get("conditions", {}).get("ready", True):
                yield endpoint, endpoint["addresses"][0]
