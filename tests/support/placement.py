"""Builders for Topologies, and for the nodes and pods that placement counts."""

from shared.api.kueue.topology import TOPOLOGY


def topology(*levels, name="racks"):
    spec = {"levels": [{"nodeLabel": level} for level in levels]}
    return TOPOLOGY.manifest({"name": name}, spec=spec)
