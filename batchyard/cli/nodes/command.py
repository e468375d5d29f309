"""Picks the nodes that were asked for, and prints them."""

from dataclasses import replace

from batchyard.cli.nodes.tree import show_pool
from batchyard.cli.nodes.usage import Pool, describe, pools_of
from batchyard.cli.queues.snapshot import list_nodes, require_snapshot
from batchyard.client.text import note, show, show_json
from shared.admission.snapshot import Snapshot
from shared.errors import Problem
from shared.kube.client import Kube


def show_nodes(
    kube: Kube, name: str | None = None, *, everything: bool = False, as_json: bool = False
) -> None:
    pools = pools_of(_snapshot_with_nodes(kube))
    if name is not None:
        pools = [narrowed for pool in pools if (narrowed := _within(pool, name)).nodes]
        if not pools:
            raise Problem(f"no domain or node is named {name}: `batchyard nodes` lists them")
    if as_json:
        show_json({"items": [describe(pool, node) for pool in pools for node in pool.nodes]})
    elif not pools:
        note("No nodes")
    else:
        for pool in pools:
            if pool is not pools[0]:
                show()
            show_pool(pool, everything=everything)


def _snapshot_with_nodes(kube: Kube) -> Snapshot:
    snapshot = require_snapshot(kube)
    if not snapshot.config.levels:  # Without a Topology, a snapshot does not read them.
        list_nodes(kube, snapshot)
    if not snapshot.inventory.is_listed:
        raise Problem(
            "you may not list the nodes and pods of the whole cluster: ask for that right"
        )
    return snapshot


def _within(pool: Pool, name: str) -> Pool:
    nodes = [each for each in pool.nodes if name in (each.node.name, *each.domain.values())]
    return replace(pool, nodes=nodes)
