"""Finds the Workloads that no domain could hold even if it were empty. They delay nobody."""

from itertools import islice, product

from shared.admission.config import Cause
from shared.admission.evaluation import NEVER_PLACED, Evaluation
from shared.admission.placement.demand import NodeRequest
from shared.admission.placement.inventory import Inventory
from shared.admission.placement.obstacles import obstacle
from shared.admission.placement.room import NodeRoom

_MOST_CHOICES = 32
"""A Workload with more combinations of flavors than this is taken to fit one of them."""


def within_nodes(evaluation: Evaluation, inventory: Inventory) -> Evaluation:
    """A node that is cordoned or not ready counts, as it may come back."""
    if (request := evaluation.request) is None:
        return evaluation
    choices = list(islice(product(*(group.flavors for group in request.groups)), _MOST_CHOICES + 1))
    if len(choices) > _MOST_CHOICES:
        return evaluation
    room, obstacles = NodeRoom(inventory, empty=True), []
    for choice in choices:
        if (allocation := request.allocation(choice, request.least_counts)) is None:
            continue
        if not isinstance(allocation.nodes, NodeRequest) or room.fits(allocation):
            return evaluation
        where = f"in flavor {' and '.join(dict.fromkeys(choice))}, " * (len(choices) > 1)
        obstacles.append(f"{where}it {obstacle(room, allocation.nodes)}")
    message = ". Also, ".join(obstacles[:3]) or "its pod sets' flavors have different Topologies"
    return Evaluation(Cause(NEVER_PLACED, message), requests=evaluation.requests)
