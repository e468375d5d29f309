"""What `batchyard nodes` shows."""

import json
import re

import pytest

from batchyard.cli.nodes import tree
from batchyard.cli.nodes.command import show_nodes
from shared.errors import Problem
from tests.support.placement import BLOCK, GPU, RACK, bound_pod, node, pods, pool, racks
from tests.support.placement_world import cluster_of


@pytest.fixture(scope="module")
def kube():
    odd = [node("r10-0", unschedulable=True), node("bare", block=None), node("web", pool="cpu")]
    cluster = cluster_of(*racks(r2=2), *odd, bound_pod("theirs", "r2-1", gpus=1))
    cluster.start("train", pods(1), owner="train").run_pods("train")
    cluster.start("booked", pods(1, gpus=2))
    return cluster.api.kube


@pytest.fixture
def rows(kube, capsys):
    def rows(*arguments, **options):
        show_nodes(kube, *arguments, **options)
        return [re.sub(" +", " ", line).strip() for line in capsys.readouterr().out.splitlines()]

    return rows


def test_the_tree_says_who_uses_each_node_and_which_are_left_out(rows):
    assert rows()[:11] == [
        "Topology racks (flavor gpu)",
        "NAME nvidia.com/gpu USED CPU MEMORY IDLE USED BY",
        "b ███████······· 11/24 0/192 0/0Gi 0/3",
        "├─ r2 ██████████···· 11/16 0/128 0/0Gi 0/2",
        "│ ├─ r2-0 ██████████████ 8/8 0/64 0/0Gi Job default/train (8)",
        "│ └─ r2-1 ██████········ 3/8 0/64 0/0Gi Workload default/booked (2), other pods (1)",
        "└─ r10 ·············· 0/8 0/64 0/0Gi 0/1",
        "└─ r10-0 ·············· 0/8 0/64 0/0Gi cordoned",
        "r10-0 is cordoned",
        f"bare lacks the label {BLOCK}, and is left out",
        "",
    ]
    assert rows("web")[0] == "Nodes without a Topology"


def test_json_has_each_node_with_its_domain_and_users(kube, capsys):
    show_nodes(kube, "r2-1", as_json=True)

    [item] = json.loads(capsys.readouterr().out)["items"]
    assert (item["topology"], item["domain"]) == ("racks", {BLOCK: "b", RACK: "r2"})
    assert (item["used"][GPU], item["allocatable"][GPU]) == ("3", "8")
    assert [(each["name"], each["resources"][GPU]) for each in item["usedBy"]] == [
        ("Workload default/booked", "2"),
        ("other pods", "1"),
    ]


def test_many_nodes_are_drawn_by_domain_unless_asked_for(rows, monkeypatch):
    monkeypatch.setattr(tree, "MOST_ROWS", 4)

    def names(lines):
        return set(re.findall(r"\br\d+(?:-\d)?(?= [█·])", "\n".join(lines)))

    assert names(rows()) == {"r2", "r10"}
    assert names(rows("r2")) == {"r2", "r2-0", "r2-1"}
    assert names(rows(everything=True)) == {"r2", "r2-0", "r2-1", "r10", "r10-0"}


def test_an_unknown_name_is_an_error(kube):
    with pytest.raises(Problem, match="no domain or node is named r3"):
        show_nodes(kube, "r3")


def test_a_missing_topology_is_named_and_its_nodes_are_still_shown(capsys):
    show_nodes(cluster_of(pool(topologyName="absent"), node("a-0")).api.kube)

    printed = capsys.readouterr().out
    assert "The Topology absent does not exist" in printed
    assert "a-0" in printed
