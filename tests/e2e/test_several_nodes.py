"""`batchyard up --nodes`, and gangs that are placed on those nodes."""

import json

from batchyard.local.addresses import NODE
from batchyard.local.binaries import install_binaries
from tests.e2e.pods import Pods, shell
from tests.support.cli import Cli
from tests.support.examples import EXAMPLES, ON_SEVERAL_NODES

NODES, ONE_RACK = (EXAMPLES / name for name in ON_SEVERAL_NODES)
OTHER_NODES = """
metadata: {name: gpu-1, labels: {example.com/rack: other}}
spec: {taints: [{key: reserved, effect: NoSchedule}]}
---
metadata: {name: new}
"""


def test_the_example_runs_and_another_file_replaces_its_nodes(tmp_path):
    home, kubectl = tmp_path / "home", install_binaries(print) / "kubectl"
    (tmp_path / "other.yaml").write_text(OTHER_NODES)
    with Cli(tmp_path, BATCHYARD_HOME=home) as cli:
        try:
            assert cli("up", "--detach", "--nodes", NODES).code == 0
            pods = Pods(home / "kubeconfig", kubectl)
            done = pods.start(shell("echo kept"), nodeName="gpu-8")
            pods.finish(done)
            assert cli("submit", "--wait", ONE_RACK).code == 0
            printed = cli("logs", "one-rack").out.splitlines()
            hosts = [line.rpartition(" ")[2] for line in sorted(printed)]
            listed = json.loads(cli("nodes", "-o", "json").out)["items"]
            racks = {each["name"]: each["domain"]["example.com/rack"] for each in listed}
            assert len(set(hosts)) == 2
            assert racks[hosts[0]] == racks[hosts[1]]
            assert "to change its nodes" in cli("up", "--nodes", NODES).err
            cli("down")

            assert cli("up", "-d", "--nodes", "other.yaml", "--capacity", "cpu=3").code == 0
            pods = Pods(home / "kubeconfig", kubectl)
            nodes = {node["metadata"]["name"]: node for node in pods.kube.list(NODE)}
            assert pods.logs(done) == "kept\n"
        finally:
            cli("down")

    assert nodes["gpu-8"]["spec"]["unschedulable"]
    assert {name for name in nodes if not nodes[name]["spec"].get("unschedulable")} == {
        "gpu-1",
        "new",
    }
    assert "gpu-7" not in nodes
    changed = nodes["gpu-1"]
    assert changed["metadata"]["labels"]["example.com/rack"] == "other"
    assert "example.com/block" not in changed["metadata"]["labels"]
    assert [taint["key"] for taint in changed["spec"]["taints"]] == ["reserved"]
    assert changed["status"]["allocatable"]["cpu"] == "3"
    assert "nvidia.com/gpu" not in changed["status"]["allocatable"]
