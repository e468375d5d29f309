"""What each node holds and who uses it, as admission counts it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from shared.admission.placement.amounts import NOTHING, Amounts, add
from shared.admission.placement.nodes import NodeInfo
from shared.admission.snapshot import Snapshot
from shared.api.kueue.resource_flavor import ResourceFlavorSpec
from shared.api.kueue.topology import HOSTNAME_LABEL
from shared.api.quantities import format_amount
from shared.api.resources import Json

OTHER_PODS = "other pods"


@dataclass(frozen=True)
class NodeUsage:
    node: NodeInfo
    domain: dict[str, str]
    """Its value at each level above the host, the widest first."""
    users: Mapping[str, Amounts]
    """By the job's title."""
    missing_label: str = ""

    @property
    def used(self) -> Amounts:
        used = NOTHING
        for amounts in self.users.values():
            used = add(used, amounts)
        return used

    @property
    def problem(self) -> str:
        """Why no pod is placed on it, worded to follow its name."""
        if self.missing_label:
            return f"lacks the label {self.missing_label}, and is left out"
        return self.node.trouble


@dataclass
class Pool:
    """The nodes of the flavors that name one Topology. With no name, all the other nodes."""

    topology: str = ""
    levels: tuple[str, ...] = ()
    """Empty if the Topology does not exist."""
    flavors: dict[str, ResourceFlavorSpec] = field(default_factory=dict)
    nodes: list[NodeUsage] = field(default_factory=list)

    def flavors_of(self, node: NodeInfo) -> list[str]:
        labels = node.labels.items()
        return [name for name, spec in self.flavors.items() if spec.node_labels.items() <= labels]


def pools_of(snapshot: Snapshot) -> list[Pool]:
    pools, rest, users = list(_empty_pools(snapshot)), Pool(), _users_by_host(snapshot)
    for node in snapshot.inventory.nodes.values():
        for pool in [each for each in pools if each.flavors_of(node)] or [rest]:
            missing = next((level for level in pool.levels if not node.labels.get(level)), "")
            above = () if missing else (level for level in pool.levels if level != HOSTNAME_LABEL)
            domain = {level: node.labels[level] for level in above}
            pool.nodes.append(NodeUsage(node, domain, users.get(node.host, {}), missing))
    return [*pools, rest] if rest.nodes else pools


def _empty_pools(snapshot: Snapshot) -> Iterator[Pool]:
    config, pools = snapshot.config, dict[str, Pool]()
    for name, spec in sorted(config.flavors.items()):
        if topology := spec.topology_name:
            pool = pools.setdefault(topology, Pool(topology, config.levels.get(name, ())))
            pool.flavors[name] = spec
    return (pools[name] for name in sorted(pools))


def _users_by_host(snapshot: Snapshot) -> dict[str, dict[str, Amounts]]:
    """A job's Workloads count together. One that has gone is known by its own name."""
    titles = {entry.name: entry.title for entry in snapshot.entries.values()} | {"": OTHER_PODS}
    users: dict[str, dict[str, Amounts]] = defaultdict(dict)
    for workload, by_host in snapshot.inventory.used.items():
        title = titles.get(workload, f"Workload {workload}")
        for host, amounts in by_host.items():
            users[host][title] = add(users[host].get(title, NOTHING), amounts)
    return users


def describe(pool: Pool, usage: NodeUsage) -> Json:
    node, used = usage.node, usage.used
    return {
        "name": node.name,
        "topology": pool.topology,
        "flavors": pool.flavors_of(node),
        "domain": usage.domain,
        "problem": usage.problem,
        "taints": [taint.key for taint in node.taints],
        "allocatable": _quantities(node.allocatable),
        "used": _quantities(dict.fromkeys(node.allocatable, 0) | dict(used)),
        "usedBy": [
            {"name": title, "resources": _quantities(amounts)}
            for title, amounts in sorted(usage.users.items())
        ],
    }


def _quantities(amounts: Amounts) -> dict[str, str]:
    return {name: format_amount(name, amount) for name, amount in sorted(amounts.items())}
