"""Reads and writes a pod set's `topologyAssignment`.

v1beta1 lists `domains`, and v1beta2 packs the same into `slices`. No webhook converts between the
versions, so both are written, and each client finds its own.
"""

from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from shared.api.resources import Json
from shared.errors import Problem

MOST_DOMAINS = 100_000
MOST_PODS = 1_000_000
MOST_V1BETA1_DOMAINS = 2_000
"""Beyond this, `domains` is left out, since a Workload must fit into etcd."""

Domain = tuple[tuple[str, ...], int]
"""A value for each level, and how many pods go there."""


class TopologyAssignment(NamedTuple):
    levels: Sequence[str]
    """Node labels. With a domain's values, they are its pods' node selector."""
    domains: Sequence[Domain]
    """In the order of the pods' ranks. After a node was replaced, one may be listed twice."""


def read_assignment(encoded: Json) -> TopologyAssignment:
    try:
        levels = list(encoded["levels"])
        if "slices" in encoded:
            domains: list[Domain] = []
            for each in encoded["slices"]:
                domains += _unpack(each, MOST_DOMAINS - len(domains))
        else:
            domains = [(tuple(each["values"]), each["count"]) for each in encoded["domains"]]
        if _is_whole(levels, domains):
            return TopologyAssignment(levels, domains)
    except (LookupError, TypeError, ValueError, AttributeError):
        pass
    raise Problem(
        "cannot read a topologyAssignment: it needs levels, and for each of at most"
        f" {MOST_DOMAINS:,} domains a value per level and a count of 1 or more, with at"
        f" most {MOST_PODS:,} pods in all"
    )


def write_assignment(assignment: TopologyAssignment) -> Json:
    levels, domains = assignment
    if not domains:
        return {"levels": list(levels), "slices": [], "domains": []}
    paths, counts = zip(*domains, strict=True)
    packed = {
        "domainCount": len(domains),
        "valuesPerLevel": [_pack(values) for values in zip(*paths, strict=True)],
        "podCounts": {"universal": counts[0]}
        if len(set(counts)) == 1
        else {"individual": list(counts)},
    }
    encoded: Json = {"levels": list(levels), "slices": [packed]}
    if len(domains) <= MOST_V1BETA1_DOMAINS:
        encoded["domains"] = [{"values": list(path), "count": count} for path, count in domains]
    return encoded


def _pack(values: Sequence[str]) -> Json:
    if len(set(values)) == 1:
        return {"universal": values[0]}
    prefix = _common_prefix(values)
    suffix = _common_prefix([value[len(prefix) :][::-1] for value in values])[::-1]
    roots = [value[len(prefix) : len(value) - len(suffix)] for value in values]
    shared = {name: text for name, text in (("prefix", prefix), ("suffix", suffix)) if text}
    return {"individual": shared | {"roots": roots}}


def _common_prefix(texts: Sequence[str]) -> str:
    pairs = zip(min(texts), max(texts), strict=False)
    return "".join(first for first, _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


def _unpack(packed: Json, most: int) -> list[Domain]:
    size, counts = packed["domainCount"], packed["podCounts"]
    if size > most:
        raise ValueError
    columns = [_unpack_values(each, size) for each in packed["valuesPerLevel"]]
    pods = counts["individual"] if "individual" in counts else [counts["universal"]] * size
    return list(zip(zip(*columns, strict=True), pods, strict=True))


def _unpack_values(packed: Json, size: int) -> list[str]:
    if "individual" not in packed:
        return [packed["universal"]] * size
    parts = packed["individual"]
    prefix, suffix = parts.get("prefix", ""), parts.get("suffix", "")
    return [prefix + root + suffix for root in parts["roots"]]


def _is_whole(levels: Sequence[str], domains: Sequence[Domain]) -> bool:
    return (
        {type(level) for level in levels} == {str}
        and {len(values) for values, _ in domains} <= {len(levels)}
        and {type(value) for values, _ in domains for value in values} <= {str}
        and all(type(count) is int and count > 0 for _, count in domains)
        and sum(count for _, count in domains) <= MOST_PODS
    )
