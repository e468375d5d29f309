"""The scenario in which a job waits for quota, and a deleted ClusterQueue waits for its work."""

import time
from collections.abc import Callable
from copy import deepcopy

from batchyard.cli.queues.explain import explain
from batchyard.cli.queues.overview import show_queues
from batchyard.cli.queues.snapshot import require_snapshot
from batchyard.client.job_kinds import Outcome
from batchyard.client.text import show, show_wrapped
from batchyard.demo.scenario import DemoContext, heading, load, show_command, verify
from shared.api.kueue.cluster_queue import CLUSTER_QUEUE
from shared.api.resources import POD, Json
from shared.api.volcano.job import JOB_NAME_LABEL


def run(ctx: DemoContext) -> None:
    heading(
        "A job that waits for quota, and a queue that waits for its job",
        "A ClusterQueue has 300m of cpu, and two jobs need 200m each, so they take turns. The"
        " queue is deleted while the second one runs.",
    )
    connection, kube = ctx.connection, ctx.connection.kube
    *setup, manifest = load("quota.yaml")
    ctx.share_folder(manifest.obj["spec"]["tasks"][0]["template"]["spec"])
    copy = deepcopy(manifest)
    copy.obj["metadata"]["name"] = "second"
    [first] = ctx.submit([*setup, manifest])
    ctx.follow(first, lambda summary: summary.phase == "Running")
    [second] = ctx.submit([copy])
    ctx.follow(second, lambda summary: "ClusterQueue research" in summary.message)

    show_command("batchyard queues")
    show_queues(require_snapshot(kube), as_json=False)
    show_command("batchyard explain second")
    facts = dict(explain(connection, second.title))
    show()
    verify(
        "The second job waits with no pod, and is told that the first holds what it lacks.",
        not kube.list(POD, second.namespace, labels=f"{JOB_NAME_LABEL}=second")
        and "/first:" in facts.get("Held by", ""),
    )

    show()
    ended = ctx.finish(first)
    running = ctx.follow(second, lambda summary: summary.phase == "Running")
    verify(
        "Once the first job had completed, the second got its quota.",
        ended.outcome is Outcome.SUCCEEDED and running.phase == "Running",
    )

    show_command("kubectl delete clusterqueue research --wait=false")
    kube.delete(CLUSTER_QUEUE, _await_queue(ctx, lambda queue: True))
    held = _await_queue(ctx, lambda queue: "waits for" in _message(queue))
    show_wrapped("clusterqueue/research: ", text=_message(held))
    verify("The deleted queue stayed while its job ran, and named it.", "second" in _message(held))
    show()
    ended = ctx.finish(second)
    _await_queue(ctx, lambda queue: False)
    verify(
        "The job completed undisturbed, and then the queue went.",
        ended.outcome is Outcome.SUCCEEDED,
    )


def _await_queue(ctx: DemoContext, until: Callable[[Json], bool]) -> Json:
    """Returns the queue once `until` holds for it, or an empty object once it is gone."""
    while (queue := ctx.connection.kube.get(CLUSTER_QUEUE, None, "research")) and not until(queue):
        time.sleep(0.1)
    return queue or {}


def _message(queue: Json) -> str:
    return " ".join(each["message"] for each in queue.get("status", {}).get("conditions", ()))
