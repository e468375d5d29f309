import pytest

from shared.api.kueue.topology_assignment import (
    TopologyAssignment,
    read_assignment,
    write_assignment,
)
from shared.errors import Problem


def on_hosts(*names):
    return TopologyAssignment(["host"], [((name,), 8) for name in names])


def test_both_versions_find_their_own_encoding():
    assert write_assignment(on_hosts("gpu-01", "gpu-02")) == {
        "levels": ["host"],
        "domains": [{"values": ["gpu-01"], "count": 8}, {"values": ["gpu-02"], "count": 8}],
        "slices": [
            {
                "domainCount": 2,
                "valuesPerLevel": [{"individual": {"prefix": "gpu-0", "roots": ["1", "2"]}}],
                "podCounts": {"universal": 8},
            }
        ],
    }


@pytest.mark.parametrize("dropped", ["slices", "domains"])
@pytest.mark.parametrize(
    "assignment",
    [
        on_hosts("a"),
        on_hosts("aa", "a", "aaa"),
        on_hosts("ip-2.internal", "ip-10.internal", "ip-2.internal"),
        TopologyAssignment(["rack", "host"], [(("r", "b"), 1), (("r", "a"), 3)]),
    ],
)
def test_either_encoding_reads_back_in_order(assignment, dropped):
    encoded = write_assignment(assignment)
    del encoded[dropped]
    assert read_assignment(encoded) == assignment


def test_slices_are_read_one_after_another():
    slices = [write_assignment(on_hosts(*names))["slices"][0] for names in ("ba", "c")]
    assert read_assignment({"levels": ["host"], "slices": slices}) == on_hosts(*"bac")


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"domains": [{"values": ["a", "b"], "count": 1}]},
        {"domains": [{"values": ["a"], "count": 0}]},
        {"domains": [{"values": ["a"], "count": 10**9}]},
        {"domains": [{"values": [1], "count": 1}]},
        {"slices": [{"domainCount": 10**9, "valuesPerLevel": [], "podCounts": {"universal": 1}}]},
    ],
)
def test_a_broken_assignment_is_named(fields):
    with pytest.raises(Problem, match="topologyAssignment"):
        read_assignment({"levels": ["host"], **fields})
