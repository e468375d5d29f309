"""`batchyard queues`: the cohort trees, with what is used, borrowed and pending."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence

from batchyard.client.text import Part, Styled, Table, note, show, show_json
from shared.admission.config import ClusterQueueInfo
from shared.admission.entries import NO_USAGE
from shared.admission.quota import (
    QuotaNode,
    QuotaUsage,
    Usage,
    flavor_resource,
    split_flavor_resource,
    total,
)
from shared.admission.snapshot import Snapshot
from shared.api.quantities import format_amount, parse_amount
from shared.api.resources import Json

_BAR_WIDTH = 20
_AMOUNTS = ("quota", "used", "borrowed", "pending")


def show_queues(snapshot: Snapshot, namespace: str | None = None, *, as_json: bool) -> None:
    show_described(describe_queues(snapshot, namespace), namespace, as_json=as_json)


def describe_queues(snapshot: Snapshot, namespace: str | None) -> list[Json]:
    """Given a namespace, only the trees that its LocalQueues lead to."""
    config = snapshot.config
    roots = {*config.trees, *(node.root for node in config.cohorts.values())}
    if namespace:
        local = (name for name in config.local_queues if name.startswith(f"{namespace}/"))
        roots = {queue.node.root for queue in map(config.cluster_queue_of, local) if queue}
    quota = snapshot.quota_usage(config.queues.values())
    return [_describe(snapshot, quota, root)[0] for root in _in_order(roots)]


def show_described(items: Sequence[Json], namespace: str | None, *, as_json: bool) -> None:
    if as_json:
        show_json({"items": items})
    elif not items:
        note(
            f"No ClusterQueue has a LocalQueue in {namespace}" if namespace else "No ClusterQueues"
        )
    else:
        _show_table(items)


def _in_order(nodes: Iterable[QuotaNode]) -> list[QuotaNode]:
    return sorted(nodes, key=lambda node: (node.name, not node.children))


def _describe(
    snapshot: Snapshot, quota: QuotaUsage, node: QuotaNode
) -> tuple[Json, Mapping[str, Usage]]:
    """A cohort's amounts are its own and those of all below it."""
    config = snapshot.config
    members = [_describe(snapshot, quota, child) for child in _in_order(node.children)]
    own: dict[str, Usage] = {"quota": {pair: each.nominal for pair, each in node.quotas.items()}}
    queue = None if config.cohorts.get(node.name) is node else config.queues[node.name]
    if queue:
        usage, waiting = snapshot.queue_usage.get(node.name, NO_USAGE), _pending(snapshot, queue)
        own |= {"used": usage.reserved, "pending": total(*waiting)}
        inactive, running, pending = queue.inactive, usage.reserving, len(waiting)
    else:
        inactive = config.broken_cohorts.get(node.name)
        running = sum(item["reservingWorkloads"] for item, _ in members)
        pending = sum(item["pendingWorkloads"] for item, _ in members)
    parts = [own, *(sums for _, sums in members)]
    pairs = dict.fromkeys(pair for part in parts for usage in part.values() for pair in usage)
    sums = {
        name: dict.fromkeys(pairs, 0) | total(*(part.get(name, {}) for part in parts))
        for name in ("quota", "used", "pending")
    }
    amounts = sums | {"borrowed": {pair: quota.borrowed(node, pair) for pair in pairs}}
    item: Json = {
        "kind": "ClusterQueue" if queue else "Cohort",
        "name": node.name,
        "state": inactive.reason if inactive else "Ready",
        "message": f"it {inactive.message}" if inactive else "",
        "reservingWorkloads": running,
        "pendingWorkloads": pending,
        "resources": [
            {"flavor": flavor, "resource": resource}
            | {name: format_amount(resource, amounts[name][pair]) for name in _AMOUNTS}
            for pair in pairs
            for flavor, resource in [split_flavor_resource(pair)]
        ],
        "members": [item for item, _ in members],
    }
    if snapshot.settings.fair_sharing:
        item["weightedShare"] = quota.reported_share(node)
    return item, sums


def _pending(snapshot: Snapshot, queue: ClusterQueueInfo) -> list[Usage]:
    """What each waiting Workload would take. It counts under the first flavor that suits it."""
    groups, pending = queue.spec.resource_groups, list[Usage]()
    first = {name: group.flavors[0].name for group in groups for name in group.covered_resources}
    for class_id in snapshot.classes_in(queue):
        evaluation = snapshot.evaluation(class_id)
        if request := evaluation.request:
            usage = request.usage([group.flavors[0] for group in request.groups], request.counts)
        else:
            asked = (item for each in evaluation.requests for item in each.resources.items())
            usage = total(
                *(
                    {flavor_resource(first[n], n): parse_amount(n, q)}
                    for n, q in asked
                    if n in first
                )
            )
        pending += [usage] * len(snapshot.members.get(class_id))
    return pending


def _show_table(items: Sequence[Json]) -> None:
    fancy = (sys.stdout.encoding or "").lower().startswith("utf")
    rows = [row for item in items for row in _rows(item, "", "", fancy)]
    headings = ("NAME", "JOBS", "FLAVOR", "RESOURCE", "", "USED", "BORROWED", "PENDING")
    Table(*headings, *["SHARE"] * ("weightedShare" in items[0])).show(rows)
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
    share = [str(item["weightedShare"])] if "weightedShare" in item else []
    for each in item["resources"] or [{}]:
        yield [*first, *(_cells(each, fancy) if each else ["-", "-", "", "-", "-", "-"]), *share]
        first, share = [below + (stem if members else ""), ""], [""] * len(share)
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
