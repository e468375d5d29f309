"""Finds the Workloads that no domain could hold even if it were empty. They delay nobody."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice, product

from shared.admission.config import Cause
from shared.admission.evaluation import NEVER_PLACED, Evaluation
from shared.admission.placement.demand import NodeRequest
from shared.admission.placement.inventory import Inventory
from shared.admission.placement.obstacles import obstacle
from shared.admission.placement.room import NodeRoom
from shared.admission.quota_request import Choice, QuotaRequest

_MOST_CHOICES = 32
"""A Workload with more combinations of flavors than this is taken to fit one of them."""
_UNLISTED = Cause(
    "WaitingForQuota",
    "waiting for batchyard to list the nodes and the pods of all namespaces: if that lasts,"
    " its watch process lacks the right to",
)


def within_nodes(evaluation: Evaluation, inventory: Inventory) -> Evaluation:
    """A node that is cordoned or not ready counts, as it may come back."""
    if (request := evaluation.request) is None:
        return evaluation
    if not inventory.is_listed:
        return replace(evaluation, why=_UNLISTED)
    choices = some_choices(request)
    if len(choices) > _MOST_CHOICES:
        return evaluation
    room, obstacles = NodeRoom(inventory, empty=True), []
    for choice in choices:
        if (allocation := request.allocation(choice, request.least_counts)) is None:
            continue
        if not isinstance(allocation.nodes, NodeRequest) or room.fits(allocation):
            return evaluation
        obstacles.append(f"{in_flavors(choice, choices)}it {obstacle(room, allocation.nodes)}")
    message = ". Also, ".join(obstacles[:3]) or "its pod sets' flavors have different Topologies"
    return Evaluation(Cause(NEVER_PLACED, message), requests=evaluation.requests)


def some_choices(request: QuotaRequest) -> list[Choice]:
    return list(islice(product(*(group.flavors for group in request.groups)), _MOST_CHOICES + 1))


def in_flavors(choice: Choice, choices: Sequence[Choice]) -> str:
    """To open a sentence with. Empty where there is no other choice."""
    return f"in flavor {' and '.join(dict.fromkeys(choice))}, " if len(choices) > 1 else ""
