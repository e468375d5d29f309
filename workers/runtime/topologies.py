"""Watches that only placement needs, and that cost a cluster without it no request."""

from collections.abc import Callable
from dataclasses import dataclass

from shared.api.kueue.resource_flavor import RESOURCE_FLAVOR
from shared.api.kueue.topology import TOPOLOGY
from shared.api.registrations import QUOTA
from shared.api.resources import Json
from shared.store.keys import Key
from workers.runtime.controller import Watch

TOPOLOGY_STREAMS = (f"{QUOTA.name}/{TOPOLOGY.plural}", f"{QUOTA.name}/{RESOURCE_FLAVOR.plural}")
"""All that `has_topology` reads."""


@dataclass(frozen=True)
class TopologyWatch(Watch):
    """It runs only while some flavor has a Topology. Otherwise there are no objects."""

    listed_for: Key | None = None
    """A key that gets a mark named `LISTED`, for as long as the cache has all the objects."""


def has_topology(cached: Callable[[str], list[Json]]) -> bool:
    """Does some flavor name a Topology that exists? It reads admission's cache."""
    of_topologies, of_flavors = TOPOLOGY_STREAMS
    names = {each["metadata"]["name"] for each in cached(of_topologies)}
    flavors = cached(of_flavors) if names else []
    return any(each.get("spec", {}).get("topologyName") in names for each in flavors)
