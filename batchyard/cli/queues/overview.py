"""`batchyard queues`: the cohort trees, with what is used, borrowed and pending."""

import sys
from collections.abc import Iterator, Sequence

from batchyard.cli.queues.survey import Survey
from batchyard.client.text import Part, Styled, Table, note, show, show_json
from shared.api.quantities import format_amount, parse_amount
from shared.api.resources import Json
from workers.controllers.admission.queues import Queue
from workers.controllers.admission.tree import Node, Pair, pair_of, split_pair, total

_BAR_WIDTH = 20
_AMOUNTS = ("quota", "used", "borrowed", "pending")


def show_queues(survey: Survey, namespace: str | None = None, *, as_json: bool) -> None:
    show_described(describe_queues(survey, namespace), namespace, as_json=as_json)


def describe_queues(survey: Survey, namespace: str | None) -> list[Json]:
    """Given a namespace, only the trees that its LocalQueues lead to."""
    setup = survey.setup
    queues = {queue.node: queue for queue in setup.queues.values()}
    roots = [node for node in (*setup.cohorts.values(), *queues) if node.parent is None]
    if namespace:
        local = (name for name in setup.routes if name.startswith(f"{namespace}/"))
        reached = {queue.node.root for queue in map(setup.queue_behind, local) if queue}
        roots = [root for root in roots if root in reached]
    return [_describe(survey, queues, root)[0] for root in _in_order(roots)]


def show_described(items: Sequence[Json], namespace: str | None, *, as_json: bool) -> None:
    if as_json:
        show_json({"items": items})
    elif not items:
        note(
            f"No ClusterQueue has a LocalQueue in {namespace}" if namespace else "No ClusterQueues"
        )
    else:
        _show_table(items)


def _in_order(nodes: Sequence[Node]) -> list[Node]:
    return sorted(nodes, key=lambda node: node.name)


def _describe(
    survey: Survey, queues: dict[Node, Queue], node: Node
) -> tuple[Json, dict[str, dict[Pair, int]]]:
    """A cohort's quota, usage and demand are its own and those of all below it."""
    members = [_describe(survey, queues, child) for child in _in_order(node.children)]
    own = {"quota": {pair: quota.nominal for pair, quota in node.quotas.items()}}
    if queue := queues.get(node):
        tally, waiting = survey.ledger.tally(node.name), list(_pending(survey, queue))
        own |= {"used": tally.reserved, "pending": total(*waiting)}
        obstacle, running, pending = queue.obstacle, tally.reserving, len(waiting)
    else:
        obstacle = survey.setup.broken_cohorts.get(node.name)
        running = sum(item["reservingWorkloads"] for item, _ in members)
        pending = sum(item["pendingWorkloads"] for item, _ in members)
    parts = [own, *(sums for _, sums in members)]
    pairs = dict.fromkeys(pair for part in parts for usage in part.values() for pair in usage)
    sums = {
        name: dict.fromkeys(pairs, 0) | total(*(part.get(name, {}) for part in parts))
        for name in ("quota", "used", "pending")
    }
    amounts = sums | {"borrowed": {pair: node.borrowed(pair) for pair in pairs}}
    item = {
        "kind": "ClusterQueue" if queue else "Cohort",
        "name": node.name,
        "state": obstacle.reason if obstacle else "Ready",
        "message": f"it {obstacle.message}" if obstacle else "",
        "reservingWorkloads": running,
        "pendingWorkloads": pending,
        "resources": [
            {"flavor": flavor, "resource": resource}
            | {name: format_amount(resource, amounts[name][pair]) for name in _AMOUNTS}
            for pair in pairs
            for flavor, resource in [split_pair(pair)]
        ],
        "members": [item for item, _ in members],
    }
    return item, sums


def _pending(survey: Survey, queue: Queue) -> Iterator[dict[Pair, int]]:
    """What each waiting Workload would take. It counts under the first flavor that suits it."""
    groups = queue.spec.resource_groups
    first = {name: group.flavors[0].name for group in groups for name in group.covered_resources}
    for _, judgement in survey.waiting_in(queue):
        if demand := judgement.demand:
            yield demand.usage([slot.flavors[0] for slot in demand.slots], demand.counts)
        else:
            asked = (item for each in judgement.requests for item in each.resources.items())
            yield total(
                *({pair_of(first[n], n): parse_amount(n, q)} for n, q in asked if n in first)
            )


def _show_table(items: Sequence[Json]) -> None:
    fancy = (sys.stdout.encoding or "").lower().startswith("utf")
    rows = [row for item in items for row in _rows(item, "", "", fancy)]
    headings = ("NAME", "JOBS", "FLAVOR", "RESOURCE", "", "USED", "BORROWED", "PENDING")
    Table(*headings).show(rows)
    for item in _flatten(items):
        if item["message"]:
            show(Styled(f"{item['kind']} {item['name']}: {item['message']}", "yellow"))


def _flatten(items: Sequence[Json]) -> Iterator[Json]:
    for item in items:
        yield item
        yield from _flatten(item["members"])


def _rows(item: Json, lead: str, below: str, fancy: bool) -> Iterator[list[Part]]:
    branch, corner, stem = ("├─ ", "└─ ", "│  ") if fancy else ("|- ", "`- ", "|  ")
    is_cohort, members = item["kind"] == "Cohort", item["members"]
    name = lead + item["name"] + (" (cohort)" if is_cohort else "")
    jobs = f"{item['reservingWorkloads']} in, {item['pendingWorkloads']} waiting"
    first: list[Part] = [Styled(name, "yellow" if item["message"] else "bold" * is_cohort), jobs]
    for each in item["resources"] or [{}]:
        yield [*first, *(_cells(each, fancy) if each else ["-", "-", "", "-", "-", "-"])]
        first = [below + (stem if members else ""), ""]
    for member in members:
        last = member is members[-1]
        yield from _rows(
            member, below + (corner if last else branch), below + ("   " if last else stem), fancy
        )


def _cells(each: Json, fancy: bool) -> list[Part]:
    quota, used = (parse_amount(each["resource"], each[name]) for name in ("quota", "used"))
    whole = max(quota, used, 1)
    filled = -(-_BAR_WIDTH * used // whole)
    over = -(-_BAR_WIDTH * max(0, used - quota) // whole)
    full, beyond, empty = "█▒·" if fancy else "#+."
    bar = full * (filled - over) + beyond * over + empty * (_BAR_WIDTH - filled)
    return [
        each["flavor"],
        each["resource"],
        Styled(bar, "yellow" if over else "green"),
        f"{each['used']}/{each['quota']}",
        *("-" if each[name] == "0" else each[name] for name in ("borrowed", "pending")),
    ]
