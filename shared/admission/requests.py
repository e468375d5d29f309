"""What one pod asks for, worked out as the API server and the scheduler will for the real pod."""

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction

from shared.admission.pods import Container, Pod, Resources
from shared.admission.quota import LARGEST_AMOUNT
from shared.api.quantities import format_amount, parse_quantity, to_amount
from shared.api.resources import Json
from shared.errors import Problem

Exact = dict[str, Fraction]


def pod_requests(
    pod: Pod, limit_ranges: Sequence[Json], overheads: Mapping[str, Json]
) -> dict[str, int]:
    """Takes the items of the namespace's LimitRanges, and each RuntimeClass's overhead."""
    of_containers = [item for item in limit_ranges if item.get("type") == "Container"]
    running: Exact = {}
    peak: Exact = {}
    for container in pod.init_containers:
        with_sidecars = _sum(running, _container_requests(container, of_containers))
        peak = _larger(peak, with_sidecars)
        if container.restart_policy == "Always":
            running = with_sidecars
    for container in pod.containers:
        running = _sum(running, _container_requests(container, of_containers))

    requests = _larger(running, peak) | {
        name: quantity
        for name, quantity in _own_requests(pod.resources).items()
        if name in ("cpu", "memory") or name.startswith("hugepages-")
    }
    _check_bounds("a pod", requests, (item for item in limit_ranges if item.get("type") == "Pod"))
    requests = _sum(requests, _overhead(pod, overheads))
    if "pods" in requests:
        raise Problem("`pods` cannot be requested, as pods are counted")
    amounts = {name: to_amount(name, quantity) for name, quantity in requests.items()}
    for name, amount in amounts.items():
        if amount > LARGEST_AMOUNT:
            raise Problem(f"the request for {name} is larger than any machine")
    return amounts


def _container_requests(container: Container, limit_ranges: Sequence[Json]) -> Exact:
    default_limits: Exact = {}
    default_requests: Exact = {}
    for item in reversed(limit_ranges):  # The first default wins.
        default_limits |= _exact(item.get("default", {}))
        default_requests |= _exact(item.get("defaultRequest", {}))
    requests = default_limits | default_requests | _own_requests(container.resources)
    limits = default_limits | _exact(container.resources.limits)
    _check_within(requests, limits)
    _check_bounds("a container", requests, limit_ranges)
    _check_bounds("a container", limits, limit_ranges)
    return requests


def _own_requests(resources: Resources) -> Exact:
    limits = _exact(resources.limits)
    requests = limits | _exact(resources.requests)
    _check_within(requests, limits)
    return requests


def _overhead(pod: Pod, overheads: Mapping[str, Json]) -> Exact:
    if pod.overhead or not pod.runtime_class_name:
        return _exact(pod.overhead)
    # The API server refuses pods of a class that does not exist, and their job then says so.
    return _exact(overheads.get(pod.runtime_class_name, {}))


def _check_within(requests: Exact, limits: Exact) -> None:
    for name, limit in limits.items():
        if requests[name] > limit:
            raise Problem(f"the request for {name} is above its limit of {_show(name, limit)}")


def _check_bounds(what: str, quantities: Exact, limit_ranges: Iterable[Json]) -> None:
    for item in limit_ranges:
        for side, words, sign in (("max", "at most", 1), ("min", "at least", -1)):
            for name, bound in _exact(item.get(side, {})).items():
                if sign * (quantities.get(name, bound) - bound) > 0:
                    raise Problem(f"a LimitRange allows {what} {words} {_show(name, bound)} {name}")


def _exact(quantities: Mapping[str, object]) -> Exact:
    exact = {name: parse_quantity(quantity) for name, quantity in quantities.items()}
    for name, quantity in exact.items():
        if quantity < 0:
            raise Problem(f"the quantity of {name} is negative")
    return exact


def _sum(one: Exact, other: Exact) -> Exact:
    return one | {name: one.get(name, 0) + quantity for name, quantity in other.items()}


def _larger(one: Exact, other: Exact) -> Exact:
    return one | {name: max(one.get(name, quantity), quantity) for name, quantity in other.items()}


def _show(name: str, quantity: Fraction) -> str:
    return format_amount(name, to_amount(name, quantity))
