import pytest

from batchyard.local.nodes import MAX_NODES, Node, read_nodes
from shared.errors import Problem
from tests.support.examples import EXAMPLES

COPIED = """
kind: List
items:
- kind: Node
  metadata: {name: a.example.com, uid: u, labels: {rack: "1"}, annotations: {a: b}}
  spec:
    providerID: p
    unschedulable: true
    taints:
    - {key: node.kubernetes.io/unschedulable, effect: NoSchedule}
    - {key: nvidia.com/gpu, effect: NoSchedule, timeAdded: "2026-01-01T00:00:00Z"}
  status:
    capacity: {cpu: "8", pods: "110", attachable-volumes-aws-ebs: "39"}
    allocatable: {cpu: 7910m}
    nodeInfo: {architecture: arm64}
"""


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "nodes.yaml").write_text(text)
        return read_nodes(tmp_path / "nodes.yaml")

    return read


def test_the_example_has_eight_nodes_in_four_racks():
    nodes = read_nodes(EXAMPLES / "placement/nodes.yaml")

    assert [node.capacity["nvidia.com/gpu"] for node in nodes] == ["8"] * 8
    assert len({node.labels["example.com/rack"] for node in nodes}) == 4


def test_a_real_clusters_nodes_can_be_copied(read):
    taint = {"key": "nvidia.com/gpu", "value": "", "effect": "NoSchedule"}
    capacity = {"cpu": "7910m", "pods": "110"}

    assert read(COPIED) == [Node("a.example.com", {"rack": "1"}, capacity, [taint], True)]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("# nothing", "has no Node in it"),
        ("kind: Pod", "nodes.yaml:1: this is not a Node"),
        ("[a, b]", "this is not a Node"),
        ("metadata: {name: GPU_1}", "metadata.name must be"),
        ("metadata: {name: a}\n---\nmetadata: {name: a}", ":3: there are two nodes named a"),
        ("metadata: {name: a, labels: {rack: 1}}", "label rack of a must be text"),
        ("metadata: {name: a, labels: {a/b/c: d}}", "label a/b/c of a is not valid"),
        ("metadata: {name: a, labels: [rack]}", "labels must be a mapping"),
        ("metadata: {name: a}\nstatus: {capcity: {}}", "no field status.capcity: did you mean"),
        ("metadata: {name: a}\nstatus: {capacity: {gpu: 8}}", "as in nvidia.com/gpu=4"),
        ("metadata: {name: a}\nspec: {taints: [{key: k}]}", "one of these effects"),
        ("kind: List\nitems: [{metadata: {name: a}}, 3]", ":1: item 2: this is not a Node"),
    ],
)
def test_a_mistake_is_named_with_its_place(read, text, said):
    with pytest.raises(Problem, match=said):
        read(text)


def test_too_many_nodes_are_refused(read):
    with pytest.raises(Problem, match=f"more than {MAX_NODES} nodes"):
        read("---\n".join(f"metadata: {{name: n{n}}}\n" for n in range(MAX_NODES + 1)))
