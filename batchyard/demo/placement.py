"""The scenario in which a gang waits although enough GPUs are free, and then lands in one rack."""

from copy import deepcopy

from batchyard.cli.nodes.command import show_nodes
from batchyard.cli.queues.explain import explain
from batchyard.client.manifests.reading import Manifest
from batchyard.client.text import show
from batchyard.demo.scenario import DemoContext, heading, load, show_command, verify
from batchyard.local.nodes import Node
from shared.api.resources import POD
from shared.api.volcano.job import JOB_NAME_LABEL

_RACK, _GPU = "example.com/rack", "nvidia.com/gpu"

NODES = [
    Node(f"gpu-{number}", {"example.com/pool": "gpu", _RACK: rack}, {_GPU: "8"})
    for number, rack in enumerate(("r1", "r1", "r2", "r2"), 1)
]


def run(ctx: DemoContext) -> None:
    heading(
        "A gang that waits for a whole rack",
        "Two racks have two nodes each, with 8 make-believe GPUs a node. A small job runs in each"
        " rack, so 28 GPUs are free. A gang then asks for 16 of them, in one rack.",
    )
    kube = ctx.connection.kube
    *setup, manifest = load("placement.yaml")
    ctx.share_folder(manifest.obj["spec"]["tasks"][0]["template"]["spec"])
    small = ctx.submit([*setup, _small_job(manifest, "r1"), _small_job(manifest, "r2")])
    for job in small:
        ctx.follow(job, lambda summary: summary.phase == "Running")
    [gang] = ctx.submit([manifest])
    ctx.follow(gang, lambda summary: "ClusterQueue training" in summary.message)

    def nodes_of_gang() -> list[str]:
        pods = kube.list(POD, gang.namespace, labels=f"{JOB_NAME_LABEL}={gang.name}")
        return sorted(pod["spec"].get("nodeName", "") for pod in pods)

    show_command("batchyard nodes")
    show_nodes(kube)
    show_command("batchyard explain gang")
    facts = dict(explain(ctx.connection, gang.title))
    show()
    verify(
        "The gang waits with no pod, so it holds no GPU, and is told that no rack has room.",
        not nodes_of_gang() and "in one rack" in " ".join(facts.values()),
    )

    show()
    ctx.finish(small[1])
    ctx.follow(gang, lambda summary: summary.phase == "Running")
    show_command("batchyard nodes")
    show_nodes(kube)
    show()
    verify(
        "Once rack r2 was empty, the whole gang landed in it.",
        nodes_of_gang() == ["gpu-3", "gpu-4"],
    )
    show()
    for job in (gang, small[0]):
        ctx.finish(job)


def _small_job(gang: Manifest, rack: str) -> Manifest:
    small = deepcopy(gang)
    small.obj["metadata"]["name"] = f"small-{rack}"
    del small.obj["spec"]["networkTopology"]
    [task] = small.obj["spec"]["tasks"]
    task["replicas"] = 1
    task["template"]["spec"]["nodeSelector"] = {_RACK: rack}
    task["template"]["spec"]["containers"][0]["resources"]["limits"][_GPU] = 2
    return small
