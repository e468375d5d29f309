"""Draws a pool's domains and nodes as a tree. A large one is drawn only to the level that fits."""

import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from batchyard.cli.nodes.usage import NodeUsage, Pool
from batchyard.client.text import Part, Styled, Table, show, show_wrapped
from shared.api.events import name_some
from shared.api.quantities import parse_amount

MOST_ROWS = 100
_BAR_WIDTH = 14
_NAMED_USERS = 2
_NAMED_NODES = 4

Nodes = Sequence[NodeUsage]


@dataclass(frozen=True)
class _Drawing:
    resource: str
    """The one that gets the bar, and by which users are ranked."""
    others: Sequence[str]
    depth: int
    """How many levels are drawn, counting the nodes as the last."""
    is_fancy: bool


def show_pool(pool: Pool, *, everything: bool) -> None:
    show(Styled(_heading(pool), "bold"))
    if pool.topology and not pool.levels:
        _warn(f"The Topology {pool.topology} does not exist, so these flavors admit by quota alone")
    elif not pool.nodes:
        _warn("No node has the nodeLabels of these flavors")
    if counted := [each for each in pool.nodes if not each.missing_label]:
        _show_tree(counted, everything=everything)
    by_problem = defaultdict(list)
    for each in pool.nodes:
        by_problem[each.problem].append(each.node.name)
    for problem, names in sorted(by_problem.items()):
        if problem:
            first, *rest = sorted(names, key=_natural)
            also = f" (also {name_some(rest[:_NAMED_NODES], len(rest))})" if rest else ""
            _warn(f"{first} {problem}{also}")


def _heading(pool: Pool) -> str:
    if not pool.topology:
        return "Nodes without a Topology"
    flavors = f"flavor{'s' * (len(pool.flavors) > 1)} {', '.join(pool.flavors)}"
    return f"Topology {pool.topology} ({flavors})"


def _warn(text: str) -> None:
    show(Styled(text, "yellow"))


def _show_tree(nodes: Nodes, *, everything: bool) -> None:
    full_depth = len(nodes[0].domain) + 1
    depth = full_depth if everything else _depth_that_fits(nodes)
    is_fancy = (sys.stdout.encoding or "").lower().startswith("utf")
    main = _main_resource(nodes)
    others = [name for name in ("cpu", "memory") if name != main and depth == full_depth]
    drawing = _Drawing(main, others, depth, is_fancy)
    table = Table("NAME", main, "USED", *map(str.upper, others), "IDLE", "USED BY")
    rows = list(_rows(nodes, 0, None, drawing))
    if depth < full_depth and len({_path(each)[0] for each in nodes}) > 1:
        rows.append(_row("all", nodes, drawing, is_node=False))
    table.show(rows)
    if depth < full_depth:
        narrow = "`batchyard nodes NAME` shows one domain or node, and --all every node"
        show_wrapped(text=f"There are {len(nodes):,} nodes: {narrow}.")


def _depth_that_fits(nodes: Nodes) -> int:
    paths = [_path(each) for each in nodes]
    rows = 0
    for depth in range(len(paths[0])):
        rows += len({path[: depth + 1] for path in paths})
        if rows > MOST_ROWS:
            return depth
    return len(paths[0])


def _main_resource(nodes: Nodes) -> str:
    """The device that most nodes have, GPUs first."""
    devices = Counter(name for each in nodes for name in each.node.allocatable if "/" in name)
    return max(sorted(devices), key=lambda name: ("gpu" in name, devices[name]), default="cpu")


def _path(usage: NodeUsage) -> tuple[str, ...]:
    return *usage.domain.values(), usage.node.name


def _rows(nodes: Nodes, depth: int, indent: str | None, drawing: _Drawing) -> Iterator[list[Part]]:
    """`indent` is None at the top, which has no branches."""
    if depth == drawing.depth:
        return
    branch, corner, stem = ("├─ ", "└─ ", "│  ") if drawing.is_fancy else ("|- ", "`- ", "|  ")
    members = defaultdict(list)
    for each in nodes:
        members[_path(each)[depth]].append(each)
    names = sorted(members, key=_natural)
    for name in names:
        lead, below = (corner, "   ") if name == names[-1] else (branch, stem)
        lead, below = ("", "") if indent is None else (indent + lead, indent + below)
        is_node = depth == len(nodes[0].domain)
        is_last_level = depth + 1 == drawing.depth
        yield _row(lead + name, members[name], drawing, is_node=is_node, users=is_last_level)
        yield from _rows(members[name], depth + 1, below, drawing)


def _row(
    name: str, nodes: Nodes, drawing: _Drawing, *, is_node: bool, users: bool = False
) -> list[Part]:
    uses = [each.used for each in nodes]

    def amounts(resource: str) -> tuple[int, int]:
        whole = sum(each.node.allocatable.get(resource, 0) for each in nodes)
        return sum(used.get(resource, 0) for used in uses), whole

    main = drawing.resource
    idle = sum(not (n.problem or used.get(main)) for n, used in zip(nodes, uses, strict=True))
    problem = nodes[0].problem.removeprefix("is ") if is_node else ""
    tainted = "tainted" if is_node and nodes[0].node.taints else ""
    return [
        Styled(name, "yellow" if problem else "" if is_node else "bold"),
        Styled(_bar(*amounts(main), drawing), "yellow" if problem else "green"),
        *(_fraction(each, *amounts(each)) for each in (main, *drawing.others)),
        Styled(problem, "yellow") if problem else tainted if is_node else f"{idle}/{len(nodes)}",
        _users(nodes, main) if users else "",
    ]


def _bar(used: int, whole: int, drawing: _Drawing) -> str:
    """It is empty only if nothing is used, and full only if nothing is free."""
    filled = (
        _BAR_WIDTH
        if used >= whole > 0
        else min(-(-_BAR_WIDTH * used // (whole or 1)), _BAR_WIDTH - 1)
    )
    full, empty = "█·" if drawing.is_fancy else "#."
    return full * filled + empty * (_BAR_WIDTH - filled)


def _fraction(resource: str, used: int, whole: int) -> str:
    unit = "" if resource != "memory" else "Ti" if whole >= 10 << 40 else "Gi"
    return f"{_number(resource, used, unit)}/{_number(resource, whole, unit)}{unit}"


def _number(resource: str, amount: int, unit: str = "") -> str:
    number = amount / parse_amount(resource, f"1{unit}")
    return f"{number:.0f}" if number >= 10 else f"{number:.2g}"


def _users(nodes: Nodes, resource: str) -> str:
    amounts = Counter[str]()
    for each in nodes:
        amounts.update({title: used.get(resource, 0) for title, used in each.users.items()})
    ranked = sorted((+amounts).items(), key=lambda each: (-each[1], each[0]))
    named = [f"{title} ({_number(resource, amount)})" for title, amount in ranked[:_NAMED_USERS]]
    return name_some(named, len(ranked)) if ranked else ""


def _natural(name: str) -> list[tuple[int, str]]:
    """So that rack 2 comes before rack 10."""
    return [(len(part) * part.isdigit(), part) for part in re.split(r"([0-9]+)", name)]
